"""The ways in which a real camera differs from an ideal one. Images are H x W x 3, reference RGB, black if masked."""

import numpy as np

from nightcc_cli.colour.chroma import unit
from nightcc_cli.colour.spaces import REFERENCE_DAYLIGHT
from nightcc_cli.data.scenes.sensor import add_read_noise
from nightcc_cli.runtime.arrays import Array, channel_max, resize, root_mean_level, transform

Rng = np.random.Generator
_WEAK_COLOUR_CHANCE, _WRONG_BLACK_CHANCE, _VERY_NOISY_CHANCE = 0.08, 0.15, 0.04
# Spreads of a matrix's error. Crosstalk's is about that among the real matrices of ten sensors of known sensitivity.
_GAIN_ERROR, _CROSSTALK_ERROR = 0.03, 0.04
_FAINTEST = 1e-7  # black would mean masked


def miscalibrate(image: Array, light: Array, rng: Rng) -> tuple[Array, Array]:
    """Every matrix is a little off, and more so far from daylight: no two cameras agree on the colour of sodium.

    Without a matrix, a sensor's colours also look weak, and its daylight is a guess.
    """
    crosstalk, gain_error = rng.normal(0, _CROSSTALK_ERROR, (3, 3)), _GAIN_ERROR
    if rng.random() < _WEAK_COLOUR_CHANCE:
        crosstalk, gain_error = rng.dirichlet([4, 8, 4], 3) * rng.uniform(0.2, 0.65), 4 * _GAIN_ERROR
    balanced = crosstalk + np.diag(1 - crosstalk.sum(1))
    matrix = (np.exp(rng.normal(0, gain_error, 3)) * REFERENCE_DAYLIGHT)[:, None] * balanced / REFERENCE_DAYLIGHT
    return _in_range(transform(image, matrix), image), unit(_in_range(transform(light, matrix), light))


def _in_range(changed: Array, original: Array) -> Array:
    return np.maximum(changed, _FAINTEST) * (channel_max(original)[..., None] > 0)


def degrade(image: Array, rng: Rng) -> Array:
    """Now and then, shadows tinted by flare, a wrong black level or blotches, or a frame that is mostly noise."""
    if rng.random() < _WRONG_BLACK_CHANCE:
        tint = rng.normal(0.4, 0.6) + rng.normal(0, 0.4, 3)
        if rng.random() < 0.5:
            cells = int(2 ** rng.uniform(2, 5.5))
            tint = tint + resize(rng.normal(0, rng.uniform(0.2, 1), (cells, cells, 3)), image.shape)
        image = _in_range(image + (root_mean_level(image) * 10 ** rng.uniform(-2.3, -0.9) * tint).astype("f4"), image)
    return add_read_noise(image, rng, (-1.4, -0.6)) if rng.random() < _VERY_NOISY_CHANCE else image


def mask_a_patch(image: Array, rng: Rng) -> None:
    """Black out a rectangle, as data sets do with their charts, so that no such mask can become a cue."""
    height, width = (rng.uniform(0.08, 0.35, 2) * len(image)).astype(int)
    top, left = (rng.uniform(-0.2, 1.2, 2).clip(0, 1) * (len(image) - height, len(image) - width)).astype(int)
    image[top : top + height, left : left + width] = 0
