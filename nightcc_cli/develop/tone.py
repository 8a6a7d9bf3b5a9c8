"""From balanced camera RGB to the light that a display gives: matrix, exposure, gamut, contrast and highlights."""

from typing import NamedTuple

import numpy as np

from nightcc_cli.colour.chroma import BRIGHTNESS
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.kernels import inner
from nightcc_cli.settings import Look

_ZERO, _HALF, _ONE, _TINY = np.float32(0), np.float32(0.5), np.float32(1), np.float32(1e-12)
_RED, _GREEN, _BLUE = BRIGHTNESS
# Contrast is a gain that rises with the level, from the first value at black towards the second. Then comes the knee.
_CURVES = {"camera": (0.57, 2.1, 0.65), "neutral": (1.0, 1.0, 0.5)}
_HALFWAY = np.float32(0.24)
_MIN_RANGE = np.float32(1e-7)
_BLEACH = np.float32(4)  # this many whites over white, a pure colour is half white


class Tone(NamedTuple):
    matrix: Array  # to the output's primaries, with the exposure
    black_gain: np.float32
    top_gain: np.float32
    knee: np.float32
    white: np.float32  # the level, after contrast, that the shoulder takes to 1
    is_linear: bool


def tone_for(matrix: Array, exposure: float, peak: float, look: Look) -> Tone:
    """`peak` is the level, before exposure, that should only just reach white."""
    black_gain, top_gain, knee = _CURVES[look.tone]
    white = max(exposure * peak, 1)
    white *= (black_gain * float(_HALFWAY) + top_gain * white) / (float(_HALFWAY) + white)
    curve = np.array([black_gain, top_gain, knee, white], np.float32)
    return Tone(
        np.ascontiguousarray(matrix * exposure, np.float32), curve[0], curve[1], curve[2], curve[3], look.linear
    )


@inner
def _shoulder(level: np.float32, knee: np.float32, bend: np.float32) -> np.float32:
    over = max(level - knee, _ZERO)
    return min(min(level, knee) + over / (_ONE + over * bend), _ONE)


@inner
def tone_row(rgb: Array, tone: Tone) -> None:
    """In place, to 0..1. Every step keeps a colour's hue, and a grey grey."""
    red, green, blue = rgb[0], rgb[1], rgb[2]
    matrix, black_gain, top_gain, knee, white, is_linear = tone
    m0, m1, m2, m3, m4 = matrix[0, 0], matrix[0, 1], matrix[0, 2], matrix[1, 0], matrix[1, 1]
    m5, m6, m7, m8 = matrix[1, 2], matrix[2, 0], matrix[2, 1], matrix[2, 2]
    for x in range(len(red)):
        r, g, b = red[x], green[x], blue[x]
        grey = max((_RED * r + _GREEN * g + _BLUE * b) * (m0 + m1 + m2), _ZERO)
        r, g, b = m0 * r + m1 * g + m2 * b, m3 * r + m4 * g + m5 * b, m6 * r + m7 * g + m8 * b
        # Outside the gamut, give up just enough saturation. Clamping would shift the hue and lose the detail.
        keep = grey / (grey + _TINY - min(r, g, b, _ZERO))
        red[x], green[x], blue[x] = grey + (r - grey) * keep, grey + (g - grey) * keep, grey + (b - grey) * keep
    if is_linear:
        return
    bend = _ONE / (_ONE - knee) - _ONE / (white - knee)
    for x in range(len(red)):
        r, g, b = red[x], green[x], blue[x]
        high, low = max(r, g, b), min(r, g, b)
        level = max(_HALF * (high + _RED * r + _GREEN * g + _BLUE * b), _ZERO)
        gain = (black_gain * _HALFWAY + top_gain * level) / (_HALFWAY + level)
        top, bottom = _shoulder(high * gain, knee, bend), _shoulder(low * gain, knee, bend)
        # The middle channel stays the same share of the way between the others, and they close up past white.
        bleached = _ONE + max(high * gain / white - _ONE, _ZERO) / _BLEACH
        slope = (top - bottom) / (max(high - low, _MIN_RANGE) * bleached)
        red[x], green[x], blue[x] = top - (high - r) * slope, top - (high - g) * slope, top - (high - b) * slope
