"""Correcting many files: names, skipping, scheduling and per-file failures."""
