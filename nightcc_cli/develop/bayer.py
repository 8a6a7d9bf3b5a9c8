"""Bayer interpolation, a row at a time.

Green minus the site's own colour is estimated along the row and along the column (Hamilton and Adams), and the two are
blended by how smooth each is nearby. A blend, unlike a choice, draws no maze in noise. Red and blue follow from those
differences. All this is done on square roots, which keeps dark rings from forming around lamps.

Rows live in rings that stay in the cache. They have `MARGIN` mirrored pixels at each end, and every loop reads only at
or after its own index, which is what lets Numba vectorise it.
"""

from functools import partial

import numpy as np

from nightcc_cli.develop.rows import BLOCK_ROWS, Stage
from nightcc_cli.runtime.arrays import Array, aligned_zeros
from nightcc_cli.runtime.kernels import inner, kernel

MARGIN = 8  # even, to keep the pattern's phase
RING = 8
TINY = np.float32(1e-14)
_LAG = 6  # a row can be finished once the row this far below it is in
_PLANES = 6
_MOSAIC, _ALONG, _DOWN, _ROUGH_ALONG, _ROUGH_DOWN, _DIFFERENCE = range(_PLANES)
_LIFT = np.float32(0.03)  # keeps noise below black out of the root's steep part
_HALF, _QUARTER = np.float32(0.5), np.float32(0.25)


@inner
def mirror(y: int, height: int) -> int:
    return max(min(abs(y), 2 * height - 2 - abs(y)), 0)


@inner
def to_root(row: Array) -> None:
    """In place, and then into the margins."""
    for x in range(len(row)):
        row[x] = np.sqrt(max(row[x] + _LIFT, TINY))
    last = len(row) - MARGIN - 1
    for x in range(1, MARGIN + 1):
        row[MARGIN - x], row[last + x] = row[MARGIN + x], row[last - x]


@inner
def from_root(root: np.float32) -> np.float32:
    return root * abs(root) - _LIFT


@inner
def _take_row(row: Array, sensor_row: Array, offsets: Array, scales: Array) -> None:
    """Level and balance by a pair of values for the even and odd columns."""
    even_offset, odd_offset, even_scale, odd_scale = offsets[0], offsets[1], scales[0], scales[1]
    for x in range(len(sensor_row)):
        odd = x & 1
        row[x + MARGIN] = (np.float32(sensor_row[x]) - (odd_offset if odd else even_offset)) * (
            odd_scale if odd else even_scale
        )
    to_root(row)


@inner
def _differences(out: Array, far_a: Array, a: Array, centre: Array, b: Array, far_b: Array, green_at: int) -> None:
    for x in range(len(far_b)):
        other = _HALF * (a[x] + b[x] - centre[x]) - _QUARTER * (far_a[x] + far_b[x])
        out[x] = -other if x & 1 == green_at else other


@inner
def _roughness(out: Array, before: Array, after: Array) -> None:
    for x in range(len(after) - 2):
        out[x] = abs(before[x] - after[x]) + abs(before[x + 1] - after[x + 1]) + abs(before[x + 2] - after[x + 2])


@inner
def _blend(rings: Array, y: int) -> None:
    along, out = rings[_ALONG, y % RING], rings[_DIFFERENCE, y % RING]
    up, level, down = rings[_DOWN, (y - 1) % RING], rings[_DOWN, y % RING], rings[_DOWN, (y + 1) % RING]
    h, v = rings[_ROUGH_ALONG], rings[_ROUGH_DOWN]
    h0, h1, h2 = h[(y - 1) % RING], h[y % RING], h[(y + 1) % RING]
    v0, v1, v2, v3, v4 = v[(y - 2) % RING], v[(y - 1) % RING], v[y % RING], v[(y + 1) % RING], v[(y + 2) % RING]
    for x in range(len(out) - 2):
        rough_h = _HALF * (h0[x] + h1[x] + h2[x] + h0[x + 2] + h1[x + 2] + h2[x + 2])
        rough_v = _HALF * (v0[x + 1] + v1[x + 1] + v3[x + 1] + v4[x + 1]) + v2[x + 1]
        out[x + 1] = (rough_h * rough_h + TINY) / (rough_h * rough_h + rough_v * rough_v + TINY + TINY)
    for x in range(len(out) - 2):
        horizontal = _HALF * along[x + 1] + _QUARTER * (along[x] + along[x + 2])
        vertical = _HALF * level[x + 1] + _QUARTER * (up[x + 1] + down[x + 1])
        out[x + 1] = horizontal + (vertical - horizontal) * out[x + 1]


@inner
def _advance(rings: Array, y: int, green_at: int) -> None:
    """Do all that row `y` makes possible. `green_at` is the parity of that row's green columns."""
    m = rings[_MOSAIC]
    row = m[(y - 2) % RING]
    _differences(rings[_ALONG, (y - 2) % RING, 2:], row[0:], row[1:], row[2:], row[3:], row[4:], green_at)
    column = m[(y - 4) % RING, 0:], m[(y - 3) % RING, 0:], row[0:], m[(y - 1) % RING, 0:], m[y % RING, 0:]
    _differences(rings[_DOWN, (y - 2) % RING, 0:], column[0], column[1], column[2], column[3], column[4], green_at)
    along = rings[_ALONG, (y - 3) % RING]
    _roughness(rings[_ROUGH_ALONG, (y - 3) % RING, 2:], along[0:], along[2:])
    _roughness(
        rings[_ROUGH_DOWN, (y - 3) % RING, 1:], rings[_DOWN, (y - 4) % RING, 0:], rings[_DOWN, (y - 2) % RING, 0:]
    )
    _blend(rings, y - 5)


@inner
def _finish_row(rings: Array, y: int, green_at: int, own: Array, green: Array, opposite: Array) -> None:
    """Row `y` in full colour. `own` is whichever of red and blue this row has sites for."""
    mosaic, d = rings[_MOSAIC, y % RING], rings[_DIFFERENCE]
    up, level, down = d[(y - 1) % RING], d[y % RING], d[(y + 1) % RING]
    for x in range(len(mosaic) - 2 * MARGIN):
        at, is_green = x + MARGIN, x & 1 == green_at
        above, beside = _HALF * (up[at] + down[at]), _HALF * (level[at - 1] + level[at + 1])
        diagonal = _QUARTER * (up[at - 1] + up[at + 1] + down[at - 1] + down[at + 1])
        value, here = mosaic[at], level[at]
        root_green = value if is_green else value + here
        green[x] = from_root(root_green)
        own[x] = from_root(value - beside if is_green else value)
        opposite[x] = from_root(root_green - (above if is_green else diagonal))


@kernel
def _demosaic(data: Array, pattern: Array, offsets: Array, scales: Array, rings: Array, ring: Array, top: int) -> None:
    for y in range(top if top else -2 * _LAG, min(top + BLOCK_ROWS, len(data))):
        ahead, green_at = y + _LAG, int(pattern[y & 1, 1] == 1)
        _take_row(rings[_MOSAIC, ahead % RING], data[mirror(ahead, len(data))], offsets[y & 1], scales[y & 1])
        _advance(rings, ahead, green_at)
        if y >= 0:
            rgb, own = ring[y % len(ring)], pattern[y & 1, 1 - green_at]
            _finish_row(rings, y, green_at, rgb[own], rgb[1], rgb[2 - own])


def bayer_stage(data: Array, pattern: Array, offsets: Array, scales: Array) -> Stage:
    rings = aligned_zeros(_PLANES, RING, data.shape[1] + 2 * MARGIN)
    return Stage(partial(_demosaic, data, np.ascontiguousarray(pattern), offsets, scales, rings))
