"""Estimating the light from a small preview."""
