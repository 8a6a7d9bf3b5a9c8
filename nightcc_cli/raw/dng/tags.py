"""A DNG's raw image among its directories, and the values of its tags."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import tifffile
from PIL.ExifTags import Base

from nightcc_cli.containers.tiff import CFA, LINEAR_RAW
from nightcc_cli.errors import NightccError
from nightcc_cli.raw.integrity import TRUNCATED, ends_early, open_tiff, tiff_pages
from nightcc_cli.raw.limits import check_size
from nightcc_cli.runtime.arrays import Array


class DngTag(IntEnum):
    """Those that Pillow does not name."""

    ROW_INTERLEAVE_FACTOR = 50975
    BASELINE_EXPOSURE_OFFSET = 51109
    DEFAULT_USER_CROP = 51125
    PROFILE_GAIN_TABLE_MAP = 52525
    PROFILE_GAIN_TABLE_MAP_2 = 52544
    COLUMN_INTERLEAVE_FACTOR = 52547


UNCOMPRESSED, LOSSLESS_JPEG = 1, 7
_MAIN_IMAGE, _ENHANCED_IMAGE = 0, 16
_MAX_PLANES = 4
_RATIONAL_TYPES: dict[int, str] = {tifffile.DATATYPE.RATIONAL: "u4", tifffile.DATATYPE.SRATIONAL: "i4"}


@dataclass
class Dng:
    data: bytes
    first: tifffile.TiffPage  # the camera's tags
    main: tifffile.TiffPage  # the sensor's own data
    image: tifffile.TiffPage  # that, or an enhanced copy of it


def raw_bytes(page: tifffile.TiffPage, code: int) -> bytes:
    """Empty if the tag is absent."""
    return page.tags[code].astuple()[3] if code in page.tags else b""


def numbers(page: tifffile.TiffPage, code: int, default: object = ()) -> Array:
    if code not in page.tags:
        return np.atleast_1d(np.array(default, float))
    tag = page.tags[code]
    if kind := _RATIONAL_TYPES.get(tag.dtype):
        pairs = np.frombuffer(raw_bytes(page, code), page.parent.byteorder + kind)
        return pairs[::2] / np.where(pairs[1::2] == 0, 1, pairs[1::2])
    values = np.atleast_1d(np.array(list(tag.value) if isinstance(tag.value, bytes) else tag.value, float))
    if not np.isfinite(values).all():
        raise ValueError(f"tag {code} is not a number")
    return values


def open_dng(data: bytes) -> Dng | None:
    """None if `data` is not a DNG."""
    tiff = open_tiff(data)
    if tiff is None or Base.DNGVersion not in tiff.pages.first.tags:
        return None
    raws = {page.subfiletype: page for page in reversed(tiff_pages(tiff)) if page.photometric in (CFA, LINEAR_RAW)}
    if _MAIN_IMAGE not in raws:
        raise NightccError("this DNG holds no raw image, or is cut short; copy or convert it again")
    image = raws.get(_ENHANCED_IMAGE, raws[_MAIN_IMAGE])
    is_short = image.bitspersample <= 16 and image.sampleformat == tifffile.SAMPLEFORMAT.UINT
    check_size(image.imagelength, image.imagewidth, min(image.samplesperpixel, _MAX_PLANES) * (2 if is_short else 4))
    check_size(image.tilelength, image.tilewidth)
    if image.samplesperpixel > _MAX_PLANES or image.imagedepth != 1:
        raise ValueError(f"{image.samplesperpixel * image.imagedepth} samples a pixel")
    if ends_early(image, len(data)):
        raise NightccError(TRUNCATED)
    if image.compression == UNCOMPRESSED and sum(image.databytecounts) * 8 < image.size * image.bitspersample:
        raise ValueError("it holds fewer pixels than it claims")
    return Dng(data, tiff.pages.first, raws[_MAIN_IMAGE], image)
