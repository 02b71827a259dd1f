"""Signals, interrupts and the memory limit: what concerns the whole process."""
