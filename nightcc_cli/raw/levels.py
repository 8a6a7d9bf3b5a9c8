"""Black, white and clipping levels, where a file's own are missing or wrong."""

import numpy as np
import rawpy

from nightcc_cli.arrays import Array


def black_levels(raw: rawpy.RawPy, cropped: Array) -> Array:
    """One level for each of LibRaw's four colour indices."""
    stated = np.array(raw.black_level_per_channel, float)
    if stated.any() or cropped.ndim == 3 or raw.num_colors == 1:
        return stated
    # Zero may mean unknown. Masked pixels show the truth; failing those, shadows that end at one level in all
    # four colours do, which no real light gives an unbalanced sensor.
    sites = np.stack([np.percentile(cropped[y::14, x::14], (1, 5, 99), method="lower") for y, x in np.ndindex(2, 2)])
    floor, white = sites[:, 1].min(), raw.white_level
    if raw.sizes.left_margin >= 8:
        low, middle, high = np.percentile(raw.raw_image[::7, 2 : raw.sizes.left_margin - 2], (10, 50, 90))
        if high - low < 0.2 * middle and middle < min(1.1 * floor, 0.2 * white):
            return np.full(4, middle)
    if 0.01 * white < floor < 0.2 * white and np.ptp(sites[:, :2]) < 0.03 * floor and sites[:, 2].max() > 1.5 * floor:
        return np.full(4, float(floor))
    return stated


def white_levels(raw: rawpy.RawPy, black: Array) -> Array:
    """The camera's own level for each colour index where it is believable, else the nominal one."""
    nominal = np.full(4, float(raw.white_level))
    stated = np.array(raw.camera_white_level_per_channel or nominal, float)
    return np.where((stated <= nominal) & (stated - black > 0.5 * (nominal - black)), stated, nominal)


def clipping_share(cropped: Array, black: float, white: float) -> float:
    """Where values pile up short of white, as a share of it, or 1. It steers highlights and never brightness."""
    span, step = white - black, 3 if cropped.size > 1 << 20 else 1
    sample = cropped[:-1:step, :-1:step]
    bright = sample[sample > int(black + 0.7 * span)]
    if not 8 <= len(bright) < 0.9 * sample.size:
        return 1.0
    counts = np.bincount(bright)
    level, near, far = int(counts.argmax()), round(span / 500), round(span / 20)
    piled, below = counts[level - near : level + near + 1].sum(), counts[level - far : level - near]
    if level >= white or piled < max(
        8, 4 * below.sum() * (2 * near + 1) / max(len(below), 1), 20 * counts[level + near + 1 :].sum()
    ):
        return 1.0
    # One flat bright patch piles up too, but neither with a slope leading up to it nor in every colour at once.
    rows, columns = np.nonzero(sample == level)[:2]
    every_colour = np.minimum(cropped[rows * step + 1, columns * step], cropped[rows * step, columns * step + 1])
    saturated = every_colour.reshape(len(rows), -1).min(1) >= level - near
    return (level - near - black) / span if np.count_nonzero(below) >= 8 or saturated.mean() > 0.1 else 1.0
