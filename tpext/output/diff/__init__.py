"""Compares two sets of traces, run by run. docs/diff.md has the measures and the rules."""
