"""The ways in which a real camera differs from an ideal one. Images are H x W x 3, reference RGB, black if masked."""

import numpy as np

from nightcc_cli.colour.chroma import unit
from nightcc_cli.colour.spaces import REFERENCE_DAYLIGHT
from nightcc_cli.data.scenes.sensor import add_read_noise
from nightcc_cli.runtime.arrays import Array, root_mean_level, transform

Rng = np.random.Generator
_WEAK_COLOUR_CHANCE, _WRONG_BLACK_CHANCE, _VERY_NOISY_CHANCE = 0.08, 0.1, 0.04


def miscalibrate(image: Array, light: Array, rng: Rng) -> tuple[Array, Array]:
    """Every matrix is a little off. Without one, a sensor's colours also look weak, and its daylight is a guess."""
    matrix = np.diag(np.exp(rng.normal(0, 0.025, 3)))
    if rng.random() < _WEAK_COLOUR_CHANCE:
        crosstalk = rng.dirichlet([4, 8, 4], 3)
        balanced = np.eye(3) + (crosstalk - np.eye(3)) * rng.uniform(0.2, 0.65)
        matrix = (np.exp(rng.normal(0, 0.12, 3)) * REFERENCE_DAYLIGHT)[:, None] * balanced / REFERENCE_DAYLIGHT
    return transform(image, matrix), unit(transform(light, matrix))


def degrade(image: Array, rng: Rng) -> Array:
    """Now and then, shadows tinted by flare or a wrong black level, or a frame that is mostly noise."""
    if rng.random() < _WRONG_BLACK_CHANCE:
        offset = root_mean_level(image) * 10 ** rng.uniform(-2.3, -1) * (rng.normal(0.4, 0.6) + rng.normal(0, 0.4, 3))
        image = np.maximum(image + offset.astype(np.float32), 1e-7) * (image[..., 1:2] > 0)
    return add_read_noise(image, rng, (-1.4, -0.6)) if rng.random() < _VERY_NOISY_CHANCE else image


def mask_a_patch(image: Array, rng: Rng) -> None:
    """Black out a rectangle, as data sets do with their charts, so that no such mask can become a cue."""
    height, width = (rng.uniform(0.08, 0.35, 2) * len(image)).astype(int)
    top, left = (rng.uniform(-0.2, 1.2, 2).clip(0, 1) * (len(image) - height, len(image) - width)).astype(int)
    image[top : top + height, left : left + width] = 0
