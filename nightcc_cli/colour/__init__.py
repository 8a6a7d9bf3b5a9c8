"""Colour spaces, chromaticity and spectra."""
