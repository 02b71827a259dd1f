"""Compares two sets of traces, run by run. docs/share/diff.md has the measures and the rules."""
