"""Noticing damage that LibRaw decodes without complaint."""

import io
from contextlib import suppress

import numpy as np
import rawpy
import tifffile

from nightcc_cli.arrays import Array
from nightcc_cli.errors import NightccError

TRUNCATED = "the file is cut short; copy it from the card again"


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
        for index in range(8):
            page = tiff.pages[index].aspage()
            pages += [page, *(sub.aspage() for sub in page.pages or ())]
    return pages


def ends_early(page: tifffile.TiffPage, file_size: int) -> bool:
    return any(start + count > file_size for start, count in zip(page.dataoffsets, page.databytecounts, strict=False))


def check_complete(data: bytes, decoded: Array) -> None:
    """Refuse a file that LibRaw read past the end of.

    The cheap signs also show in some sound files, so they are confirmed: with bytes added, only a cut file changes.
    """
    tiff = open_tiff(data)
    if np.array_equal(decoded[-1], decoded[-2]) or (
        tiff and any(ends_early(page, len(data)) for page in tiff_pages(tiff))
    ):
        try:
            with rawpy.imread(io.BytesIO(data + bytes(range(1, 256)) * 512)) as padded:
                changed = not np.array_equal(padded.raw_image, decoded)
        except rawpy.LibRawFileUnsupportedError:  # formats that are recognised by their length
            changed = False
        if changed:
            raise NightccError(TRUNCATED)


def check_filled(cropped: Array, black: float) -> None:
    """Refuse a file whose end was never written. A real dark row sits at the black level, not at zero."""
    if black >= 32 and not cropped[len(cropped) * 49 // 50 :].any() and cropped[0].min() > 0:
        raise NightccError("the end of its picture is blank, as after an interrupted copy; copy it from the card again")
