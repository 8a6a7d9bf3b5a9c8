"""Cropping and turning sensor data, which LibRaw leaves as stored."""

from itertools import product

import numpy as np
import rawpy

from nightcc_cli.runtime.arrays import Array

_MIN_CROP = 16  # pixels a side: less is a damaged tag, and too little to demosaic
_MIN_SIDE = 8
_MAX_PIXEL_ASPECT = 4  # the Nikon D1X's is 2
_FLIPS: dict[float, int] = {2: 1, 3: 3, 4: 2, 5: 4, 6: 6, 7: 7, 8: 5}
_STRIP_ROWS = 64


def is_bayer(colours: Array) -> bool:
    return colours.shape == (2, 2) and colours.ravel().tolist() in (
        [0, 1, 1, 2],
        [2, 1, 1, 0],
        [1, 0, 2, 1],
        [1, 2, 0, 1],
    )


def is_xtrans(colours: Array) -> bool:
    return colours.shape == (6, 6) and [(colours == colour).sum() for colour in range(3)] == [8, 20, 8]


def sound_crop(start: Array, size: Array, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """Rows and columns within `shape`, or all of it if the crop is missing or absurd."""
    if min(shape[:2]) < _MIN_SIDE:
        raise ValueError(f"it is under {_MIN_SIDE} pixels a side")
    first, stop = np.clip([start, start + size], 0, shape[:2]).astype(int).tolist()
    if min(stop[0] - first[0], stop[1] - first[1]) < _MIN_CROP:
        return slice(0, shape[0]), slice(0, shape[1])
    return slice(first[0], stop[0]), slice(first[1], stop[1])


def crop_slices(sizes: rawpy.ImageSizes) -> tuple[slice, slice]:
    """The default crop within the visible area."""
    start = np.array([sizes.crop_top_margin - sizes.top_margin, sizes.crop_left_margin - sizes.left_margin])
    return sound_crop(start, np.array([sizes.crop_height, sizes.crop_width]), (sizes.height, sizes.width))


def flip_for(orientation: float) -> int:
    """LibRaw's code for an EXIF orientation. An invalid one turns nothing."""
    return _FLIPS.get(orientation, 0)


def upright_aspect(pixel_aspect: float, flip: int) -> float:
    if not 1 / _MAX_PIXEL_ASPECT <= pixel_aspect <= _MAX_PIXEL_ASPECT:
        raise ValueError("its pixel shape is impossible")
    return float(1 / pixel_aspect if flip & 4 else pixel_aspect)


def to_stored(crop: tuple[slice, slice], flip: int) -> Array:
    """2 x 3: from (row, column, 1) in the cropped, upright frame to the row and column as stored."""
    mirrored = (bool(flip & 2), bool(flip & 1))
    turn = np.diag([-1.0 if each else 1.0 for each in mirrored])[:, :: -1 if flip & 4 else 1]
    return np.column_stack(
        [turn, [span.stop - 1 if each else span.start for span, each in zip(crop, mirrored, strict=True)]]
    )


def upright(image: Array, flip: int) -> Array:
    """Contiguous, and turned by LibRaw's code: 1 mirrors columns, 2 mirrors rows, then 4 transposes."""
    if not flip:
        return np.require(image, requirements=("C", "W"))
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
