"""From a row of camera RGB to output pixels: gains, highlights, matrix, gamut and curve."""

import numpy as np

from nightcc_cli.colour.chroma import BRIGHTNESS
from nightcc_cli.develop.tone import TABLE_SIZE
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.kernels import kernel

_ZERO, _HALF, _ONE, _TINY = np.float32(0), np.float32(0.5), np.float32(1), np.float32(1e-12)
_RAMP_START, _RAMP_SLOPE = np.float32(0.88), np.float32(1 / 0.1)  # fully clipped from 0.98
_RED, _GREEN, _BLUE = BRIGHTNESS
_LAST = np.float32(TABLE_SIZE - 1)


@kernel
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


@kernel
def gains_for_row(grid: Array, y: int, height: int, wide: Array, held: Array, out: Array) -> None:
    """Interpolate the 3 x h x w `grid` at row `y`. `wide` keeps two grid rows at full width, `held` their numbers."""
    rows, width = grid.shape[1], out.shape[1]
    at = min(max((y + 0.5) * rows / height - 0.5, 0.0), rows - 1.0)
    upper, lower = int(at), min(int(at) + 1, rows - 1)
    for row in (upper, lower):
        if held[row & 1] != row:
            held[row & 1] = row
            for c in range(3):
                _stretch(grid[c, row], wide[row & 1, c])
    share = np.float32(at - upper)
    for c in range(3):
        a, b, target = wide[upper & 1, c], wide[lower & 1, c], out[c]
        for x in range(width):
            target[x] = a[x] + (b[x] - a[x]) * share


@kernel
def _clipped(value: np.float32) -> np.float32:
    return min(max((value - _RAMP_START) * _RAMP_SLOPE, _ZERO), _ONE)


@kernel
def balance_row(rgb: Array, to_clip: Array, gains: Array) -> None:
    """Apply gains in place, and rebuild clipped channels. `rgb * to_clip` is 1 where the sensor saturates.

    A clipped channel was at least as bright as it reads, so it is only ever raised: to the mean of the other two, or to
    the brightest once two are clipped. A blown lamp turns white, while a blue LED that clips only blue stays blue.
    """
    red, green, blue = rgb[0], rgb[1], rgb[2]
    red_gain, green_gain, blue_gain = gains[0], gains[1], gains[2]
    red_unit, green_unit, blue_unit = to_clip[0], to_clip[1], to_clip[2]
    for x in range(len(red)):
        r, g, b = min(red[x] * red_unit, _ONE), min(green[x] * green_unit, _ONE), min(blue[x] * blue_unit, _ONE)
        tr, tg, tb = _clipped(r), _clipped(g), _clipped(b)
        r, g, b = r * red_gain[x], g * green_gain[x], b * blue_gain[x]
        two = max(min(tr, tg), min(max(tr, tg), tb))
        top = max(r, g, b, min(tr, tg, tb)) * two
        rest = _HALF * (_ONE - two)
        red[x] = r + tr * max(top + rest * (g + b) - r, _ZERO)
        green[x] = g + tg * max(top + rest * (r + b) - g, _ZERO)
        blue[x] = b + tb * max(top + rest * (r + g) - b, _ZERO)


@kernel
def encode_row(rgb: Array, matrix: Array, table: Array, indices: Array, out: Array) -> None:
    """Convert to the output space and look up code values. `matrix` scales greys so that the table's end is 1."""
    red, green, blue = rgb[0], rgb[1], rgb[2]
    first, second, third = indices[0], indices[1], indices[2]
    (m0, m1, m2), (m3, m4, m5), (m6, m7, m8) = matrix[0], matrix[1], matrix[2]
    for x in range(len(red)):
        r, g, b = red[x], green[x], blue[x]
        grey = max((_RED * r + _GREEN * g + _BLUE * b) * (m0 + m1 + m2), _ZERO)
        r, g, b = m0 * r + m1 * g + m2 * b, m3 * r + m4 * g + m5 * b, m6 * r + m7 * g + m8 * b
        # Outside the gamut, give up just enough saturation. Clamping would shift the hue and lose the detail.
        keep = (grey + _TINY) / (grey + _TINY - min(r, g, b, _ZERO))
        first[x] = np.int32(np.sqrt(min(max(grey + (r - grey) * keep, _ZERO), _ONE)) * _LAST + _HALF)
        second[x] = np.int32(np.sqrt(min(max(grey + (g - grey) * keep, _ZERO), _ONE)) * _LAST + _HALF)
        third[x] = np.int32(np.sqrt(min(max(grey + (b - grey) * keep, _ZERO), _ONE)) * _LAST + _HALF)
    for x in range(len(red)):
        out[3 * x], out[3 * x + 1], out[3 * x + 2] = table[first[x]], table[second[x]], table[third[x]]
