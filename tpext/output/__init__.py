"""What is made from a session for people and other tools: tables, summaries, reports, exports and comparisons."""
