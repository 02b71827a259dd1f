"""The SQL shell: its state (shell), its dot commands (commands), its input (prompt) and output (display)."""
