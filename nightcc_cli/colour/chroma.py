"""Chromaticity of RGB values in any linear space. Colour is the last axis."""

import numpy as np

from nightcc_cli.runtime.arrays import Array

# Positive weights: a camera's true luminance row is negative for blue, which would turn blue LEDs black.
BRIGHTNESS = np.array([0.25, 0.65, 0.10], np.float32)


def unit(rgb: Array) -> Array:
    """Scale to length 1. Black stays black."""
    return rgb / np.maximum(np.sqrt(np.einsum("...c,...c", rgb, rgb)), 1e-20)[..., None]


def angular_error(a: Array, b: Array) -> Array:
    """The angle between two colours, in degrees."""
    chord = unit(a) - unit(b)  # unlike the cosine, exact for small angles
    return np.degrees(2 * np.arcsin(np.minimum(np.sqrt(np.einsum("...c,...c", chord, chord)) / 2, 1)))


def to_log_chroma(rgb: Array) -> Array:
    """(log r/g, log b/g), with every channel floored at a thousandth of the colour's length."""
    log_rgb = np.log(np.maximum(unit(rgb), 1e-3))
    return log_rgb[..., ::2] - log_rgb[..., 1:2]


def from_log_chroma(uv: Array) -> Array:
    """The unit-length colour with this (log r/g, log b/g)."""
    return unit(np.stack([np.exp(uv[..., 0]), np.ones_like(uv[..., 0]), np.exp(uv[..., 1])], -1))


def von_kries_gains(light_rgb: Array, daylight_rgb: Array) -> Array:
    """Gains that turn `light_rgb` into equal R, G and B, as bright as it looks under daylight balance."""
    return (light_rgb @ (BRIGHTNESS / daylight_rgb).astype(np.float32))[..., None] / light_rgb
