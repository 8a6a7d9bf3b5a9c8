"""New scenes from few photographs, so that a long run cannot learn them by heart. Images are white-balanced."""

import numpy as np

from nightcc_cli.arrays import Array, resize
from nightcc_cli.colour.spaces import SRGB_TO_BALANCED_REFERENCE

Rng = np.random.Generator


def _region(rng: Rng, size: int) -> Array:
    """A random rectangle or ellipse, size x size x 1."""
    y, x = (np.linspace(0, 1, size, dtype=np.float32) - rng.random((2, 1), np.float32))[..., None]
    turn = rng.uniform(0, np.pi) if rng.random() < 0.5 else 0
    cos, sin = np.float32(np.cos(turn)), np.float32(np.sin(turn))
    u, v = (x.T * cos + y * sin) / rng.uniform(0.08, 0.55), (y * cos - x.T * sin) / rng.uniform(0.08, 0.55)
    return (u * u + v * v < 1 if rng.random() < 0.3 else (abs(u) < 1) & (abs(v) < 1))[..., None]


def reshade(balanced: Array, rng: Rng) -> Array:
    """With other contrast and shading. No colour changes."""
    level = balanced[..., 1:2] / (balanced[..., 1].mean() + 1e-12) + 0.02
    shading = np.exp(resize(rng.normal(0, 0.3, (3, 3, 1)), balanced.shape))
    return balanced * (level ** rng.normal(0, 0.2) * shading)


def paste(balanced: Array, other: Array, rng: Rng) -> Array:
    """With part of another picture in front."""
    level = float(balanced.mean() / (other.mean() + 1e-12) * np.exp(rng.normal(0, 0.4)))
    return np.where(_region(rng, len(balanced)), other * level, balanced)


def paint(balanced: Array, swatches_srgb: Array, rng: Rng) -> Array:
    """With part of it painted over. A sharp change of colour, with the shading running on, is not a change of light."""
    colour = SRGB_TO_BALANCED_REFERENCE @ swatches_srgb[int(rng.random() ** 2 * len(swatches_srgb))].astype(np.float32)
    return np.where(_region(rng, len(balanced)), balanced * (colour / colour.max()), balanced)
