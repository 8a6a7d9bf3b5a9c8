"""The XMP properties in each output that say which raw it is from, how it was made, and what its pixels were.

They sit in the file, not beside it, so they cannot fall out of step; and in XMP, which metadata editors keep.
"""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import xxhash

from nightcc_cli.batch.job import Summary
from nightcc_cli.batch.old_stamps import read_old_stamp
from nightcc_cli.batch.recipes import Recipe
from nightcc_cli.containers import xmp
from nightcc_cli.containers.blob import open_blob
from nightcc_cli.containers.layout import digest_of, read_layout
from nightcc_cli.raw.annotations import LISTS, embedded_annotations
from nightcc_cli.raw.find import is_image_name

_NAMES = tuple(f"nightcc:{name}" for name in ("Source", "Settings", "Summary", "Annotations", "Pixels"))
_SECOND_NS, _COARSE_NS = 10**9, 10**7  # exFAT keeps times to a hundredth of a second


@dataclass
class Stamp:
    source: str  # the digest of the raw's sensor data
    recipe: Recipe
    summary: Summary
    annotations: str  # the digest of those that came from the raw
    pixels: str = ""  # the digest of the stored image

    def properties(self) -> xmp.Properties:
        settings = " ".join(f"{name}={value}" for name, value in self.recipe.items())
        values = self.source, settings, " ".join(map(str, self.summary)), self.annotations, self.pixels
        return {name: [value] for name, value in zip(_NAMES, values, strict=True)}


def annotations_digest(annotations: xmp.Properties) -> str:
    as_stored = xmp.parse(xmp.serialise(annotations)) if annotations else {}
    given = {name: sorted(values) for name, values in as_stored.items() if values and not name.startswith(":")}
    return xxhash.xxh3_64_hexdigest(json.dumps(given, sort_keys=True).encode())


def read_stamp(path: Path) -> Stamp | None:
    with suppress(OSError, KeyError, ValueError):
        if path.is_file():
            with open_blob(path) as blob:
                properties = xmp.parse(read_layout(blob).xmp)
            (source,), (settings,), (summary,), (annotations,), (pixels,) = (properties[name] for name in _NAMES)
            red, green, blue, uncertainty = map(float, summary.split())
            recipe = dict(word.split("=") for word in settings.split())
            return Stamp(source, recipe, (red, green, blue, uncertainty), annotations, pixels)
    return None


def is_ours(path: Path) -> bool:
    return (path.suffix.lower() == ".dng" or is_image_name(path.name)) and bool(
        read_stamp(path) or read_old_stamp(path)
    )


def has_its_pixels(path: Path, stamp: Stamp) -> bool:
    with open_blob(path) as blob:
        return digest_of(blob, read_layout(blob).pixels) == stamp.pixels


def _seal_ns(stamp: Stamp) -> int:
    """Whole microseconds, and never what a disk that keeps whole seconds would give."""
    return _COARSE_NS + xxhash.xxh3_64_intdigest(stamp.pixels.encode()) % (_SECOND_NS - _COARSE_NS) // 1000 * 1000


def seal(path: Path, stamp: Stamp) -> None:
    """Put a check value in the fraction of the file's modification time, which any later write will replace."""
    with suppress(OSError):
        stat = path.stat()
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns - (stat.st_mtime_ns - _seal_ns(stamp)) % _SECOND_NS))


def is_sealed(path: Path, stamp: Stamp) -> bool:
    """A quick sign that a file is untouched. It may spare reading one, but never decides that one is replaced."""
    return path.stat().st_mtime_ns % _SECOND_NS in (_seal_ns(stamp), _seal_ns(stamp) // _COARSE_NS * _COARSE_NS)


def with_later_annotations(from_raw: xmp.Properties, earlier_output: Path) -> xmp.Properties:
    """If the file that is being replaced has been rated or keyworded since it was made, that carries over."""
    with open_blob(earlier_output) as blob:
        own = embedded_annotations(read_layout(blob))
    stamp = read_stamp(earlier_output)
    if stamp and stamp.annotations == annotations_digest(own):
        return from_raw
    return from_raw | own | {name: list(dict.fromkeys(own.get(name, []) + from_raw.get(name, []))) for name in LISTS}
