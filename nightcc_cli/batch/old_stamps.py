"""Recognising the outputs of 0.2.0 and before.

They end in one hash of the raw's whole content, the model and the settings, so it proves a source only where all of
those can be guessed.
"""

import re
import struct
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import xxhash
from PIL.ExifTags import Base

from nightcc_cli.batch.job import RunSettings, Summary
from nightcc_cli.containers.blob import open_blob
from nightcc_cli.containers.layout import digest_of
from nightcc_cli.raw.frame import Metadata
from nightcc_cli.raw.metadata import read_exif
from nightcc_cli.settings import CLASSICAL_METHODS, UNCERTAINTIES, Look, Output

OLD_RECIPE = {"version": "0.2.0"}
_PATTERN = re.compile(rb"nightcc:([0-9a-f]{32}):([0-9a-f]{32})(?:.{4}\0{4}IEND.{4})?\Z", re.DOTALL)
_TAIL_BYTES = 128
_SHIPPED_MODELS = ("6c84e8a5c7a81721aae8c4ccee4b4852", "f3c42b0af5f6d5189d6596d39377d647")  # 0.1.0's and 0.2.0's
_LOOK_FIELDS = ("strength", "warmth", "global_light", "exposure", "color_space", "linear", "bits", "max_size")
_OUTPUT_FIELDS = ("format", "quality", "compress", "strip_metadata")
_SHOT_TAGS = (Base.SubsecTimeOriginal, Base.ExposureTime, Base.FNumber, Base.ISOSpeedRatings, Base.FocalLength)


@dataclass
class OldStamp:
    key: str
    summary: Summary


def read_old_stamp(path: Path) -> OldStamp | None:
    with suppress(OSError):
        if path.is_file():
            with open_blob(path) as blob:
                match = _PATTERN.search(blob[-_TAIL_BYTES:])
            return match and OldStamp(match[1].decode(), struct.unpack(">4f", bytes.fromhex(match[2].decode())))
    return None


def _hash(text: str) -> str:
    return xxhash.xxh3_128_hexdigest(text.encode())


def _listed(values: object, names: tuple[str, ...]) -> str:
    return ", ".join(f"{name}={getattr(values, name)!r}" for name in names)


def likely_keys(source: Path, settings: RunSettings) -> set[str]:
    """Those of this raw's maps, and of its photos at this run's settings or the defaults."""
    with open_blob(source) as blob:
        content = digest_of(blob, [(0, len(blob))])
    estimators = [(model, "model") for model in (*_SHIPPED_MODELS, settings.model_digest)]
    estimators += [("", method) for method in CLASSICAL_METHODS]
    maps = {_hash(repr((content, *estimator, kind, None))) for estimator, kind in product(estimators, UNCERTAINTIES)}
    looks = [_listed(look, _LOOK_FIELDS) for look in (settings.look, Look(), Look(bits=8))]
    outputs = [_listed(output, _OUTPUT_FIELDS) for output in (settings.output, Output(settings.output.format))]
    return maps | {
        _hash(f"({key!r}, Look({look}), Output({output}, maps=True))")
        for key, look, output in product(maps, looks, outputs)
    }


def is_same_shot(photo: Path, raw: Metadata) -> bool:
    """By camera, capture time and exposure. With no capture time, nothing is known."""
    output = read_exif(photo.read_bytes())
    return (
        Base.DateTimeOriginal in raw.exif
        and output.exif.get(Base.DateTimeOriginal) == raw.exif[Base.DateTimeOriginal]
        and output.main.get(Base.Model) == raw.main.get(Base.Model)
        and all(output.exif.get(tag) == raw.exif[tag] for tag in _SHOT_TAGS if tag in raw.exif)
    )
