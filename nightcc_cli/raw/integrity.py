"""Noticing damage that LibRaw decodes without complaint."""

import io
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import rawpy
import tifffile

from nightcc_cli.errors import NightccError
from nightcc_cli.runtime.arrays import Array

TRUNCATED = "the file is cut short; copy it from the card again"
BLANK = "the end of the file is blank, as after an interrupted copy; copy it from the card again"
Unpack = Callable[[bytes], Array]  # from a file's content to its sensor values
_FILLER = bytes(range(1, 256))
_MAX_IMAGES = 8
# Zeros at the end of a file are looked into from the first share of it. From the second, they cannot be padding.
_SUSPECT_SHARE, _MAX_PADDING_SHARE, _MIN_SUSPECT_BYTES = 0.01, 0.45, 1024
_ABRUPT_BYTES = 256


def open_tiff(data: bytes) -> tifffile.TiffFile | None:
    """None where tifffile finds no image: many raws are not TIFFs, or bend the format."""
    with suppress(Exception):
        tiff = tifffile.TiffFile(io.BytesIO(data))
        return tiff if tiff.pages.first else None
    return None


def tiff_pages(tiff: tifffile.TiffFile) -> list[tifffile.TiffPage]:
    """The first few images and their sub-images."""
    pages: list[tifffile.TiffPage] = []
    with suppress(Exception):
        for index in range(_MAX_IMAGES):
            page = tiff.pages[index].aspage()
            pages += [page, *(sub.aspage() for sub in page.pages or ())]
    return pages


def ends_early(page: tifffile.TiffPage, file_size: int) -> bool:
    return any(start + count > file_size for start, count in zip(page.dataoffsets, page.databytecounts, strict=False))


def check_complete(data: bytes, decoded: Array, unpack: Unpack) -> None:
    """Refuse a file that LibRaw read past the end of.

    The cheap signs also show in some sound files, so they are confirmed: with bytes added, only a cut file changes.
    """
    tiff = open_tiff(data)
    if np.array_equal(decoded[-1], decoded[-2]) or (
        tiff and any(ends_early(page, len(data)) for page in tiff_pages(tiff))
    ):
        with suppress(rawpy.LibRawFileUnsupportedError):  # formats that are recognised by their length
            if not np.array_equal(unpack(data + _FILLER * 512), decoded):
                raise NightccError(TRUNCATED)


def blank_tail(data: bytes) -> int:
    """How many zero bytes the file ends in, or 0 if they are too few to matter."""
    least = max(_MIN_SUSPECT_BYTES, int(_SUSPECT_SHARE * len(data)))
    return len(data) - len(data.rstrip(b"\0")) if data.endswith(bytes(least)) else 0


def _is_black_frame(written: bytes, decoded: Array, black: float) -> bool:
    """Whether zeros may be the picture. A copy stops dead within a row; darkness fades in, or fills whole rows."""
    if black > 0 or np.ptp(decoded[-1], axis=0).any():
        return False
    lit = (decoded != decoded[-1, -1]).reshape(len(decoded), -1)
    lit_rows = np.flatnonzero(lit.any(1))
    if not len(lit_rows):
        return True
    is_abrupt = written[-_ABRUPT_BYTES:].count(0) < 0.6 * _ABRUPT_BYTES
    return not is_abrupt or bool(lit[lit_rows[-1], -4:].any())


def check_written(data: bytes, decoded: Array, black: float, unpack: Unpack) -> None:
    """Refuse a file whose end was never written. Zeros that are only padding can be changed with no effect."""
    if not (count := blank_tail(data)):
        return
    written = data[:-count]
    try:
        is_padding = np.array_equal(unpack(written + (_FILLER * (count // len(_FILLER) + 1))[:count]), decoded)
    except Exception:  # whichever decoder read the zeros, it has refused the filler
        is_padding = False
    if count > _MAX_PADDING_SHARE * len(data) if is_padding else not _is_black_frame(written, decoded, black):
        raise NightccError(BLANK)
