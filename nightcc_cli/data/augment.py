"""Variations on real photographs, among them the paper's Night Augmentation. Images are H x W x 3, reference RGB."""

import numpy as np
import torch
from torch.nn import functional

from nightcc_cli.colour.chroma import von_kries_gains
from nightcc_cli.colour.spaces import REFERENCE_DAYLIGHT
from nightcc_cli.data.scenes.lamps import Lamps
from nightcc_cli.data.scenes.relight import mix, vary_surfaces
from nightcc_cli.data.scenes.sensor import add_read_noise
from nightcc_cli.runtime.arrays import Array, resize, root_mean_level

Rng = np.random.Generator


def random_box(rng: Rng) -> Array:
    """Left, top, right and bottom of a crop, as shares of the frame. Many are whole, and so as sharp as a preview."""
    sides = np.minimum(rng.uniform(0.45, 1.4) * rng.uniform(0.85, 1.15, 2), 1)
    corner = (1 - sides) * rng.random(2)
    return np.concatenate([corner, np.minimum(corner + sides, 1)])


def crop(image: Array, shares: Array, size: int) -> Array:
    """Resampled by torch, which is several times as fast as `resize` on images this small."""
    left, top = (shares[:2] * image.shape[1::-1]).astype(int)
    right, bottom = np.ceil(shares[2:] * image.shape[1::-1]).astype(int)
    part = torch.from_numpy(np.atleast_3d(image[top:bottom, left:right]).astype(np.float32))[None].movedim(3, 1)
    square = functional.interpolate(part, size, mode="bilinear", antialias=max(part.shape[2:]) > size)
    return square.movedim(1, 3).numpy().reshape(size, size, *image.shape[2:])


def white_balance(image: Array, light: Array) -> Array:
    return image * von_kries_gains(np.maximum(light, 1e-3), REFERENCE_DAYLIGHT)


def patchwork(rng: Rng, size: int) -> Array:
    """White-balanced flat patches with nothing to recognise, as on a chart, a tiled wall or a print."""
    cells = tuple((2 ** rng.uniform(1.3, 4.8) * rng.uniform(0.8, 1.25, 2)).astype(int))
    chroma = rng.normal(0, 0.03 + 0.4 * rng.random() ** 2, (*cells, 3)) * (
        rng.random((*cells, 1)) > rng.uniform(-0.4, 0.4)
    )
    colours = np.exp(rng.normal(0, rng.uniform(0.2, 0.8), (*cells, 1)) + chroma)
    if rng.random() < 0.75:
        rows, columns = (
            np.sort(rng.integers(n, size=2 * size)) if rng.random() < 0.3 else np.arange(2 * size) * n // (2 * size)
            for n in cells
        )
        colours = colours[rows][:, columns]
    return resize(colours, (size, size))


def gaussian_pools(rng: Rng, count: int, size: int, sigmas: tuple[float, float] = (0.12, 0.6)) -> Array:
    """count x size x size fields of light, each a Gaussian of random place, shape and strength."""
    axis = np.linspace(0, 1, size, dtype=np.float32)
    centres, widths = rng.uniform(-0.15, 1.15, (2, count, 1)), rng.uniform(*sigmas, (2, count, 1))
    rows, columns = np.exp(-0.5 * ((axis - centres) / widths) ** 2).astype(np.float32)
    return (rows[:, :, None] * columns[:, None] + 0.004) * np.exp(rng.normal(0, 0.5, (count, 1, 1))).astype(np.float32)


def _light_up(balanced: Array, fields: Array, lamps: Array, surfaces: Array) -> tuple[Array, Array]:
    return mix(fields[:, None] * balanced.transpose(2, 0, 1), fields, lamps, surfaces)


def night_augmentation(balanced: Array, rng: Rng, bank: Lamps) -> tuple[Array, Array]:
    """The paper's: Gaussian pools of Planckian and other light by inverse von Kries, then read noise."""
    count = int(rng.integers(1, 5))
    gains = bank.draw(rng, ["main", "other", "accent", "other"][:count]).sum(2)
    identity = np.eye(3, dtype=np.float32)
    image, light = _light_up(balanced, gaussian_pools(rng, count, len(balanced)), gains[..., None] * identity, identity)
    return add_read_noise(image, rng), light


def cast_relight(balanced: Array, rng: Rng, bank: Lamps, falling: Array) -> tuple[Array, Array]:
    """The pools and shadows of a rendered scene's strongest circuits, thrown on a photograph."""
    fields = falling[np.sqrt(falling).sum((1, 2)).argsort()[-3:]]
    total = fields.sum(0)
    level = root_mean_level(total) + 1e-12
    fields = (fields + 0.01 * level) / (total + 0.3 * level) ** rng.uniform(0.2, 0.7)  # the photo has shading already
    return _light_up(balanced, fields, bank.draw(rng, ["accent", "other", "main"]), vary_surfaces(rng))


def spectral_relight(balanced: Array, rng: Rng, bank: Lamps, count: int) -> tuple[Array, Array]:
    """Pools of full 3x3 lamps. Some favour the photo's lit or shaded parts, so that their edges follow the scene."""
    fields = gaussian_pools(rng, count, len(balanced))
    if count == 1:
        fields = fields ** np.float32(rng.uniform(0, 0.6))
    elif rng.random() < 0.5:
        shading = resize(resize(np.sqrt(balanced[..., 1]), (20, 20)), balanced.shape)
        fields = fields**0.6
        fields[rng.integers(count)] *= (shading / (shading.mean() + 1e-9) + 0.05) ** rng.uniform(1, 3)
    return _light_up(balanced, fields, bank.draw(rng, ["main", "other", "accent"][:count]), vary_surfaces(rng))


def tint_field(rng: Rng, size: int) -> Array:
    """Random gains, size x size x 3: a shift of the whole frame, a drift across it, and up to two small pools."""
    cells, pools = int(rng.integers(2, 5)), int(rng.integers(0, 3))
    warmth = rng.normal(0, 0.15) + rng.normal(0, 0.12, (cells, cells, 1))
    drift = warmth * [1, 0, -1] + rng.normal(0, 0.05, 3) + rng.normal(0, 0.04, (cells, cells, 3))
    added = np.tensordot(
        gaussian_pools(rng, pools, size, (0.06, 0.3)), np.exp(rng.normal(0.9, 0.8, (pools, 3))), (0, 0)
    )
    return np.exp(resize(drift, (size, size))) * (1 + added).astype(np.float32)
