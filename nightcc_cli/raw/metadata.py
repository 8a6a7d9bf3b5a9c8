"""The EXIF facts worth carrying from a raw to its photo."""

import re
import warnings
from contextlib import suppress
from typing import Any

import rawpy
from PIL import Image
from PIL.ExifTags import IFD, Base
from PIL.TiffImagePlugin import IFDRational

from nightcc_cli.raw.frame import Metadata

_MAIN = dict.fromkeys((Base.Make, Base.Model, Base.Artist, Base.Copyright), bytes)
_EXIF = (
    dict.fromkeys(
        (Base.DateTimeOriginal, Base.DateTimeDigitized, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal), bytes
    )
    | dict.fromkeys((Base.LensMake, Base.LensModel), bytes)
    | dict.fromkeys((Base.ExposureTime, Base.FNumber, Base.FocalLength, Base.ExposureBiasValue), IFDRational)
    | dict.fromkeys((Base.ISOSpeedRatings, Base.RecommendedExposureIndex, Base.FocalLengthIn35mmFilm), int)
    | dict.fromkeys((Base.ExposureProgram, Base.MeteringMode, Base.Flash), int)
)
_LONGEST_TEXT = 4000


def _directories(tiff: bytes) -> list[dict[int, Any]]:
    """The main, EXIF and GPS directories of a TIFF structure, as far as they can be read."""
    found: list[dict[int, Any]] = [{}, {}, {}]
    magic = b"II*\0" if tiff.startswith(b"II") else b"MM\0*"  # Olympus and Panasonic have their own
    with suppress(Exception), warnings.catch_warnings(action="ignore"):  # bad metadata must not cost the photo
        exif = Image.Exif()
        exif.load(tiff if tiff.startswith(magic) else magic + tiff[4:])
        found[0] = {tag: exif[tag] for tag in exif if tag in _MAIN or tag in _EXIF or tag < 32}
        found[1] = exif.get_ifd(IFD.Exif)
        found[2] = exif.get_ifd(IFD.GPSInfo)
    return found


def _find_directories(data: bytes) -> list[dict[int, Any]]:
    if data[4:11] == b"ftypcrx":  # CR3: one TIFF structure a directory
        starts = [data.find(box, 0, 1 << 20) for box in (b"CMT1", b"CMT2", b"CMT4")]
        return [_directories(data[at + 4 : at + (1 << 17)])[0] if at > 0 else {} for at in starts]
    if data[6:14] == b"HEAPCCDR":  # CRW has no EXIF, and rawpy does not give make and model
        names = re.search(rb"(Canon)\0(Canon [ -~]+)\0", data[-(1 << 16) :])
        return [dict(zip((Base.Make, Base.Model), names.groups() if names else (), strict=False)), {}, {}]
    if data.startswith(b"FUJIFILM"):  # RAF: in the preview JPEG
        start = data.find(b"Exif\0\0", 0, 1 << 16) + 6
        return _directories(data[start : start + (1 << 16)])
    return _directories(data)


def _kept(values: dict[int, Any], kinds: dict[Any, Any] | None) -> dict[int, Any]:
    kept = {}
    for tag, value in values.items():
        if isinstance(value, str):  # Pillow read the bytes as Latin-1; pass them on untouched
            value = value.encode("latin-1", "replace").strip(b"\0 ")[:_LONGEST_TEXT]
        if value != b"" and (kinds is None or isinstance(value, kinds.get(tag, ()))):
            kept[int(tag)] = value
    return kept


def _from_libraw(raw: rawpy.RawPy) -> dict[int, Any]:
    other, lens = raw.other, raw.lens
    values: dict[int, Any] = {Base.Artist: other.artist.encode(), Base.LensModel: lens.model.encode()}
    numbers = {
        Base.ExposureTime: other.shutter_speed,
        Base.FNumber: other.aperture,
        Base.FocalLength: other.focal_length,
    }
    values |= {tag: IFDRational(round(n * 10**6), 10**6) for tag, n in numbers.items() if 0 < n < 4000}
    if 1 <= other.iso_speed < 1 << 30:
        values[Base.ISOSpeedRatings] = min(round(other.iso_speed), 65535)
    if other.timestamp.year > 1970:
        values[Base.DateTimeOriginal] = f"{other.timestamp:%Y:%m:%d %H:%M:%S}".encode()
    return values


def read_metadata(data: bytes, raw: rawpy.RawPy) -> Metadata:
    main, exif, gps = _find_directories(data)
    values: dict[int, Any] = {}
    with suppress(OverflowError, OSError, ValueError):  # an impossible timestamp
        values = _from_libraw(raw)
    values |= _kept(main | exif, _MAIN | _EXIF)
    return Metadata(_kept(values, _MAIN), _kept(values, _EXIF), _kept(gps, None) if 2 in gps else {})
