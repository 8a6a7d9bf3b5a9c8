"""Exposure, highlight roll-off and the transfer curve, as one table."""

from functools import lru_cache

import numpy as np

from nightcc_cli.colour.chroma import BRIGHTNESS
from nightcc_cli.colour.spaces import Curve
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array

TABLE_SIZE = 1 << 16
_KNEE = 0.5
_AUTO_TYPICAL, _AUTO_BRIGHT = 0.15, 1.2


def daylight_grey(preview: Preview) -> Array:
    """h x w: linear brightness under daylight balance, with white at about 1."""
    return preview.camera_rgb @ (BRIGHTNESS / preview.camera.daylight_rgb)


def auto_exposure(preview: Preview) -> float:
    """EV that puts the typical level a little under mid-grey, unless that blows over a fiftieth of the picture."""
    grey = np.maximum(daylight_grey(preview), 0)
    typical, bright = np.sqrt(grey).mean() ** 2, np.percentile(grey, 98)
    return float(np.clip(np.log2(min(_AUTO_TYPICAL / (typical + 1e-9), _AUTO_BRIGHT / (bright + 1e-9))), -1, 7))


def roll_off(linear: Array, white: float) -> Array:
    """Unchanged up to the knee, then bending smoothly so that `white` (1 or more) lands on 1."""
    over = np.maximum(linear - _KNEE, 0)
    return np.minimum(linear, _KNEE) + over / (1 + over * (1 / (1 - _KNEE) - 1 / (white - _KNEE)))


@lru_cache(8)
def tone_table(curve: Curve, white: float, bits: int) -> Array:
    """Code values, indexed by the square root of linear / `white` so that shadows get fine steps."""
    linear = roll_off(np.linspace(0, 1, TABLE_SIZE) ** 2 * white, white)
    return np.round(curve.encode(linear) * (2**bits - 1)).astype(f"uint{bits}")
