"""From a DNG's stored samples to the linear values of its active area (chapter 5)."""

import io
from dataclasses import dataclass

import numpy as np
import rawpy
import tifffile
from PIL.ExifTags import Base

from nightcc_cli.raw.dng.apply import apply_exactly, fix_bad_pixels
from nightcc_cli.raw.dng.opcodes import BAD_PIXELS, Opcode
from nightcc_cli.raw.dng.tags import LOSSLESS_JPEG, UNCOMPRESSED, Dng, DngTag, numbers
from nightcc_cli.runtime.arrays import Array

_MAX_BLACK_REPEAT = 16  # beyond any camera's, to bound the work on a damaged file
_INTERLEAVES = (DngTag.ROW_INTERLEAVE_FACTOR, DngTag.COLUMN_INTERLEAVE_FACTOR)


@dataclass
class Values:
    data: Array  # H x W x planes, uint16 or float32
    black: Array  # period x period x planes
    span: Array  # for each plane, from the highest black to white

    def normalised(self) -> "Values":
        """As floats, with black at 0 and white at 1."""
        data, period = self.data.astype(np.float32), len(self.black)
        for row, column in np.ndindex(period, period):
            data[row::period, column::period] -= self.black[row, column].astype(np.float32)
        data /= self.span.astype(np.float32)
        return Values(data, 0 * self.black, np.ones_like(self.span))


def _suits_libraw(dng: Dng) -> bool:
    """It is the quicker at lossless JPEG and packed bits, but always applies the linearisation table."""
    page = dng.image
    is_packed = page.compression == UNCOMPRESSED and page.bitspersample not in (8, 16, 32)
    is_simple = page is dng.main and page.planarconfig == tifffile.PLANARCONFIG.CONTIG
    return (
        is_simple
        and (is_packed or page.compression == LOSSLESS_JPEG)
        and page.sampleformat == tifffile.SAMPLEFORMAT.UINT
        and not any(code in page.tags for code in _INTERLEAVES)
        and not (Base.LinearizationTable in page.tags and Base.OpcodeList1 in page.tags)
    )


def stored_samples(dng: Dng) -> Array:
    """H x W x planes."""
    page = dng.image
    shape = page.imagelength, page.imagewidth, page.samplesperpixel
    if _suits_libraw(dng):
        with rawpy.imread(io.BytesIO(dng.data)) as raw:
            return np.atleast_3d(raw.raw_image)[: shape[0], : shape[1], : shape[2]].copy().reshape(shape)
    stored = np.moveaxis(page.asarray(squeeze=False, maxworkers=1)[:, 0], 0, -1).reshape(shape)
    for axis, code in enumerate(_INTERLEAVES):  # rows or columns stored field after field
        if (fields := int(numbers(page, code, 1)[0])) > 1:
            stored = stored.take(np.argsort(np.argsort(np.arange(shape[axis]) % fields, kind="stable")), axis)
    return stored


def active_area(page: tifffile.TiffPage) -> tuple[slice, slice]:
    top, left, bottom, right = map(int, numbers(page, Base.ActiveArea, (0, 0, page.imagelength, page.imagewidth)))
    return slice(top, bottom), slice(left, right)


def linear_values(dng: Dng, stored: Array, first_opcodes: list[Opcode], period: int) -> Values:
    """`period` is the mosaic's, or 1."""
    page, is_float = dng.image, stored.dtype.kind == "f"
    white = np.resize(numbers(page, Base.WhiteLevel, 1 if is_float else 2**page.bitspersample - 1), stored.shape[2])
    stored = np.nan_to_num(stored.astype(np.float32), copy=False, posinf=white.max(), neginf=0) if is_float else stored
    for opcode in first_opcodes:
        if opcode.kind in BAD_PIXELS:
            fix_bad_pixels(stored, opcode, period)
        else:
            scale = np.float32(1 if is_float else 65535)
            apply_exactly(shares := stored / scale, [opcode], period)
            stored = shares if is_float else (shares.clip(0, 1) * scale + 0.5).astype(np.uint16)
    data = stored[active_area(page)]
    if Base.LinearizationTable in page.tags and not (is_float or _suits_libraw(dng)):
        data = np.take(numbers(page, Base.LinearizationTable).astype(np.uint16), data.astype(np.uint16), mode="clip")
    data = data.astype(np.uint16 if data.dtype.itemsize <= 2 else np.float32, copy=False)

    down, across = numbers(page, Base.BlackLevelRepeatDim, (1, 1)).astype(int).clip(1, _MAX_BLACK_REPEAT)
    black = np.resize(numbers(page, Base.BlackLevel, 0), (down, across, data.shape[2]))
    by_row, by_column = numbers(page, Base.BlackLevelDeltaV, 0), numbers(page, Base.BlackLevelDeltaH, 0)
    span = white - black.max((0, 1)) - by_row.max() - by_column.max()
    if span.min() <= 0 or not data.size:
        raise ValueError("its levels or active area are impossible")
    if not (period % down or period % across or by_row.any() or by_column.any()):
        return Values(data, np.tile(black, (period // down, period // across, 1)), span)
    data = data.astype(np.float32)
    rows, columns = (np.arange(size) for size in data.shape[:2])
    for row in range(down):
        data[row::down] -= (black[row, columns % across] + np.resize(by_column, len(columns))[:, None]).astype("f4")
    data -= np.resize(by_row, len(rows)).astype(np.float32)[:, None, None]
    return Values(data, np.zeros((period, period, data.shape[2])), span)
