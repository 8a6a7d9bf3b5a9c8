"""Writing one photo's files, and deciding which of them need writing."""

import os
from pathlib import Path
from typing import BinaryIO

from nightcc_cli.api import Correction
from nightcc_cli.batch.stamps import Stamp, read_stamp
from nightcc_cli.develop.bake import bake
from nightcc_cli.develop.photo import develop
from nightcc_cli.export.dng import write_dng
from nightcc_cli.export.icc import icc_profile
from nightcc_cli.export.jpeg import write_jpeg
from nightcc_cli.export.png import write_png
from nightcc_cli.export.tiff import write_map, write_tiff
from nightcc_cli.files import AlreadyExists, WriteBehind, atomic
from nightcc_cli.settings import Output

_write_behind = WriteBehind()


def is_current(path: Path, key: str) -> bool:
    """False if there is no such file. Any other file in its place is an error."""
    if not os.path.lexists(path):
        return False
    stamp = read_stamp(path)
    if stamp is None:
        raise AlreadyExists(path, "exists, and was changed or not made by nightcc")
    if stamp.key != key:
        raise AlreadyExists(path, "was made from another source, model or settings")
    return True


def _write(file: BinaryIO, kind: str, correction: Correction, output: Output, stamp: bytes) -> None:
    frame, look = correction.frame, correction.look
    parts = frame, correction.preview, correction.maps, look
    metadata, profile = None if output.strip_metadata else frame.metadata, icc_profile(look.color_space, look.linear)
    match output.format if kind == "photo" else kind:
        case "illuminant":
            write_map(file, correction.light, f"Illuminant of unit length in {frame.space_name}")
        case "uncertainty":
            write_map(file, correction.uncertainty, "Uncertainty of the illuminant in degrees")
        case "tiff":
            write_tiff(file, develop(*parts), profile, metadata, output.compress)
        case "jpeg":
            write_jpeg(file, develop(*parts), profile, metadata, output.quality)
        case "dng":
            write_dng(file, bake(*parts), frame, metadata)
        case "png":  # the one format that allows nothing after its end
            return write_png(file, develop(*parts), profile, metadata, stamp)
    file.seek(0, os.SEEK_END)
    file.write(stamp)


def write_output(path: Path, kind: str, correction: Correction, output: Output, stamp: Stamp, overwrite: bool) -> None:
    try:
        with atomic(path, overwrite) as file:
            _write(file, kind, correction, output, bytes(stamp))
        _write_behind.written(path)
    except (AlreadyExists, FileNotFoundError):
        # Another run may have just finished the same file, and swept our draft away.
        if not is_current(path, stamp.key):
            raise
