"""The engine: builds tables in DuckDB when a query first needs them, and runs queries on them."""
