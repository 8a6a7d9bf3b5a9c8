"""Bayer interpolation, a row at a time.

Green minus the site's own colour is estimated along the row and along the column (Hamilton and Adams), and the two are
blended by how smooth each is nearby. A blend, unlike a choice, draws no maze in noise. Red and blue follow from those
differences. All this is done on square roots, which keeps dark rings from forming around lamps.

Rows live in rings that stay in the cache. They have `MARGIN` mirrored pixels at each end, and every loop reads only at
or after its own index, which is what lets Numba vectorise it.
"""

import numpy as np

from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.kernels import kernel

MARGIN = 8  # even, to keep the pattern's phase
LAG = 6  # a row can be finished once the row this far below it is in
RING = 8
PLANES = 6
_MOSAIC, _ALONG, _DOWN, _ROUGH_ALONG, _ROUGH_DOWN, _DIFFERENCE = range(PLANES)
_LIFT = np.float32(0.03)  # keeps noise below black out of the root's steep part
_HALF, _QUARTER, _TINY = np.float32(0.5), np.float32(0.25), np.float32(1e-14)


@kernel
def take_row(rings: Array, y: int, sensor_row: Array, offsets: Array, scales: Array) -> None:
    """Store row `y`, levelled and balanced by a pair of values for its even and odd columns."""
    row, width = rings[_MOSAIC, y % RING], len(sensor_row)
    even_offset, odd_offset, even_scale, odd_scale = offsets[0], offsets[1], scales[0], scales[1]
    for x in range(width):
        odd = x & 1
        row[x + MARGIN] = (np.float32(sensor_row[x]) - (odd_offset if odd else even_offset)) * (
            odd_scale if odd else even_scale
        )
    for x in range(len(row)):
        row[x] = np.sqrt(max(row[x] + _LIFT, _TINY))
    for x in range(1, MARGIN + 1):
        row[MARGIN - x], row[MARGIN + width - 1 + x] = row[MARGIN + x], row[MARGIN + width - 1 - x]


@kernel
def _differences(out: Array, far_a: Array, a: Array, centre: Array, b: Array, far_b: Array, green_at: int) -> None:
    for x in range(len(far_b)):
        other = _HALF * (a[x] + b[x] - centre[x]) - _QUARTER * (far_a[x] + far_b[x])
        out[x] = -other if x & 1 == green_at else other


@kernel
def _roughness(out: Array, before: Array, after: Array) -> None:
    for x in range(len(after) - 2):
        out[x] = abs(before[x] - after[x]) + abs(before[x + 1] - after[x + 1]) + abs(before[x + 2] - after[x + 2])


@kernel
def _blend(rings: Array, y: int) -> None:
    along, out = rings[_ALONG, y % RING], rings[_DIFFERENCE, y % RING]
    up, level, down = rings[_DOWN, (y - 1) % RING], rings[_DOWN, y % RING], rings[_DOWN, (y + 1) % RING]
    h, v = rings[_ROUGH_ALONG], rings[_ROUGH_DOWN]
    h0, h1, h2 = h[(y - 1) % RING], h[y % RING], h[(y + 1) % RING]
    v0, v1, v2, v3, v4 = v[(y - 2) % RING], v[(y - 1) % RING], v[y % RING], v[(y + 1) % RING], v[(y + 2) % RING]
    for x in range(len(out) - 2):
        rough_h = _HALF * (h0[x] + h1[x] + h2[x] + h0[x + 2] + h1[x + 2] + h2[x + 2])
        rough_v = _HALF * (v0[x + 1] + v1[x + 1] + v3[x + 1] + v4[x + 1]) + v2[x + 1]
        out[x + 1] = (rough_h * rough_h + _TINY) / (rough_h * rough_h + rough_v * rough_v + _TINY + _TINY)
    for x in range(len(out) - 2):
        horizontal = _HALF * along[x + 1] + _QUARTER * (along[x] + along[x + 2])
        vertical = _HALF * level[x + 1] + _QUARTER * (up[x + 1] + down[x + 1])
        out[x + 1] = horizontal + (vertical - horizontal) * out[x + 1]


@kernel
def advance(rings: Array, y: int, green_at: int) -> None:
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


@kernel
def finish_row(rings: Array, y: int, green_at: int, own: Array, green: Array, opposite: Array) -> None:
    """Row `y` in full colour. `own` is whichever of red and blue this row has sites for."""
    mosaic, d = rings[_MOSAIC, y % RING], rings[_DIFFERENCE]
    up, level, down = d[(y - 1) % RING], d[y % RING], d[(y + 1) % RING]
    for x in range(len(green)):
        value, here, beside = (
            mosaic[x + MARGIN],
            level[x + MARGIN],
            _HALF * (level[x + MARGIN - 1] + level[x + MARGIN + 1]),
        )
        is_green = x & 1 == green_at
        green[x] = value if is_green else value + here
        own[x] = value - beside if is_green else value
    for x in range(len(green)):
        above = _HALF * (up[x + MARGIN] + down[x + MARGIN])
        diagonal = _QUARTER * (up[x + MARGIN - 1] + up[x + MARGIN + 1] + down[x + MARGIN - 1] + down[x + MARGIN + 1])
        opposite[x] = green[x] - (above if x & 1 == green_at else diagonal)
    for plane in (own, green, opposite):
        for x in range(len(plane)):
            plane[x] = plane[x] * abs(plane[x]) - _LIFT
