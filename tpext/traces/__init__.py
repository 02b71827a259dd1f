"""Holds traces, whether decoded from files or read from storage, and runs scripts on them."""
