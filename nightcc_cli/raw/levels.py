"""Black, white and clipping levels, where a file's own are missing or wrong."""

from typing import TYPE_CHECKING

import numpy as np

from nightcc_cli.errors import NightccError
from nightcc_cli.runtime.arrays import Array

if TYPE_CHECKING:  # only a decoder process needs LibRaw
    import rawpy

_STRIDE = 14  # twice an odd number: it keeps to one site of the pattern, and is quick
_MIN_MARGIN = 8  # masked columns, of which two at each side see stray light
_MIN_BLACK, _MAX_BLACK = 0.01, 0.2  # of white: no camera's pedestal is outside these
_MAX_MASKED_SPREAD, _MAX_FLOOR_SPREAD = 0.2, 0.03  # of the level: noise, and disagreement between the four sites
_MIN_STATED_SPAN = 0.5  # of the nominal one; a camera's own white below that is of another bit depth
_MIN_CLIPPING = 0.7  # of white: no sensor saturates lower
_PILE_WIDTH, _SLOPE_WIDTH = 1 / 500, 1 / 20  # of white: how ragged clipping is, and how far down to compare it with
# A pile has enough samples, stands this many times over the slope below it, and has almost nothing above it.
_MIN_PILE, _OVER_SLOPE, _OVER_ABOVE = 8, 4, 20
_HDR_PILE_SHARE, _HDR_ROOM, _MAX_HDR_PEAK = 1e-4, 1.2, 1e8


def black_levels(raw: "rawpy.RawPy", cropped: Array) -> Array:
    """One level for each of LibRaw's four colour indices."""
    stated = np.array(raw.black_level_per_channel, float)
    if stated.any() or cropped.ndim == 3 or raw.num_colors == 1:
        return stated
    # Zero may mean unknown. Masked pixels show the truth; failing those, shadows that end at one level in all
    # four colours do, which no real light gives an unbalanced sensor.
    sites = np.stack(
        [np.percentile(cropped[y::_STRIDE, x::_STRIDE], (1, 5, 99), method="lower") for y, x in np.ndindex(2, 2)]
    )
    floor, white = float(sites[:, 1].min()), raw.white_level
    if raw.sizes.left_margin >= _MIN_MARGIN:
        low, middle, high = np.percentile(raw.raw_image[::7, 2 : raw.sizes.left_margin - 2], (10, 50, 90))
        if high - low < _MAX_MASKED_SPREAD * middle and middle < min(1.1 * floor, _MAX_BLACK * white):
            return np.full(4, middle)
    is_common, has_picture = np.ptp(sites[:, :2]) < _MAX_FLOOR_SPREAD * floor, sites[:, 2].max() > 1.5 * floor
    if _MIN_BLACK * white < floor < _MAX_BLACK * white and is_common and has_picture:
        return np.full(4, floor)
    return stated


def white_levels(raw: "rawpy.RawPy", black: Array) -> Array:
    """The camera's own level for each colour index where it is believable, else the nominal one."""
    nominal = np.full(4, float(raw.white_level))
    stated = np.array(raw.camera_white_level_per_channel or nominal, float)
    return np.where((stated <= nominal) & (stated - black > _MIN_STATED_SPAN * (nominal - black)), stated, nominal)


def clipping_share(cropped: Array, black: float, white: float, is_hdr: bool = False) -> float:
    """Where values pile up short of white, as a share of it, or 1. It steers highlights and never brightness.

    HDR values may go past white, and are clipped only if many share the peak.
    """
    if is_hdr and (peak := cropped.max()) > white:
        if peak > _MAX_HDR_PEAK * white:
            raise NightccError(f"it holds a value {peak / white:.0e} times white, so it is probably damaged")
        is_clipped = np.count_nonzero(cropped == peak) > max(_MIN_PILE, _HDR_PILE_SHARE * cropped.size)
        is_flat = is_clipped and not ((cropped > 0.9 * peak) & (cropped < peak)).any()
        return float((peak - black) / (white - black)) * (1 if is_clipped and not is_flat else _HDR_ROOM)
    if cropped.dtype.kind == "f":
        return 1.0
    span, step = white - black, 3 if cropped.size > 1 << 20 else 1
    sample = cropped[:-1:step, :-1:step]
    bright = sample[sample > int(black + _MIN_CLIPPING * span)]
    if not _MIN_PILE <= len(bright) < 0.9 * sample.size:
        return 1.0
    counts = np.bincount(bright)
    level, near, far = int(counts.argmax()), round(span * _PILE_WIDTH), round(span * _SLOPE_WIDTH)
    piled, below = int(counts[level - near : level + near + 1].sum()), counts[level - far : level - near]
    slope, above = int(below.sum()) * (2 * near + 1) / max(len(below), 1), int(counts[level + near + 1 :].sum())
    if level >= white or piled < max(_MIN_PILE, _OVER_SLOPE * slope, _OVER_ABOVE * above):
        return 1.0
    # One flat bright patch piles up too, but neither with a slope leading up to it nor in every colour at once.
    rows, columns = np.nonzero(sample == level)[:2]
    every_colour = np.minimum(cropped[rows * step + 1, columns * step], cropped[rows * step, columns * step + 1])
    saturated = every_colour.reshape(len(rows), -1).min(1) >= level - near
    return (level - near - black) / span if np.count_nonzero(below) >= _MIN_PILE or saturated.mean() > 0.1 else 1.0
