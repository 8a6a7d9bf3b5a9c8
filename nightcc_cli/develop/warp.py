"""A lens's distortion and lateral colour, undone by bicubic resampling as the rows go by."""

from functools import partial

import numpy as np

from nightcc_cli.develop.rows import BLOCK_ROWS, Stage
from nightcc_cli.raw.frame import Frame, Warp
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.kernels import inner, kernel

_ZERO, _HALF, _ONE, _TWO = np.float32(0), np.float32(0.5), np.float32(1), np.float32(2)
_PROBES, _STRIDE = 65, 8
_MARGIN = _STRIDE + 3  # repeated pixels at each end of a row


@inner
def _source(lens: tuple[np.float32, ...], y: np.float32, x: np.float32) -> tuple[np.float32, np.float32]:
    """As `Warp.sources`."""
    top, left, radius, k0, k1, k2, k3, t0, t1 = lens
    down, across = (y - top) / radius, (x - left) / radius
    squared = down * down + across * across
    scale = k0 + squared * (k1 + squared * (k2 + squared * k3)) + _TWO * (t0 * down + t1 * across)
    return top + radius * (scale * down + t0 * squared), left + radius * (scale * across + t1 * squared)


@inner
def _trace(lens: Array, y: int, lag: int, height: int, rows: Array, shifts: Array) -> None:
    """Row `y` is a curve in the source: the row at which that crosses each column, and each pixel's shift along it."""
    numbers = lens[0], lens[1], lens[2], lens[3], lens[4], lens[5], lens[6], lens[7], lens[8]
    at, last_column = np.float32(y), np.float32(len(rows) - 1)
    first_row, last_row = np.float32(max(y - lag + 2, 0)), np.float32(min(y + lag - 3, height - 1))
    for x in range(len(rows)):
        wanted = np.float32(x)
        column = _source(numbers, at, wanted)[1]
        guess = wanted + wanted - column
        guess += wanted - _source(numbers, at, guess)[1]
        rows[x] = min(max(_source(numbers, at, guess)[0], first_row), last_row)
        shifts[x] = min(max(column, _ZERO), last_column) - wanted


@inner
def _catmull_rom(t: np.float32) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    rest = _ONE - t
    first, last = -_HALF * t * rest * rest, -_HALF * t * t * rest
    return first, rest + last - _TWO * first, t + first - _TWO * last, last


@inner
def _run(places: Array, start: int) -> tuple[int, int]:
    """The whole part of a place, and where that next changes. It does so seldom, and each run can be vectorised."""
    whole, stop = np.floor(places[start]), start + 1
    while stop + _STRIDE < len(places) and whole <= places[stop + _STRIDE] < whole + _ONE:
        stop += _STRIDE
    while stop < len(places) and whole <= places[stop] < whole + _ONE:
        stop += 1
    return int(whole), stop


@inner
def _interpolate(a: Array, b: Array, c: Array, d: Array, places: Array, whole: int, out: Array) -> None:
    for x in range(len(places)):
        w0, w1, w2, w3 = _catmull_rom(places[x] - np.float32(whole))
        out[x] = w0 * a[x] + w1 * b[x] + w2 * c[x] + w3 * d[x]


@inner
def _down(held: Array, c: int, rows: Array, height: int, out: Array) -> None:
    start, count = 0, len(held)
    while start < len(rows):
        row, stop = _run(rows, start)
        a, b = held[max(row - 1, 0) % count, c, start:], held[row % count, c, start:]
        d, e = held[min(row + 1, height - 1) % count, c, start:], held[min(row + 2, height - 1) % count, c, start:]
        _interpolate(a, b, d, e, rows[start:stop], row, out[start + _MARGIN :])
        start = stop
    for x in range(_MARGIN):
        out[x], out[len(out) - 1 - x] = out[_MARGIN], out[len(out) - 1 - _MARGIN]


@inner
def _along(source: Array, shifts: Array, out: Array) -> None:
    start = 0
    while start < len(shifts):
        shift, stop = _run(shifts, start)
        taps = source[max(start + shift + _MARGIN - 1, 0) :]
        _interpolate(taps, taps[1:], taps[2:], taps[3:], shifts[start:stop], shift, out[start:])
        start = stop


@kernel
def _warp(lenses: Array, held: Array, height: int, lag: int, ring: Array, top: int) -> None:
    """`held` is a ring of the rows as they were."""
    width = held.shape[2]
    for y in range(max(top, 0), min(top + BLOCK_ROWS, height)):
        for c in range(3):
            source, target = ring[y % len(ring), c], held[y % len(held), c]
            for x in range(width):
                target[x] = source[x]
    rows, shifts, curve = (
        np.empty(width, np.float32),
        np.empty(width, np.float32),
        np.empty(width + 2 * _MARGIN, np.float32),
    )
    for y in range(max(top - lag, 0), min(top - lag + BLOCK_ROWS, height)):
        for c in range(3):
            if c < len(lenses):
                _trace(lenses[c], y, lag, height, rows, shifts)
            _down(held, c, rows, height, curve)
            _along(curve, shifts, ring[y % len(ring), c])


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
    lag = int(reach * 1.1) + 5
    held = np.zeros((2 * lag + BLOCK_ROWS, 3, width), np.float32)
    return [Stage(partial(_warp, _lenses(frame.warp), held, height, lag), lag)]
