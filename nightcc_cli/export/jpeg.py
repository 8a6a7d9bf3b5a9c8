"""JPEG."""

import struct
from typing import BinaryIO

import imagecodecs

from nightcc_cli.containers.layout import JPEG_APP1, JPEG_XMP_PREFIX, digest_of, read_layout
from nightcc_cli.develop.rows import Picture
from nightcc_cli.errors import NightccError
from nightcc_cli.export.exif import exif_block, sub_directories
from nightcc_cli.export.header import Header

_MAX_SIDE, _MAX_SEGMENT, _APP2 = 65500, 65533, 0xFFE2
_FULL_CHROMA_QUALITY = 95


def _segment(marker: int, data: bytes) -> bytes:
    if len(data) > _MAX_SEGMENT:
        raise NightccError("its keywords and caption pass JPEG's 64 kB; use --strip-metadata or another format")
    return struct.pack(">2H", marker, len(data) + 2) + data


def write_jpeg(file: BinaryIO, picture: Picture, header: Header, quality: int) -> None:
    if max(picture.shape) > _MAX_SIDE:
        raise NightccError(f"JPEG holds at most {_MAX_SIDE} pixels a side; use --max-size or another format")
    # Unlike Pillow's encoder, this one takes the array as it is and lets other threads run.
    subsampling = "444" if quality >= _FULL_CHROMA_QUALITY else "420"
    data = bytes(imagecodecs.jpeg8_encode(picture.whole(), quality, subsampling=subsampling))
    after_jfif = 4 + int.from_bytes(data[4:6], "big")
    file.write(data[:after_jfif])
    if header.metadata:
        exif = exif_block(header.metadata, sub_directories(header.metadata, header.is_srgb, picture.shape))
        file.write(_segment(JPEG_APP1, b"Exif\0\0" + exif))
    if header.xmp:
        file.write(_segment(JPEG_APP1, JPEG_XMP_PREFIX + header.xmp(digest_of(data, read_layout(data).pixels))))
    if header.icc_profile:
        file.write(_segment(_APP2, b"ICC_PROFILE\0\1\1" + header.icc_profile))
    file.write(memoryview(data)[after_jfif:])
