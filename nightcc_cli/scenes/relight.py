"""Switch lamps on in rendered layers."""

import numpy as np

from nightcc_cli.arrays import Array
from nightcc_cli.colour.chroma import from_log_chroma, to_log_chroma, unit
from nightcc_cli.scenes.lamps import Lamps
from nightcc_cli.scenes.render import Layers
from nightcc_cli.scenes.world import Circuit

_ROLES = ["sky", "main", "other", "other", "accent", "accent", "window"]
_FESTIVE_ROLES = ["sky", "other", "accent", "accent", "accent", "accent", "window"]
_MOST_SKY_CHROMA = 0.7
_UNLIT_WEIGHT = 0.2


def vary_surfaces(rng: np.random.Generator) -> Array:
    """A random matrix that shifts hue and saturation a little and keeps greys."""
    change = rng.normal(0, 0.1) * np.eye(3) + rng.normal(0, 0.04, (3, 3))
    return (np.eye(3) + change - change.mean(1, keepdims=True)).astype(np.float32)


def mix(seen: Array, falling: Array, lamps: Array, surfaces: Array) -> tuple[Array, Array]:
    """The image and its unit light map (H x W x 3, reference RGB) with one lamp on each layer."""
    count, height, width = falling.shape
    image = seen.reshape(count * 3, -1).T @ (lamps @ surfaces).transpose(0, 2, 1).reshape(-1, 3)
    light = falling.reshape(count, -1).T @ lamps.sum(2)
    return np.maximum(image, 0).reshape(height, width, 3), unit(light).reshape(height, width, 3)


def relight(layers: Layers, rng: np.random.Generator, bank: Lamps) -> tuple[Array, Array, Array]:
    """An image, its light and how much each pixel's label counts."""
    roles = _FESTIVE_ROLES if rng.random() < 0.12 else _ROLES
    lamps = bank.draw(rng, roles)
    if rng.random() < 0.6:  # lamps that differ are the hard case, and chance alone gives too few
        lamps = max(lamps, bank.draw(rng, roles), key=lambda drawn: unit(drawn[: Circuit.ACCENT].sum(2)).var(0).sum())
    shared = rng.random(len(Circuit)) < (1 if rng.random() < 0.1 else np.array([0.15, 0, 0.08, 0.08, 0.05, 0.05, 0.03]))
    lamps[shared] = lamps[Circuit.MAIN]
    lamps *= np.exp(rng.normal(0, 0.45, (len(Circuit), 1, 1)))
    image, light = mix(layers.seen, layers.falling, lamps, vary_surfaces(rng))

    # No light falls on the sky. It follows the ground, but only so far that a blue sky stays a believable blue.
    ground = 1 - layers.sky
    dominant_uv = to_log_chroma((ground * np.sqrt(image[..., 1])).ravel() @ light.reshape(-1, 3) + 1e-9)
    sky_uv = to_log_chroma(lamps[Circuit.SKY].sum(1))
    gap = dominant_uv - sky_uv
    sky_light = from_log_chroma(sky_uv + gap * min(1, _MOST_SKY_CHROMA / (np.hypot(*gap) + 1e-6)))
    light = unit(light * ground[..., None] + sky_light.astype(np.float32) * layers.sky[..., None])
    return image, light, 1 - (1 - _UNLIT_WEIGHT) * np.maximum(layers.sky, layers.glowing)
