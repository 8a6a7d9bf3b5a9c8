"""The light and its uncertainty as pictures, each above its scale."""

from typing import BinaryIO

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from nightcc_cli.colour import spectra
from nightcc_cli.colour.false_colour import MAX_DEGREES, degrees_as_srgb, light_as_srgb
from nightcc_cli.colour.spaces import REFERENCE, XYZ_TO_REFERENCE, Camera
from nightcc_cli.develop.rows import Picture
from nightcc_cli.export.header import Header
from nightcc_cli.export.icc import icc_profile
from nightcc_cli.export.png import write_png
from nightcc_cli.runtime.arrays import Array, resize

_LONG_SIDE, _MIN_WIDTH, _MARGIN = 512, 320, 24
_SCALE_HEIGHT, _BAR_TOP, _BAR_HEIGHT, _TEXT_SIZE = 62, 24, 14, 13
_BACKGROUND, _INK = (24, 24, 24), (230, 230, 230)
_KELVINS = (1800, 2300, 3000, 4000, 6500, 15000)


def _enlarged(values: Array) -> Array:
    scale = _LONG_SIDE / max(values.shape[:2])
    return resize(values, tuple(max(1, round(side * scale)) for side in values.shape[:2]))


def _write(file: BinaryIO, header: Header, srgb: Array, bar_srgb: Array, title: str, marks: list[str]) -> None:
    """`bar_srgb` is N x 3, and `marks` are spread evenly along it."""
    height, width = len(srgb), max(srgb.shape[1], _MIN_WIDTH)
    sheet, length = Image.new("RGB", (width, height + _SCALE_HEIGHT), _BACKGROUND), width - 2 * _MARGIN
    sheet.paste(Image.fromarray(srgb), ((width - srgb.shape[1]) // 2, 0))
    sheet.paste(Image.fromarray(bar_srgb[None]).resize((length, _BAR_HEIGHT)), (_MARGIN, height + _BAR_TOP))
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(_TEXT_SIZE)
    draw.text((width / 2, height + _BAR_TOP / 2), title, _INK, font, "mm")
    for x, mark in zip(np.linspace(_MARGIN, _MARGIN + length, len(marks)), marks, strict=True):
        draw.text((x, height + _BAR_TOP + _BAR_HEIGHT + 3), mark, _INK, font, "ma")
    pixels, header.icc_profile = np.asarray(sheet), icc_profile("srgb", False)
    write_png(file, Picture(pixels.shape, pixels.dtype, iter([pixels])), header)


def write_light_view(file: BinaryIO, light_rgb: Array, camera: Camera, header: Header) -> None:
    kelvins = 1 / np.interp(np.linspace(0, 1, 64), np.linspace(0, 1, len(_KELVINS)), 1 / np.array(_KELVINS))
    lamps_rgb = np.stack([XYZ_TO_REFERENCE @ spectra.OBSERVER_XYZ @ spectra.planckian(each) for each in kelvins])
    srgb, title = light_as_srgb(_enlarged(light_rgb), camera), "The light, beside black bodies in kelvin"
    _write(file, header, srgb, light_as_srgb(lamps_rgb, REFERENCE), title, list(map(str, _KELVINS)))


def write_uncertainty_view(file: BinaryIO, degrees: Array, header: Header) -> None:
    bar_srgb = degrees_as_srgb(np.linspace(0, MAX_DEGREES, 64))
    marks = [*map(str, range(0, MAX_DEGREES, 2)), f"{MAX_DEGREES}+"]
    _write(file, header, degrees_as_srgb(_enlarged(degrees)), bar_srgb, "Uncertainty in degrees", marks)
