"""What LibRaw leaves out of a DNG, and the kinds of DNG that it refuses or misreads."""

import io
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL.ExifTags import Base

from nightcc_cli.containers.tiff import CFA, LINEAR_RAW, Tag
from nightcc_cli.errors import NightccError
from nightcc_cli.raw.frame import NOISE_FLOOR, check_size
from nightcc_cli.raw.integrity import TRUNCATED, ends_early, open_tiff, tiff_pages
from nightcc_cli.raw.opcodes import GAIN_MAP, Opcode, apply_curves, parse_opcodes
from nightcc_cli.runtime.arrays import Array

_RATIONALS = (tifffile.DATATYPE.RATIONAL, tifffile.DATATYPE.SRATIONAL)
_PLAIN, _LOSSLESS_JPEG = 1, 7
_ROW_INTERLEAVE_FACTOR, _COLUMN_INTERLEAVE_FACTOR = 50975, 52547
_CAMERA_TAGS = (
    *(Base.Make, Base.Model, Base.Orientation, Base.DNGVersion, Base.UniqueCameraModel),
    *range(Base.ColorMatrix1, Base.AsShotWhiteXY + 1),  # the matrices, the calibration and the balance
    *(Base.CalibrationIlluminant1, Base.CalibrationIlluminant2),
)
_LAYOUT_TAGS = (Tag.CFA_REPEAT_PATTERN_DIM, Tag.CFA_PATTERN, Base.CFAPlaneColor, Base.CFALayout, Base.DefaultScale)
_MAX_BLACK_REPEAT, _MAX_PLANES = 16, 4  # beyond any camera's, to bound the work on a damaged file
_MAX_BASELINE_EV = 10


@dataclass
class Dng:
    for_libraw: bytes
    active: tuple[int, ...]  # top, left, bottom, right in `for_libraw`
    crop: tuple[int, ...]  # likewise
    opcodes: list[Opcode]
    baseline_ev: float
    black: float  # the lowest level, as stored


def _numbers(page: tifffile.TiffPage, code: int, default: object) -> Array:
    if code not in page.tags:
        return np.atleast_1d(np.array(default, float))
    tag = page.tags[code]
    if tag.dtype in _RATIONALS:
        kind = "u4" if tag.dtype == tifffile.DATATYPE.RATIONAL else "i4"
        pairs = np.frombuffer(tag.astuple()[3], page.parent.byteorder + kind)
        return pairs[::2] / np.where(pairs[1::2] == 0, 1, pairs[1::2])
    return np.atleast_1d(np.array(tag.value, float))


def _linear_values(page: tifffile.TiffPage, active: tuple[int, ...]) -> Array:
    """The active area as H x W x planes, from 0 at black to 1 at white."""
    stored = np.moveaxis(page.asarray(squeeze=False, maxworkers=1)[:, 0], 0, -1).reshape(
        page.imagelength, page.imagewidth, -1
    )
    for axis, code in enumerate(
        (_ROW_INTERLEAVE_FACTOR, _COLUMN_INTERLEAVE_FACTOR)
    ):  # rows or columns stored field after field
        if (fields := int(_numbers(page, code, 1)[0])) > 1:
            stored = stored.take(np.argsort(np.argsort(np.arange(stored.shape[axis]) % fields, kind="stable")), axis)
    stored = stored[active[0] : active[2], active[1] : active[3]]
    white = _numbers(page, Base.WhiteLevel, 1 if stored.dtype.kind == "f" else 2**page.bitspersample - 1)
    if Base.LinearizationTable in page.tags:
        stored = _numbers(page, Base.LinearizationTable, 0).astype(np.uint16).take(stored, mode="clip")
    values = np.nan_to_num(stored.astype(np.float32), copy=False)
    down, across = _numbers(page, Base.BlackLevelRepeatDim, (1, 1)).astype(int).clip(1, _MAX_BLACK_REPEAT)
    black = np.resize(_numbers(page, Base.BlackLevel, 0), (down, across, values.shape[2]))
    for row, column in np.ndindex(down, across):
        values[row::down, column::across] -= black[row, column].astype(np.float32)
    if Base.BlackLevelDeltaH in page.tags or Base.BlackLevelDeltaV in page.tags:
        values -= (
            _numbers(page, Base.BlackLevelDeltaH, 0)[:, None] + _numbers(page, Base.BlackLevelDeltaV, 0)[:, None, None]
        )
    values /= (white - black.max((0, 1))).astype(np.float32)
    return values


def _copied(tag: tifffile.TiffTag) -> tuple[Any, ...]:
    """tifffile doubles the count of rationals that it is given as bytes, so those go by value."""
    return (tag.code, tag.dtype, tag.count, tag.value, True) if tag.dtype in _RATIONALS else tag.astuple()


def _rewrite(first: tifffile.TiffPage, page: tifffile.TiffPage, values: Array) -> bytes:
    """A plain 16-bit DNG of the same photo, so that one path serves for matrices, patterns and orientation."""
    black = NOISE_FLOOR
    values *= 65535 - black
    values += black + 0.5
    pixels = np.clip(values, 0, 65535, out=values).astype(np.uint16)
    planes = pixels.shape[2]
    wanted = ((first, _CAMERA_TAGS), (page, _LAYOUT_TAGS))
    tags = [_copied(source.tags[code]) for source, codes in wanted for code in codes if code in source.tags]
    tags += [
        (Base.BlackLevel, "H", planes, (black,) * planes, True),
        (Base.WhiteLevel, "H", planes, (65535,) * planes, True),
    ]
    file = io.BytesIO()
    pixels = pixels[..., 0] if planes == 1 else pixels
    layout = raw_layout(pixels.shape)
    tifffile.imwrite(file, pixels, byteorder=page.parent.byteorder, extratags=tags, metadata=None, **layout)
    mark_raw(file, page.photometric)
    return file.getvalue()


def raw_layout(shape: tuple[int, ...]) -> dict[str, Any]:
    """The options that make tifffile lay out a DNG's raw image, for `mark_raw` to finish."""
    options = {"photometric": "minisblack" if len(shape) == 2 else "rgb", "subfiletype": 0}
    return options | ({"planarconfig": "contig"} if len(shape) == 3 else {})


def mark_raw(file: BinaryIO, photometric: int) -> None:
    """Set afterwards, as tifffile's releases disagree on how many planes a linear raw has."""
    file.seek(0)
    with tifffile.TiffFile(file) as written:
        written.pages.first.tags[Tag.PHOTOMETRIC].overwrite(photometric)


def read_dng(data: bytes) -> Dng | None:
    """None if `data` is not a DNG."""
    tiff = open_tiff(data)
    if tiff is None or Base.DNGVersion not in tiff.pages.first.tags:
        return None
    first = tiff.pages.first
    raws = [page for page in tiff_pages(tiff) if page.photometric in (CFA, LINEAR_RAW) and not page.subfiletype]
    if not raws:
        raise NightccError("this DNG holds no raw image, or is cut short; copy or convert it again")
    page = raws[0]
    check_size(page.imagelength, page.imagewidth)
    check_size(page.tilelength, page.tilewidth)
    if page.samplesperpixel > _MAX_PLANES:
        raise ValueError(f"{page.samplesperpixel} samples a pixel")
    if ends_early(page, len(data)):
        raise NightccError(TRUNCATED)
    if page.compression == _PLAIN and sum(page.databytecounts) * 8 < page.size * page.bitspersample:
        raise ValueError("it holds fewer pixels than it claims")
    opcodes = [
        opcode
        for code in (Base.OpcodeList2, Base.OpcodeList3)
        if code in page.tags
        for opcode in parse_opcodes(page.tags[code].value)
    ]
    active = tuple(map(int, _numbers(page, Base.ActiveArea, (0, 0, page.imagelength, page.imagewidth))))
    if (
        page.compression not in (_PLAIN, _LOSSLESS_JPEG)
        or page.sampleformat == tifffile.SAMPLEFORMAT.IEEEFP
        or page.planarconfig == tifffile.PLANARCONFIG.SEPARATE
        or any(opcode.kind != GAIN_MAP for opcode in opcodes)
    ):
        values = _linear_values(page, active)
        apply_curves(values, opcodes)
        data, active = _rewrite(first, page, values), (0, 0, *values.shape[:2])
    left, top = (_numbers(page, Base.DefaultCropOrigin, (0, 0)) + active[1::-1]).round().astype(int)
    width, height = (
        _numbers(page, Base.DefaultCropSize, (active[3] - active[1], active[2] - active[0])).round().astype(int)
    )
    baseline_ev = float(np.clip(_numbers(first, Base.BaselineExposure, 0)[0], -_MAX_BASELINE_EV, _MAX_BASELINE_EV))
    black = float(_numbers(page, Base.BlackLevel, 0).min())
    return Dng(data, active, (top, left, top + height, left + width), opcodes, baseline_ev, black)
