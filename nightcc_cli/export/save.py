"""Saving one result from Python."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from nightcc_cli.containers import xmp
from nightcc_cli.develop.correction import Correction
from nightcc_cli.errors import NightccError
from nightcc_cli.export.header import Header
from nightcc_cli.export.photo import write_illuminant, write_photo, write_uncertainty
from nightcc_cli.raw.annotations import sidecar_annotations
from nightcc_cli.runtime.files import atomic, refuse_to_replace
from nightcc_cli.settings import SUFFIXES, Output

_FORMATS = {suffix: name for name, suffix in SUFFIXES.items()} | {".tiff": "tiff", ".jpeg": "jpeg"}
_MAX_BITS = {"jpeg": 8, "png": 16}


def save(
    correction: Correction,
    path: str | os.PathLike[str],
    *,
    quality: int = Output.quality,
    compress: bool = False,
    strip_metadata: bool = False,
    maps: bool = False,
    overwrite: bool = False,
) -> None:
    """In the format that the suffix names. With `maps`, X.illuminant.tif and X.uncertainty.tif go beside it."""
    path, source = Path(path), correction.source
    if not (kind := _FORMATS.get(path.suffix.lower())):
        raise NightccError(f"{path} must end in one of {', '.join(_FORMATS)}")
    output = Output(kind, quality, compress, strip_metadata)
    writers = {".illuminant.tif": write_illuminant, ".uncertainty.tif": write_uncertainty} if maps else {}
    paths = [path, *map(path.with_suffix, writers)]
    with suppress(OSError):
        if source and path.samefile(source):
            raise NightccError(f"{path} is the photo's own source, which is never replaced")
    refuse_to_replace([] if overwrite else paths)
    annotations = correction.frame.metadata.annotations | (sidecar_annotations(source) if source else {})
    header = Header((lambda _: xmp.serialise(annotations)) if annotations and not strip_metadata else None)
    look = replace(correction.look, bits=min(correction.look.bits, _MAX_BITS.get(kind, correction.look.bits)))
    try:
        with atomic(path, overwrite) as file:
            write_photo(file, correction if look == correction.look else replace(correction, look=look), header, output)
        for map_path, write in zip(paths[1:], writers.values(), strict=True):
            with atomic(map_path, overwrite) as file:
                write(file, correction, Header())
    except OSError as error:
        raise NightccError(f"{path} cannot be written: {error.strerror}") from error
