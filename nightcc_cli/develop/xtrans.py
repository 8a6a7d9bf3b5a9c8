"""X-Trans interpolation, a row at a time.

A first green is blended from the row and the column, by how smooth each is. Red and blue less that green are then
averaged over neighbours of like green, and each site's own value gives the detail back to all three channels. As for
Bayer, this is done on square roots, in rings with mirrored margins.
"""

from functools import partial

import numpy as np

from nightcc_cli.develop.bayer import MARGIN, RING, TINY, from_root, mirror, to_root
from nightcc_cli.develop.rows import BLOCK_ROWS, Stage
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.kernels import inner, kernel

_PERIOD, _LAG, _PLANES = 6, 6, 10
_MOSAIC, _ALONG, _DOWN, _ROUGH_ALONG, _ROUGH_DOWN, _GREEN, _RED_SUM, _RED_WEIGHT, _BLUE_SUM, _BLUE_WEIGHT = range(10)
_ZERO, _ONE, _TWO = np.float32(0), np.float32(1), np.float32(2)
_TAPS = np.array([0.35, 0.8, 1, 0.8, 0.35], np.float32)
_EDGE = np.float32(0.03**2)  # the squared step in root green at which a neighbour counts half


@inner
def _line_green(out: Array, values: tuple[Array, ...], is_green: tuple[Array, ...]) -> None:
    """Between the nearest green on either side, which is never more than two sites away."""
    v0, v1, v2, v3, v4 = values
    g0, g1, g2, g3, g4 = is_green
    for x in range(len(v4)):
        before, after = (_ONE - g1[x]) * g0[x], (_ONE - g3[x]) * g4[x]
        total = _TWO * (g1[x] * v1[x] + g3[x] * v3[x]) + before * v0[x] + after * v4[x]
        between = total / (_TWO * (g1[x] + g3[x]) + before + after + TINY)
        out[x] = between + g2[x] * (v2[x] - between)


@inner
def _first_green(rings: Array, y: int) -> None:
    """Row `y` - 2, once both directions have their greens for row `y`."""
    along, up, down = rings[_ALONG, (y - 1) % RING], rings[_DOWN, (y - 2) % RING], rings[_DOWN, y % RING]
    level, h, v = rings[_DOWN, (y - 1) % RING], rings[_ROUGH_ALONG, (y - 1) % RING], rings[_ROUGH_DOWN, (y - 1) % RING]
    for x in range(len(h) - 2):
        h[x + 1] = abs(along[x] - along[x + 1]) + abs(along[x + 2] - along[x + 1])
    for x in range(len(v)):
        v[x] = abs(up[x] - level[x]) + abs(down[x] - level[x])
    h0, h1 = rings[_ROUGH_ALONG, (y - 3) % RING], rings[_ROUGH_ALONG, (y - 2) % RING]
    v0, v1 = rings[_ROUGH_DOWN, (y - 3) % RING], rings[_ROUGH_DOWN, (y - 2) % RING]
    along, out = rings[_ALONG, (y - 2) % RING], rings[_GREEN, (y - 2) % RING]
    for x in range(len(out) - 2):
        rough_h = h0[x] + h0[x + 1] + h0[x + 2] + h1[x] + h1[x + 1] + h1[x + 2] + h[x] + h[x + 1] + h[x + 2]
        rough_v = v0[x] + v0[x + 1] + v0[x + 2] + v1[x] + v1[x + 1] + v1[x + 2] + v[x] + v[x + 1] + v[x + 2]
        share = (rough_h * rough_h + TINY) / (rough_h * rough_h + rough_v * rough_v + TINY + TINY)
        out[x + 1] = along[x + 1] + (up[x + 1] - along[x + 1]) * share


@inner
def _gather_along(mosaic: Array, green: Array, is_colour: Array, sums: Array, weights: Array) -> None:
    for x in range(len(green) - 4):
        total = count = _ZERO
        for tap in range(5):
            step = green[x + tap] - green[x + 2]
            weight = _TAPS[tap] * _EDGE * is_colour[x + tap] / (_EDGE + step * step)
            total += weight * (mosaic[x + tap] - green[x + tap])
            count += weight
        sums[x + 2], weights[x + 2] = total, count


@inner
def _gather_down(greens: Array, sums: Array, weights: Array, y: int, out: Array) -> None:
    rows = ((y - 2) % RING, (y - 1) % RING, y % RING, (y + 1) % RING, (y + 2) % RING)
    for x in range(len(out)):
        total = count = _ZERO
        for tap in range(5):
            row = np.uint64(rows[tap])
            step = greens[row, x + MARGIN] - greens[np.uint64(rows[2]), x + MARGIN]
            weight = _TAPS[tap] * _EDGE / (_EDGE + step * step)
            total += weight * sums[row, x + MARGIN]
            count += weight * weights[row, x + MARGIN]
        out[x] = total / (count + TINY)


@kernel
def _demosaic(data: Array, levels: Array, masks: Array, rings: Array, ring: Array, top: int) -> None:
    """`levels` holds the offsets and scales, and `masks` marks each colour's sites, for every row of the pattern."""
    height, width = data.shape
    m = rings[_MOSAIC]
    for y in range(top if top else -2 * _LAG, min(top + BLOCK_ROWS, height)):
        ahead = y + _LAG
        source, row = data[mirror(ahead, height)], m[ahead % RING]
        offsets, scales = levels[0, mirror(ahead, height) % _PERIOD], levels[1, mirror(ahead, height) % _PERIOD]
        for x in range(width):
            row[x + MARGIN] = (np.float32(source[x]) - offsets[x]) * scales[x]
        to_root(row)

        at = ahead - 2
        row, g = m[at % RING], masks[1, mirror(at, height) % _PERIOD]
        along = (row[0:], row[1:], row[2:], row[3:], row[4:])
        _line_green(rings[_ALONG, at % RING, 2:], along, (g[0:], g[1:], g[2:], g[3:], g[4:]))
        column = (m[(at - 2) % RING], m[(at - 1) % RING], row, m[(at + 1) % RING], m[(at + 2) % RING])
        g0, g1 = masks[1, mirror(at - 2, height) % _PERIOD], masks[1, mirror(at - 1, height) % _PERIOD]
        g3, g4 = masks[1, mirror(at + 1, height) % _PERIOD], masks[1, mirror(at + 2, height) % _PERIOD]
        _line_green(rings[_DOWN, at % RING], column, (g0, g1, g, g3, g4))
        _first_green(rings, at)

        at, rgb = (at - 2) % RING, ring[y % len(ring)]
        for c in (0, 2):
            sums, weights = rings[_RED_SUM + c], rings[_RED_WEIGHT + c]
            is_colour = masks[c, mirror(y + 2, height) % _PERIOD]
            _gather_along(m[at], rings[_GREEN, at], is_colour, sums[at], weights[at])
            _gather_down(rings[_GREEN], sums, weights, y, rgb[c, :width])
        if y >= 0:
            row, is_red, is_blue = m[y % RING], masks[0, y % _PERIOD], masks[2, y % _PERIOD]
            red, green, blue = rgb[0], rgb[1], rgb[2]
            for x in range(width):
                level = row[x + MARGIN] - is_red[x + MARGIN] * red[x] - is_blue[x + MARGIN] * blue[x]
                red[x], green[x], blue[x] = from_root(level + red[x]), from_root(level), from_root(level + blue[x])


def xtrans_stage(data: Array, pattern: Array, offsets: Array, scales: Array) -> Stage:
    phases = np.arange(data.shape[1]) % _PERIOD
    masks = pattern[:, np.pad(phases, MARGIN, "reflect")] == np.arange(3)[:, None, None]
    levels = np.stack([offsets, scales]).take(phases, 2)
    rings = np.zeros((_PLANES, RING, masks.shape[2]), np.float32)
    return Stage(partial(_demosaic, data, levels, np.ascontiguousarray(masks, np.float32), rings))
