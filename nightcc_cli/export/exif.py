"""Writing metadata: as a block for PNG and JPEG, and into the directories of a TIFF or DNG."""

import io
import struct
from contextlib import suppress
from typing import Any, BinaryIO

from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from nightcc_cli.raw.frame import Metadata

Tag = tuple[int, int | str, int, Any, bool]
_ASCII, _SHORT, _LONG = 2, 3, 4
_BINARY: dict[int, tuple[int, ...]] = {
    IFD.Exif: (Base.ExifVersion,),
    IFD.GPSInfo: (GPS.GPSVersionID, GPS.GPSAltitudeRef, GPS.GPSProcessingMethod, GPS.GPSAreaInformation),
}


def _directory(values: dict[int, Any], group: int) -> ImageFileDirectory_v2:
    directory = ImageFileDirectory_v2(prefix=b"II", group=group)
    for tag, value in values.items():
        if isinstance(value, bytes) and tag not in _BINARY[group]:
            directory.tagtype[tag] = _ASCII
        elif tag == Base.RecommendedExposureIndex:
            directory.tagtype[tag] = _LONG
        directory[tag] = value
    return directory


def _sub_directories(metadata: Metadata) -> dict[int, dict[int, Any]]:
    groups: dict[int, dict[int, Any]] = {}
    for group, values in ((IFD.Exif, metadata.exif | {Base.ExifVersion: b"0232"}), (IFD.GPSInfo, metadata.gps)):
        for tag, value in values.items():
            with suppress(Exception):  # a value of the wrong type costs only its own tag
                _directory({tag: value}, group).tobytes()
                groups.setdefault(group, {})[tag] = value
    return groups


def exif_block(metadata: Metadata) -> bytes:
    """A TIFF structure with no image."""
    main = ImageFileDirectory_v2(prefix=b"II")
    for code, kind, _count, value, _once in tiff_tags(metadata):
        main.tagtype[code], main[code] = int(kind), value
    block = io.BytesIO(b"II*\0\x08\0\0\0" + main.tobytes(8))
    append_directories(block, metadata)
    return block.getvalue()


def tiff_tags(metadata: Metadata | None) -> list[Tag]:
    """Tags for tifffile. It will not write directory pointers, so each is held by the unused code just below."""
    if metadata is None:
        return []
    tags: list[Tag] = [(code, _ASCII, 0, text, True) for code, text in metadata.main.items()]
    tags += [(group - 1, _LONG, 1, 0, True) for group in _sub_directories(metadata)]
    return [*tags, (Base.Orientation, _SHORT, 1, 1, True)]


def append_directories(file: BinaryIO, metadata: Metadata | None) -> None:
    """Finish a little-endian TIFF written with `tiff_tags`, leaving `file` at its end."""
    for group, values in _sub_directories(metadata).items() if metadata else ():
        end = file.seek(0, io.SEEK_END)
        start = end + file.write(bytes(end % 2))
        file.write(_directory(values, group).tobytes(start))
        file.seek(0)
        file.seek(file.read(1024).index(struct.pack("<2H2I", group - 1, _LONG, 1, 0)))
        file.write(struct.pack("<2H2I", group, _LONG, 1, start))
    file.seek(0, io.SEEK_END)
