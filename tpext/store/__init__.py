"""Writes traces into saved databases and datasets. `traces/` opens them."""
