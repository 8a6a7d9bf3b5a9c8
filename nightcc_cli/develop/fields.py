"""Smooth values on a coarse grid: filling their gaps, and reading them at every pixel of a row."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nightcc_cli.runtime.arrays import Array, aligned_zeros
from nightcc_cli.runtime.kernels import inner


class Field(NamedTuple):
    grid: Array  # C x h x w
    wide: Array  # 2 x C x W: two of its rows at full width
    held: Array  # their numbers
    row: Array  # C x W: what `read_row` read last
    height: int


def field(grid: Array, shape: tuple[int, ...]) -> Field:
    """The h x w x C `grid`, spread over a picture of `shape`."""
    rows = aligned_zeros(3, grid.shape[2], shape[1])
    return Field(np.ascontiguousarray(np.moveaxis(grid, 2, 0), np.float32), rows[:2], np.full(2, -1), rows[2], shape[0])


@inner
def _stretch(source: Array, target: Array) -> None:
    """Linear interpolation, as one straight ramp between each two cell centres."""
    pitch, start = len(target) / len(source), 0
    for cell in range(len(source) + 1):
        left, right = source[max(cell - 1, 0)], source[min(cell, len(source) - 1)]
        stop = min(int((cell + 0.5) * pitch + 0.5), len(target))
        slope = np.float32((right - left) / pitch)
        value = left + slope * np.float32(start + 0.5 - (cell - 0.5) * pitch)
        for x in range(start, stop):
            target[np.uint64(x)] = value
            value += slope
        start = stop


@inner
def has_any(values: Array) -> bool:
    """Of those that are not negative. A kernel with NumPy's `any` imports SciPy when it is loaded."""
    total = np.float32(0)
    for cell in range(len(values)):
        total += values[cell]
    return bool(total > 0)


@inner
def between(at: int, pixels: int, cells: int) -> tuple[int, int, np.float32]:
    """The cells whose centres lie on either side of a pixel, and the second one's share."""
    position = min(max((at + 0.5) * cells / pixels - 0.5, 0.0), cells - 1.0)
    return int(position), min(int(position) + 1, cells - 1), np.float32(position - int(position))


@inner
def read_row(values: Field, y: int) -> None:
    grid, wide, held, row, height = values
    upper, lower, share = between(y, height, grid.shape[1])
    for cell in (upper, lower):
        if held[cell & 1] != cell:
            held[cell & 1] = cell
            for c in range(len(grid)):
                _stretch(grid[c, cell], wide[cell & 1, c])
    for c in range(len(grid)):
        a, b, target = wide[upper & 1, c], wide[lower & 1, c], row[c]
        for x in range(len(target)):
            target[x] = a[x] + (b[x] - a[x]) * share


@lru_cache(64)
def _gaussian_matrix(count: int, sigma: float) -> Array:
    cells = np.arange(count, dtype=np.float32)
    distance = np.square((cells[:, None] - cells) / np.float32(sigma))
    gaussian = np.exp(-0.5 * distance.clip(max=25)) * (distance < 25)
    return gaussian / gaussian.sum(1, keepdims=True)


def blurred(planes: Array, sigma: float) -> Array:
    """h x w x C under a Gaussian of `sigma` cells. On grids this small, two matrix products are the quickest way."""
    stack = np.ascontiguousarray(np.moveaxis(planes, 2, 0), np.float32)
    down, along = (_gaussian_matrix(count, sigma) for count in planes.shape[:2])
    return np.moveaxis(down @ stack @ along, 0, 2)


def nearby_mean(
    values: Array, weight: Array, sigmas: tuple[float, ...], fallback: Array | float, trust: float
) -> Array:
    """The weighted mean of h x w x C `values` at the smallest scale whose mean weight is well over `trust`."""
    weighted = np.dstack([values * weight[..., None], weight])
    mean = np.asarray(fallback, np.float32)
    for sigma in sorted(sigmas, reverse=True):
        sums = blurred(weighted, sigma)
        mean = (sums[..., :-1] + trust * mean) / (sums[..., -1:] + trust)
    return mean


def dilated(plane: Array, cells: int) -> Array:
    """The maximum within `cells` along each axis."""
    for _ in range(2):
        padded = np.pad(plane, ((cells, cells), (0, 0)), "edge")
        plane = np.maximum.reduce([padded[shift : shift + len(plane)] for shift in range(2 * cells + 1)]).T
    return plane
