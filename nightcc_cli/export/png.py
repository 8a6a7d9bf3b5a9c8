"""PNG, streamed. The usual libraries are ten times slower at 16 bits, or carry no profile or EXIF."""

import struct
from typing import BinaryIO

import numpy as np
from isal import isal_zlib

from nightcc_cli.arrays import Array
from nightcc_cli.develop.photo import Picture
from nightcc_cli.export.exif import exif_block
from nightcc_cli.raw.frame import Metadata

_SUB_FILTER = 1


def _chunk(file: BinaryIO, kind: bytes, data: bytes) -> None:
    file.writelines(
        [struct.pack(">I4s", len(data), kind), data, struct.pack(">I", isal_zlib.crc32(data, isal_zlib.crc32(kind)))]
    )


def _filtered(band: Array) -> Array:
    """Each row as its filter type, then its big-endian bytes less those of the pixel to the left."""
    rows, step = band.astype(band.dtype.newbyteorder(">")).view(np.uint8).reshape(len(band), -1), 3 * band.itemsize
    out = np.empty((len(rows), rows.shape[1] + 1), np.uint8)
    out[:, 0], out[:, 1 : step + 1] = _SUB_FILTER, rows[:, :step]
    np.subtract(rows[:, step:], rows[:, :-step], out=out[:, step + 1 :])
    return out


def write_png(file: BinaryIO, picture: Picture, profile: bytes, metadata: Metadata | None, stamp: bytes) -> None:
    file.write(b"\x89PNG\r\n\x1a\n")
    _chunk(file, b"IHDR", struct.pack(">2I2B3x", picture.shape[1], picture.shape[0], 8 * picture.dtype.itemsize, 2))
    _chunk(file, b"iCCP", b"ICC profile\0\0" + isal_zlib.compress(profile))
    if metadata:
        _chunk(file, b"eXIf", exif_block(metadata))
    compressor = isal_zlib.compressobj(1)
    for band in picture.bands:
        if data := compressor.compress(_filtered(band).data.cast("B")):
            _chunk(file, b"IDAT", data)
    _chunk(file, b"IDAT", compressor.flush())
    _chunk(file, b"niTE", stamp)  # private, and marked for editors to drop
    _chunk(file, b"IEND", b"")
