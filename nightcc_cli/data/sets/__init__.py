"""Labelled and unlabelled folders, and measured spectra."""
