"""PNG, streamed. The usual libraries are ten times slower at 16 bits, or carry no profile or EXIF."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from isal import isal_zlib

from nightcc_cli.containers.layout import PNG_SIGNATURE, PNG_XMP_PREFIX, new_digest
from nightcc_cli.develop.rows import Picture
from nightcc_cli.export.exif import exif_block, sub_directories
from nightcc_cli.export.header import UNKNOWN_DIGEST, Header
from nightcc_cli.runtime.arrays import Array

_SUB_FILTER, _RGB, _RGBA = 1, 2, 6


def _chunk(file: BinaryIO, kind: bytes, data: bytes) -> None:
    file.writelines(
        [struct.pack(">I4s", len(data), kind), data, struct.pack(">I", isal_zlib.crc32(data, isal_zlib.crc32(kind)))]
    )


def _filtered(band: Array) -> Array:
    """Each row as its filter type, then its big-endian bytes less those of the pixel to the left."""
    rows, step = band.astype(band.dtype.newbyteorder(">")).view(np.uint8).reshape(len(band), -1), band[0, 0].nbytes
    out = np.empty((len(rows), rows.shape[1] + 1), np.uint8)
    out[:, 0], out[:, 1 : step + 1] = _SUB_FILTER, rows[:, :step]
    np.subtract(rows[:, step:], rows[:, :-step], out=out[:, step + 1 :])
    return out


def _compressed(picture: Picture) -> Iterator[bytes]:
    compressor = isal_zlib.compressobj(1)
    for band in picture.bands:
        yield compressor.compress(_filtered(band).data.cast("B"))
    yield compressor.flush()


def write_png(file: BinaryIO, picture: Picture, header: Header) -> None:
    kind = _RGBA if picture.shape[2] == 4 else _RGB
    file.write(PNG_SIGNATURE)
    _chunk(file, b"IHDR", struct.pack(">2I2B3x", picture.shape[1], picture.shape[0], 8 * picture.dtype.itemsize, kind))
    if header.icc_profile:
        _chunk(file, b"iCCP", b"ICC profile\0\0" + isal_zlib.compress(header.icc_profile))
    if header.metadata:
        _chunk(file, b"eXIf", exif_block(header.metadata, sub_directories(header.metadata, header.is_srgb)))
    xmp_position, digest = file.tell(), new_digest()
    if header.xmp:
        _chunk(file, b"iTXt", PNG_XMP_PREFIX + header.xmp(UNKNOWN_DIGEST))
    for data in filter(None, _compressed(picture)):
        digest.update(data)
        _chunk(file, b"IDAT", data)
    _chunk(file, b"IEND", b"")
    if header.xmp:
        file.seek(xmp_position)
        _chunk(file, b"iTXt", PNG_XMP_PREFIX + header.xmp(digest.hexdigest()))
