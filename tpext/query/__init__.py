"""Turns an analysis or a user's SQL, with its arguments, into statements that DuckDB runs."""
