"""A lens's distortion and lateral colour, undone by bicubic resampling as the rows go by."""

from functools import partial

import numpy as np

from nightcc_cli.develop.rows import BLOCK_ROWS, Stage
from nightcc_cli.raw.frame import Frame, Warp
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.kernels import inner, kernel

_ZERO, _HALF, _ONE, _TWO = np.float32(0), np.float32(0.5), np.float32(1), np.float32(2)
_PROBES = 65


@inner
def _sources(lens: Array, y: int, height: int, out: Array) -> None:
    """As `Warp.sources`, for one row and kept inside the picture. `lens` is its centre, radius and coefficients."""
    rows, columns, radius = out[0], out[1], lens[2]
    down, left, k0, k1, k2, k3, t0, t1 = (
        (np.float32(y) - lens[0]) / radius,
        lens[1],
        lens[3],
        lens[4],
        lens[5],
        lens[6],
        lens[7],
        lens[8],
    )
    top, last_row, last_column = lens[0], np.float32(height - 1), np.float32(len(rows) - 1)
    for x in range(len(rows)):
        across = (np.float32(x) - left) / radius
        squared = down * down + across * across
        scale = k0 + squared * (k1 + squared * (k2 + squared * k3)) + _TWO * (t0 * down + t1 * across)
        rows[x] = min(max(top + radius * (scale * down + t0 * squared), _ZERO), last_row)
        columns[x] = min(max(left + radius * (scale * across + t1 * squared), _ZERO), last_column)


@inner
def _catmull_rom(t: np.float32) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    rest = _ONE - t
    first, last = -_HALF * t * rest * rest, -_HALF * t * t * rest
    return first, rest + last - _TWO * first, t + first - _TWO * last, last


@kernel
def _warp(lenses: Array, held: Array, height: int, lag: int, ring: Array, top: int) -> None:
    """`held` is a ring of the unwarped rows, as pixels, with the edges repeated."""
    width, count = held.shape[1] - 3, len(held)
    for y in range(max(top, 0), min(top + BLOCK_ROWS, height)):
        rgb, row = ring[y % len(ring)], held[y % count]
        for x in range(width + 3):
            at = np.uint64(min(max(x - 1, 0), width - 1))
            row[x, 0], row[x, 1], row[x, 2] = rgb[0, at], rgb[1, at], rgb[2, at]
    sources, flat = np.empty((2, width), np.float32), held.ravel()
    starts = np.array(
        [min(max(y, 0), height - 1) % count * held[0].size for y in range(top - 2 * lag - 2, top + 2 * BLOCK_ROWS)],
        np.uint64,
    )
    for y in range(max(top - lag, 0), min(top - lag + BLOCK_ROWS, height)):
        rgb = ring[y % len(ring)]
        for plane in range(len(lenses)):
            _sources(lenses[plane], y, height, sources)
            for x in range(width):
                row, column = int(sources[0, x]), int(sources[1, x])
                down, (w0, w1, w2, w3) = (
                    _catmull_rom(sources[0, x] - np.float32(row)),
                    _catmull_rom(sources[1, x] - np.float32(column)),
                )
                index = np.uint64(min(max(row + 1 - (top - 2 * lag), 0), len(starts) - 4))
                for c in range(plane, plane + 1 if len(lenses) > 1 else 3):
                    total = _ZERO
                    for tap in range(4):
                        at = starts[index + np.uint64(tap)] + np.uint64(3 * column + c)
                        total += down[tap] * (
                            w0 * flat[at]
                            + w1 * flat[at + np.uint64(3)]
                            + w2 * flat[at + np.uint64(6)]
                            + w3 * flat[at + np.uint64(9)]
                        )
                    rgb[c, x] = total


def _lenses(warp: Warp) -> Array:
    """One row for all planes, or one for each."""
    rows = np.hstack([np.tile([*warp.centre, warp.radius], (3, 1)), warp.radial, warp.tangential]).astype(np.float32)
    return rows[:1] if (rows == rows[0]).all() else rows


def warp_stages(frame: Frame) -> list[Stage]:
    if not frame.warp:
        return []
    height, width = frame.data.shape[:2]
    probes = np.array(np.meshgrid(np.linspace(0, height - 1, _PROBES), np.linspace(0, width - 1, _PROBES)))
    reach = max(abs(frame.warp.sources(probes, plane)[0].clip(0, height - 1) - probes[0]).max() for plane in range(3))
    lag = int(reach * 1.02) + 4
    held = np.zeros((2 * lag + BLOCK_ROWS, width + 3, 3), np.float32)
    return [Stage(partial(_warp, _lenses(frame.warp), held, height, lag), lag)]
