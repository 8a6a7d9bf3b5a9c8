"""JPEG."""

import struct
from typing import BinaryIO

import imagecodecs

from nightcc_cli.develop.photo import Picture
from nightcc_cli.errors import NightccError
from nightcc_cli.export.exif import exif_block
from nightcc_cli.raw.frame import Metadata

_LONGEST_SIDE = 65500


def _segment(marker: int, data: bytes) -> bytes:
    return struct.pack(">2H", marker, len(data) + 2) + data


def write_jpeg(file: BinaryIO, picture: Picture, profile: bytes, metadata: Metadata | None, quality: int) -> None:
    if max(picture.shape) > _LONGEST_SIDE:
        raise NightccError(f"JPEG holds at most {_LONGEST_SIDE} pixels a side; use --max-size or another format")
    # Unlike Pillow's encoder, this one takes the array as it is and lets other threads run.
    data = memoryview(imagecodecs.jpeg8_encode(picture.whole(), quality, subsampling="444" if quality > 94 else "420"))
    after_jfif = 4 + int.from_bytes(data[4:6], "big")
    file.write(data[:after_jfif])
    if metadata:
        file.write(_segment(0xFFE1, b"Exif\0\0" + exif_block(metadata)))
    file.write(_segment(0xFFE2, b"ICC_PROFILE\0\1\1" + profile))
    file.write(data[after_jfif:])
