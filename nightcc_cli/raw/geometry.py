"""Cropping and turning sensor data, which LibRaw leaves as stored."""

from itertools import product

import numpy as np
import rawpy

from nightcc_cli.runtime.arrays import Array

_MIN_CROP = 16  # pixels a side: less is a damaged tag, and too little to demosaic
_STRIP_ROWS = 64


def crop_slices(sizes: rawpy.ImageSizes, dng_crop: tuple[int, ...] | None) -> tuple[slice, slice]:
    """The default crop within the visible area, or all of that area if the crop is missing or absurd."""
    top, left = sizes.crop_top_margin, sizes.crop_left_margin
    top, left, bottom, right = dng_crop or (top, left, top + sizes.crop_height, left + sizes.crop_width)
    rows = slice(max(top - sizes.top_margin, 0), min(bottom - sizes.top_margin, sizes.height))
    columns = slice(max(left - sizes.left_margin, 0), min(right - sizes.left_margin, sizes.width))
    if min(rows.stop - rows.start, columns.stop - columns.start) < _MIN_CROP:
        return slice(0, sizes.height), slice(0, sizes.width)
    return rows, columns


def upright(image: Array, flip: int) -> Array:
    """A contiguous copy, turned by LibRaw's code: 1 mirrors columns, 2 mirrors rows, then 4 transposes."""
    view = image[:: -1 if flip & 2 else 1, :: -1 if flip & 1 else 1]
    turned = np.empty(view.swapaxes(0, 1).shape if flip & 4 else view.shape, view.dtype)
    source, target = np.atleast_3d(view, turned.swapaxes(0, 1) if flip & 4 else turned)
    # In strips to stay in the cache, and by channel because NumPy is slow over a short last axis.
    for row, channel in product(range(0, len(source), _STRIP_ROWS), range(source.shape[2])):
        target[row : row + _STRIP_ROWS, :, channel] = source[row : row + _STRIP_ROWS, :, channel]
    return turned


def shifted(pattern: Array, row: int, column: int) -> Array:
    """A repeating pattern as it looks from (`row`, `column`)."""
    return np.roll(pattern, (-row, -column), (0, 1))


def upright_pattern(pattern: Array, shape: tuple[int, ...], flip: int) -> Array:
    """The pattern in the corner of a mosaic of `shape` once it is upright."""
    return upright(shifted(pattern, shape[0] if flip & 2 else 0, shape[1] if flip & 1 else 0), flip)
