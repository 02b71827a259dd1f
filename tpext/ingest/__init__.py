"""Adds traces to a dataset: what each job does (jobs), and where jobs run (runners)."""
