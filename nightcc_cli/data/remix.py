"""New scenes from few photographs, so that a long run cannot learn them by heart. Images are white-balanced."""

import numpy as np

from nightcc_cli.colour.spaces import SRGB_TO_BALANCED_REFERENCE
from nightcc_cli.runtime.arrays import Array, resize

Rng = np.random.Generator


def _region(rng: Rng, size: int, max_radius: float = 0.55) -> Array:
    """A random rectangle or ellipse, size x size x 1."""
    y, x = (np.linspace(0, 1, size, dtype=np.float32) - rng.random((2, 1), np.float32))[..., None]
    turn = rng.uniform(0, np.pi) if rng.random() < 0.5 else 0
    cos, sin = np.float32(np.cos(turn)), np.float32(np.sin(turn))
    u, v = (x.T * cos + y * sin) / rng.uniform(0.08, max_radius), (y * cos - x.T * sin) / rng.uniform(0.08, max_radius)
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


def on_dark_cloth(balanced: Array, rng: Rng) -> Array:
    """A few parts of it before a background so dark that its colour says nothing of the light."""
    size = len(balanced)
    kept = np.any([_region(rng, size, 0.3) for _ in range(rng.integers(2, 6))], 0)
    folds = np.exp(resize(rng.normal(0, 0.5, (4, int(rng.integers(3, 20)), 1)), balanced.shape))
    cloth = folds * np.exp(rng.normal(0, 0.2, 3)) * balanced.mean() * 10 ** rng.uniform(-2, -0.9)
    return np.where(kept, balanced, cloth.astype(np.float32))


def as_ground(texture: Array, rng: Rng, size: int) -> Array:
    """A square texture laid flat and seen in perspective, size x size."""
    side, turn = len(texture), rng.uniform(0, np.pi)
    depth = 1 / np.linspace(rng.uniform(0.15, 0.6), 1, 2 * size)[:, None]
    across, scale = np.linspace(-0.75, 0.75, 2 * size) * depth, side * rng.uniform(0.3, 1.5)
    u, v = across * np.cos(turn) + depth * np.sin(turn), depth * np.cos(turn) - across * np.sin(turn)
    return resize(texture[(u * scale).astype(int) % side, (v * scale).astype(int) % side], (size, size))


def repave(balanced: Array, texture: Array, rng: Rng) -> Array:
    """With other ground. Few real places have a known light, and a network would soon know their floors by heart."""
    size = len(balanced)
    ground = as_ground(texture, rng, size)
    edge = rng.uniform(0.35, 0.75) + rng.normal(0, 0.2) * np.linspace(-0.5, 0.5, size)
    below = (np.linspace(0, 1, size)[:, None] > edge)[..., None]
    shading = resize(resize(balanced[..., 1:2], (5, 5)), balanced.shape)
    return np.where(below, ground * shading / ground[..., 1].mean(), balanced)
