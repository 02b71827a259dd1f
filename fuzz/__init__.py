"""Fuzzers for the native core and the sources. README.md says how to run them."""
