"""The content of each of a photo's files."""

from pathlib import Path
from typing import BinaryIO

from nightcc_cli.api import Correction
from nightcc_cli.batch.job import PHOTO
from nightcc_cli.batch.library import State, Target
from nightcc_cli.batch.stamps import Stamp, annotations_digest, with_later_annotations
from nightcc_cli.containers import xmp
from nightcc_cli.errors import NightccError
from nightcc_cli.export.dng import write_dng
from nightcc_cli.export.header import Header
from nightcc_cli.export.icc import icc_profile
from nightcc_cli.export.jpeg import write_jpeg
from nightcc_cli.export.png import write_png
from nightcc_cli.export.tiff import write_map, write_tiff
from nightcc_cli.raw.annotations import sidecar_annotations
from nightcc_cli.settings import Output

_DNG_PREVIEW_SIDE = 1024


def _write_photo(file: BinaryIO, correction: Correction, header: Header, output: Output) -> None:
    frame, look = correction.frame, correction.look
    header.metadata = None if output.strip_metadata else frame.metadata
    if output.format == "dng":
        return write_dng(
            file, correction.baked(), frame, header, output.compress, correction.thumbnail(_DNG_PREVIEW_SIDE)
        )
    header.icc_profile = icc_profile(look.color_space, look.linear)
    header.is_srgb = look.color_space == "srgb" and not look.linear
    match output.format:
        case "tiff":
            write_tiff(file, correction.picture(), header, output.compress)
        case "jpeg":
            write_jpeg(file, correction.picture(keep_alpha=False), header, output.quality)
        case "png":
            write_png(file, correction.picture(), header)


def write_output(
    file: BinaryIO, kind: str, correction: Correction, stamp: Stamp, source: Path, target: Target, output: Output
) -> list[str]:
    """Completes `stamp` on the way. Returns what the user should be told."""
    notes, annotations = list[str](), xmp.Properties()
    is_annotated = kind == PHOTO and not output.strip_metadata
    if is_annotated:
        annotations |= correction.frame.metadata.annotations
        try:
            annotations |= sidecar_annotations(source)
        except NightccError as error:
            notes.append(str(error))
    stamp.annotations = annotations_digest(annotations)
    if is_annotated and target.state is not State.MISSING:
        annotations = with_later_annotations(annotations, target.path)

    def packet(pixels: str) -> bytes:
        stamp.pixels = pixels
        return xmp.serialise(annotations | stamp.properties())

    if kind == PHOTO:
        _write_photo(file, correction, Header(packet), output)
    elif kind == "illuminant":
        write_map(file, correction.light, Header(packet), f"Illuminant of unit length in {correction.frame.space_name}")
    else:
        write_map(file, correction.uncertainty, Header(packet), "Uncertainty of the illuminant in degrees")
    return notes
