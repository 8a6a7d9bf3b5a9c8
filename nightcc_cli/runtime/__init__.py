"""Plumbing: child processes, machine limits, atomic files, compiled kernels and array helpers."""
