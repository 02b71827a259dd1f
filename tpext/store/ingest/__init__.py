"""Adds traces to a dataset: which files are read (plan), what each job does (jobs), and where jobs run (runners)."""
