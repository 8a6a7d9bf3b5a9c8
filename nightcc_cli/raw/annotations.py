"""What a photographer has said about a photo: stars, colour label, keywords, title and caption."""

import os
import re
import struct
from contextlib import suppress
from pathlib import Path

from PIL.ExifTags import Base

from nightcc_cli.containers import xmp
from nightcc_cli.containers.layout import Layout
from nightcc_cli.containers.tiff import Directory, Tag
from nightcc_cli.containers.xmp import Properties
from nightcc_cli.errors import NightccError

RATING, LABEL, TITLE, CAPTION, KEYWORDS = "xmp:Rating", "xmp:Label", "dc:title", "dc:description", "dc:subject"
LISTS = (KEYWORDS, "lr:hierarchicalSubject")
_DARKTABLE_LABELS = {"0": "Red", "1": "Yellow", "2": "Green", "3": "Blue", "4": "Purple"}
_IPTC_DATASETS = {b"\x1c\x02\x05": TITLE, b"\x1c\x02\x19": KEYWORDS, b"\x1c\x02\x78": CAPTION}
# What cameras put in ImageDescription by themselves, and the JSON that some programs do.
_NOT_A_CAPTION = re.compile(
    r'[A-Z -]*(DIGITAL CAMERA|DSC)|default|(.*[\\/])?DCIM[\\/].*|[A-Z_]{1,4}\d{4,7}|[\s\0]*|\{".*\}'
)
_MAX_SIDECAR_BYTES = 16 << 20


def _text(data: bytes) -> str:
    return data.decode(errors="replace").strip("\0 ")


def _from_iptc(data: bytes) -> Properties:
    found: Properties = {}
    position = 0
    while data.startswith(b"\x1c", position) and position + 5 <= len(data):
        dataset, size = struct.unpack_from(">3sH", data, position)
        position += 5 + size
        if name := _IPTC_DATASETS.get(dataset):
            found.setdefault(name, []).append(_text(data[position - size : position]))
    return found


def _from_exif(main: Directory) -> Properties:
    def windows_text(tag: int) -> str:
        return main.data(tag).decode("utf-16-le", "replace").strip("\0 ")

    caption = _text(main.data(Base.ImageDescription))
    found = {
        RATING: list(map(str, main.integers(Base.Rating)[:1])),
        TITLE: [windows_text(Base.XPTitle)],
        CAPTION: [windows_text(Base.XPComment) if _NOT_A_CAPTION.fullmatch(caption) else caption],
        KEYWORDS: [word.strip() for word in windows_text(Base.XPKeywords).split(";")],
    }
    return {name: list(filter(None, values)) for name, values in found.items() if any(values)}


def _from_xmp(data: bytes) -> Properties:
    properties = xmp.parse(data)
    labels = [_DARKTABLE_LABELS[n] for n in properties.get("darktable:colorlabels", ()) if n in _DARKTABLE_LABELS]
    properties = ({LABEL: labels[:1]} if labels else {}) | properties
    return {name: properties[name] for name in (RATING, LABEL, TITLE, CAPTION, *LISTS) if name in properties}


def embedded_annotations(layout: Layout) -> Properties:
    """For each property, XMP outranks IPTC, and that EXIF."""
    found: Properties = {}
    for main in layout.directories[:1]:
        found = _from_exif(main) | _from_iptc(main.data(Tag.IPTC))
    with suppress(ValueError):
        found |= _from_xmp(layout.xmp)
    return found


def sidecar_annotations(raw: Path) -> Properties:
    """From `X.xmp`, and then `X.ARW.xmp`, which outranks it."""
    found: Properties = {}
    for path in (raw.with_name(stem + suffix) for stem in (raw.stem, raw.name) for suffix in (".XMP", ".xmp")):
        try:
            if os.path.isfile(path):
                with open(path, "rb") as file:
                    found |= _from_xmp(file.read(_MAX_SIDECAR_BYTES))
        except (OSError, ValueError) as error:
            raise NightccError(f"its sidecar {path.name} cannot be read ({error})") from error
    return found
