"""DNG: raw values with the local correction baked in, and the dominant light as the as-shot balance."""

from typing import BinaryIO

import numpy as np
from PIL.ExifTags import Base

from nightcc_cli.colour.spaces import D65_XYZ
from nightcc_cli.containers.tiff import CFA, LINEAR_RAW, Tag
from nightcc_cli.develop.bake import WHITE, Baked, black_level
from nightcc_cli.export.exif import TiffTag
from nightcc_cli.export.header import Header
from nightcc_cli.export.tiff import write_bands
from nightcc_cli.raw.dng import mark_raw, raw_layout
from nightcc_cli.raw.frame import Frame
from nightcc_cli.runtime.arrays import Array

_D65 = 21


def _rationals(code: int, kind: str, values: Array | list[float]) -> TiffTag:
    return code, kind, np.size(values), [n for value in np.ravel(values) for n in (round(value * 10**6), 10**6)], True


def write_dng(file: BinaryIO, baked: Baked, frame: Frame, header: Header) -> None:
    # Editors pick their camera profile by this name, so it is withheld where the values are not the camera's own.
    names = header.metadata.main if header.metadata and frame.space_name == "camera RGB" else {}
    make, model = names.get(Base.Make, b""), names.get(Base.Model, b"nightcc")
    brand = make.split(b" ")[0]
    matrix = frame.camera.xyz_to_camera
    planes = 1 if frame.is_bayer else 3
    tags: list[TiffTag] = [
        (Base.DNGVersion, "B", 4, (1, 4, 0, 0), True),
        (Base.DNGBackwardVersion, "B", 4, (1, 1, 0, 0), True),
        (
            Base.UniqueCameraModel,
            "s",
            0,
            model if model.lower().startswith(brand.lower()) else brand.title() + b" " + model,
            True,
        ),
        (Base.BlackLevel, "H", planes, (black_level(planes == 1),) * planes, True),
        (Base.WhiteLevel, "H", planes, (WHITE,) * planes, True),
        (Base.CalibrationIlluminant1, "H", 1, _D65, True),
        _rationals(Base.ColorMatrix1, "2i", matrix / (matrix @ D65_XYZ).max()),
        _rationals(Base.AsShotNeutral, "2I", baked.neutral_rgb),
        _rationals(Base.BaselineExposure, "2i", [baked.baseline_ev]),
        _rationals(Base.DefaultScale, "2I", [max(frame.pixel_aspect, 1), max(1 / frame.pixel_aspect, 1)]),
    ]
    if frame.is_bayer:
        tags += [
            (Base.CFARepeatPatternDim, "H", 2, (2, 2), True),
            (Tag.CFA_PATTERN, "B", 4, np.asarray(frame.pattern).ravel().tolist(), True),
        ]
    write_bands(file, baked.picture, header, tags=tags, **raw_layout(baked.picture.shape))
    mark_raw(file, CFA if planes == 1 else LINEAR_RAW)
