"""Writing EXIF: as a block for PNG and JPEG, and into the directories of a TIFF or DNG."""

import io
import struct
from contextlib import suppress
from typing import Any, BinaryIO

from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational, ImageFileDirectory_v2
from PIL.TiffTags import ASCII, LONG, RATIONAL, SHORT, SIGNED_RATIONAL, UNDEFINED

from nightcc_cli.raw.frame import Metadata
from nightcc_cli.settings import SOFTWARE

TiffTag = tuple[int, int | str, int, Any, bool]  # as tifffile takes them
Directories = dict[int, dict[int, Any]]
_SRGB, _UNCALIBRATED, _INCHES, _CENTRED = 1, 0xFFFF, 2, 1
_REQUIRED_GPS: dict[int, Any] = {GPS.GPSVersionID: b"\2\3\0\0", GPS.GPSProcessingMethod: b"ASCII\0\0\0GPS"}
_BYTE_TAGS = (GPS.GPSVersionID, GPS.GPSAltitudeRef)
# Those that Pillow would give another type than EXIF 2.32 does.
_TYPES: dict[int, dict[int, int]] = {
    IFD.Exif: dict.fromkeys((Base.ExifVersion, Base.FlashPixVersion, Base.ComponentsConfiguration), UNDEFINED)
    | dict.fromkeys((Base.ExposureTime, Base.FNumber, Base.FocalLength), RATIONAL)
    | {Base.RecommendedExposureIndex: LONG, Base.ExposureBiasValue: SIGNED_RATIONAL},
    IFD.GPSInfo: dict.fromkeys((GPS.GPSProcessingMethod, GPS.GPSAreaInformation), UNDEFINED),
}


def _directory(values: dict[int, Any], group: int) -> ImageFileDirectory_v2:
    directory = ImageFileDirectory_v2(prefix=b"II", group=group if group in _TYPES else None)
    for tag, value in values.items():
        if tag in _TYPES.get(group, ()):
            directory.tagtype[tag] = _TYPES[group][tag]
        elif isinstance(value, bytes) and tag not in _BYTE_TAGS:
            directory.tagtype[tag] = ASCII
        directory[tag] = value
    return directory


def sub_directories(metadata: Metadata | None, is_srgb: bool, jpeg_shape: tuple[int, ...] = ()) -> Directories:
    """The EXIF and GPS directories, with the tags that the standard requires of them."""
    if metadata is None:
        return {}
    required: dict[int, Any] = {Base.ExifVersion: b"0232", Base.FlashPixVersion: b"0100"}
    required[Base.ColorSpace] = _SRGB if is_srgb else _UNCALIBRATED
    if jpeg_shape:
        required[Base.ComponentsConfiguration] = b"\1\2\3\0"
        required |= {Base.ExifImageHeight: jpeg_shape[0], Base.ExifImageWidth: jpeg_shape[1]}
    gps = metadata.gps and _REQUIRED_GPS | metadata.gps
    groups: Directories = {}
    for group, values in ((IFD.Exif, metadata.exif | required), (IFD.GPSInfo, gps)):
        for tag, value in values.items():
            with suppress(Exception):  # a value of the wrong type costs only its own tag
                _directory({tag: value}, group).tobytes()
                groups.setdefault(group, {})[tag] = value
    return groups


def exif_block(metadata: Metadata, directories: Directories) -> bytes:
    """A TIFF structure with no image."""
    main = ImageFileDirectory_v2(prefix=b"II")
    for code, kind, _count, value, _once in tiff_tags(metadata, directories):
        main.tagtype[code], main[code] = int(kind), value
    main[Base.XResolution] = main[Base.YResolution] = IFDRational(72)
    main[Base.ResolutionUnit], main[Base.YCbCrPositioning], main[Base.Software] = _INCHES, _CENTRED, SOFTWARE
    block = io.BytesIO(b"II*\0\x08\0\0\0" + main.tobytes(8))
    append_directories(block, directories)
    return block.getvalue()


def placeholder(pointer: int) -> TiffTag:
    """tifffile will not write directory pointers, so each is held by the unused code just below."""
    return pointer - 1, LONG, 1, 0, True


def tiff_tags(metadata: Metadata | None, directories: Directories) -> list[TiffTag]:
    """Tags for tifffile."""
    if metadata is None:
        return []
    tags: list[TiffTag] = [(code, ASCII, 0, text, True) for code, text in metadata.main.items()]
    tags += map(placeholder, directories)
    return [*tags, (Base.Orientation, SHORT, 1, 1, True)]


def append_directory(file: BinaryIO, pointer: int, values: dict[int, Any]) -> None:
    """To a little-endian TIFF that has its placeholder."""
    end = file.seek(0, io.SEEK_END)
    start = end + file.write(bytes(end % 2))
    file.write(_directory(values, pointer).tobytes(start))
    file.seek(0)
    file.seek(file.read(1024).index(struct.pack("<2H2I", pointer - 1, LONG, 1, 0)))
    file.write(struct.pack("<2H2I", pointer, LONG, 1, start))


def append_directories(file: BinaryIO, directories: Directories) -> None:
    for pointer, values in directories.items():
        append_directory(file, pointer, values)
