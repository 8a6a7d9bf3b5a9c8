"""The content of each of a photo's files."""

from pathlib import Path
from typing import BinaryIO

from nightcc_cli.api import Correction
from nightcc_cli.batch.job import PHOTO
from nightcc_cli.batch.library import State, Target
from nightcc_cli.batch.stamps import Stamp, annotations_digest, with_later_annotations
from nightcc_cli.containers import xmp
from nightcc_cli.errors import NightccError
from nightcc_cli.export.header import Header
from nightcc_cli.export.map_views import write_light_view, write_uncertainty_view
from nightcc_cli.export.photo import write_illuminant, write_photo, write_uncertainty
from nightcc_cli.raw.annotations import sidecar_annotations
from nightcc_cli.settings import Output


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

    match kind:
        case "illuminant":
            write_illuminant(file, correction, Header(packet))
        case "uncertainty":
            write_uncertainty(file, correction, Header(packet))
        case "illuminant_view":
            write_light_view(file, correction.light, correction.frame.camera, Header(packet))
        case "uncertainty_view":
            write_uncertainty_view(file, correction.uncertainty, Header(packet))
        case _:
            write_photo(file, correction, Header(packet), output)
    return notes
