"""The EXIF facts worth carrying from a raw to its photo."""

import re
import warnings
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational

from nightcc_cli.containers.layout import PNG_SIGNATURE, read_layout
from nightcc_cli.raw.annotations import embedded_annotations
from nightcc_cli.raw.frame import Metadata
from nightcc_cli.raw.lens import lens_from_maker_notes

if TYPE_CHECKING:
    import rawpy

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
_MAX_TEXT = 4000
_LAST_GPS_TAG = 31
_HEAD_BYTES, _BLOCK_BYTES = 1 << 20, 1 << 17  # how far in a container's EXIF may start, and how long it may be
# A RAF has its EXIF in its preview JPEG.
_EXIF_MARKERS = {b"FUJIFILM": b"Exif\0\0", b"\xff\xd8": b"Exif\0\0", PNG_SIGNATURE: b"eXIf"}


def _directories(tiff: bytes) -> list[dict[int, Any]]:
    """The main, EXIF and GPS directories of a TIFF structure, as far as they can be read."""
    found: list[dict[int, Any]] = [{}, {}, {}]
    magic = b"II*\0" if tiff.startswith(b"II") else b"MM\0*"  # Olympus and Panasonic have their own
    with suppress(Exception), warnings.catch_warnings(action="ignore"):  # bad metadata must not cost the photo
        exif = Image.Exif()
        exif.load(tiff if tiff.startswith(magic) else magic + tiff[4:])
        found[0] = {
            tag: exif[tag]
            for tag in exif
            if tag in _MAIN or tag in _EXIF or tag == Base.DateTime or tag <= _LAST_GPS_TAG
        }
        found[1] = exif.get_ifd(IFD.Exif)
        found[2] = exif.get_ifd(IFD.GPSInfo)
    return found


def _find_directories(data: bytes) -> list[dict[int, Any]]:
    if data[4:11] == b"ftypcrx":  # CR3: one TIFF structure a directory
        starts = [data.find(box, 0, _HEAD_BYTES) for box in (b"CMT1", b"CMT2", b"CMT4")]
        return [_directories(data[at + 4 : at + _BLOCK_BYTES])[0] if at > 0 else {} for at in starts]
    if data[6:14] == b"HEAPCCDR":  # CRW has no EXIF, and rawpy does not give make and model
        names = re.search(rb"(Canon)\0(Canon [ -~]+)\0", data[-_HEAD_BYTES:])
        return [dict(zip((Base.Make, Base.Model), names.groups() if names else (), strict=False)), {}, {}]
    for magic, marker in _EXIF_MARKERS.items():
        if data.startswith(magic):
            start = data.find(marker, 0, _HEAD_BYTES) + len(marker)
            return _directories(data[start : start + _BLOCK_BYTES])
    return _directories(data)


def _kept(values: dict[int, Any], kinds: dict[Any, Any] | None) -> dict[int, Any]:
    kept = {}
    for tag, value in values.items():
        if isinstance(value, str):  # Pillow read the bytes as Latin-1; pass them on untouched
            value = value.encode("latin-1", "replace").strip(b"\0 ")[:_MAX_TEXT]
        if value != b"" and (kinds is None or isinstance(value, kinds.get(tag, ()))):
            kept[int(tag)] = value
    return kept


def _from_libraw(raw: "rawpy.RawPy") -> dict[int, Any]:
    try:
        other, lens = raw.other, raw.lens
    except (OverflowError, OSError, ValueError):  # an impossible timestamp
        return {}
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


def read_exif(data: bytes, fallbacks: dict[int, Any] | None = None) -> Metadata:
    """From a raw, or from one of our outputs."""
    main, exif, gps = _find_directories(data)
    values = _kept({Base.DateTimeOriginal: main.get(Base.DateTime)}, _EXIF) | (fallbacks or {})
    values |= _kept(main | exif, _MAIN | _EXIF)
    return Metadata(_kept(values, _MAIN), _kept(values, _EXIF), _kept(gps, None) if GPS.GPSLatitude in gps else {})


def read_metadata(data: bytes, raw: "rawpy.RawPy | None" = None) -> Metadata:
    """All that is known. LibRaw's fields and the maker notes fill the gaps in the EXIF."""
    metadata = read_exif(data, _from_libraw(raw) if raw else None)
    if Base.LensModel not in metadata.exif and (lens := lens_from_maker_notes(data, metadata.main.get(Base.Make, b""))):
        metadata.exif[Base.LensModel] = lens
    metadata.annotations = embedded_annotations(read_layout(data))
    return metadata
