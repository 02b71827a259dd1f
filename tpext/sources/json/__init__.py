"""Sources whose files are JSON, or console text with JSON in it."""
