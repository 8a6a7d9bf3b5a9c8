"""A corrected photo in any format."""

from dataclasses import replace
from typing import BinaryIO

from nightcc_cli.develop.correction import Correction
from nightcc_cli.export.dng import write_dng
from nightcc_cli.export.header import Header
from nightcc_cli.export.icc import icc_profile
from nightcc_cli.export.jpeg import write_jpeg
from nightcc_cli.export.png import write_png
from nightcc_cli.export.tiff import write_map, write_tiff
from nightcc_cli.settings import Output

_DNG_PREVIEW_SIDE = 1024


def write_photo(file: BinaryIO, correction: Correction, header: Header, output: Output) -> None:
    frame, look = correction.frame, correction.look
    header.metadata = None if output.strip_metadata else frame.metadata
    if output.format == "dng":
        sketch = correction.sketch(_DNG_PREVIEW_SIDE)
        sketch.look = replace(sketch.look, bits=8, color_space="srgb", linear=False, max_size=None)
        return write_dng(file, correction.baked(), frame, header, output.compress, sketch.photo)
    header.icc_profile = icc_profile(look.color_space, look.linear)
    header.is_srgb = look.color_space == "srgb" and not look.linear
    match output.format:
        case "tiff":
            write_tiff(file, correction.picture(), header, output.compress)
        case "jpeg":
            write_jpeg(file, correction.picture(keep_alpha=False), header, output.quality)
        case "png":
            write_png(file, correction.picture(), header)


def write_illuminant(file: BinaryIO, correction: Correction, header: Header) -> None:
    write_map(file, correction.light, header, f"Illuminant of unit length in {correction.frame.space_name}")


def write_uncertainty(file: BinaryIO, correction: Correction, header: Header) -> None:
    write_map(file, correction.uncertainty, header, "Uncertainty of the illuminant in degrees")
