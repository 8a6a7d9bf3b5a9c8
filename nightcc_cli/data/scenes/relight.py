"""Switch lamps on in rendered layers."""

import numpy as np

from nightcc_cli.colour.chroma import to_log_chroma, unit
from nightcc_cli.colour.spaces import REFERENCE_DAYLIGHT
from nightcc_cli.data.sample import GLOWING_KEEPS, UNLIT_WEIGHT, Sample
from nightcc_cli.data.scenes.lamps import Lamps
from nightcc_cli.data.scenes.render import Layers
from nightcc_cli.data.scenes.skies import random_sky, skylit_share, with_sky_label
from nightcc_cli.data.scenes.world import Circuit
from nightcc_cli.runtime.arrays import Array

_ROLES = ["sky", "main", "other", "other", "accent", "accent", "window"]
_FESTIVE_ROLES = ["sky", "other", "accent", "accent", "accent", "accent", "window"]
_VISIBLE_SKY = 0.04  # of the frame
_GLOW_WARMTH = 0.2  # a plain sky is natural up to daylight's colour, and a city's glow from this log-chroma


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


def first_lamps_share(falling: Array, lamps: Array) -> Array:
    """H x W: how much of the light comes from the first layer."""
    amounts = falling * lamps.sum((1, 2))[:, None, None]
    return amounts[0] / (amounts.sum(0) + 1e-12)


def _draw_lamps(rng: np.random.Generator, bank: Lamps) -> Array:
    roles = _FESTIVE_ROLES if rng.random() < 0.12 else _ROLES
    lamps = bank.draw(rng, roles)
    if rng.random() < 0.6:  # lamps that differ are the hard case, and chance alone gives too few
        lamps = max(lamps, bank.draw(rng, roles), key=lambda drawn: unit(drawn[: Circuit.ACCENT].sum(2)).var(0).sum())
    shared = rng.random(len(Circuit)) < (1 if rng.random() < 0.1 else np.array([0.15, 0, 0.08, 0.08, 0.05, 0.05, 0.03]))
    lamps[shared] = lamps[Circuit.MAIN]
    return lamps * np.exp(rng.normal(0, 0.45, (len(Circuit), 1, 1))).astype(np.float32)


def relight(layers: Layers, rng: np.random.Generator, bank: Lamps, painted_chance: float = 0) -> Sample:
    """The scene under random lamps. With `painted_chance`, its plain sky gives way to a painted one."""
    lamps, seen, is_visible = _draw_lamps(rng, bank), layers.seen, layers.sky.mean() > _VISIBLE_SKY
    u, v = to_log_chroma(lamps[Circuit.SKY].sum(1) / REFERENCE_DAYLIGHT)
    natural, backdrop = float(np.clip(1 - (u - v) / 2 / _GLOW_WARMTH, 0, 1)), np.float32(0)
    if is_visible and rng.random() < painted_chance:
        sky, power = random_sky(rng, layers.sky), np.float32(10 ** rng.uniform(-0.2, 1.2))
        level = (seen[Circuit.SKY, 1] * layers.sky).sum() / layers.sky.sum() * power * rng.uniform(1, 2)
        natural, backdrop = sky.is_natural, sky.reference_rgb * (level * layers.sky[..., None])
        lamps[Circuit.SKY], seen = np.diag(sky.light_rgb * power), seen.copy()
        seen[Circuit.SKY] *= layers.sky < 0.2
    image, light = mix(seen, layers.falling, lamps, vary_surfaces(rng))
    sky_rgb = lamps[Circuit.SKY].sum(1)
    skylit = first_lamps_share(layers.falling, lamps) * (skylit_share(sky_rgb) * natural * is_visible)
    return Sample(
        image + backdrop,
        with_sky_label(light, image, layers.sky, sky_rgb),
        1 - (1 - UNLIT_WEIGHT) * np.maximum(layers.sky, layers.glowing),
        layers.sky * natural,
        np.maximum(skylit, GLOWING_KEEPS * layers.glowing),
    )
