"""Judging models and classical methods on labelled folders."""
