"""Builds tables in DuckDB from steps in SQL, each when something first reads it."""
