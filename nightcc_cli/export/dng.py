"""DNG: raw values with the local correction baked in, and the dominant light as the as-shot balance."""

import io
from collections.abc import Iterator
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import tifffile
from PIL.ExifTags import Base

from nightcc_cli.colour.spaces import D65_XYZ
from nightcc_cli.containers.tiff import CFA, LINEAR_RAW, Tag
from nightcc_cli.develop.bake import Baked, black_level
from nightcc_cli.develop.rows import BAND_ROWS
from nightcc_cli.export.exif import TiffTag, append_directory, placeholder
from nightcc_cli.export.header import Header
from nightcc_cli.export.tiff import write_bands
from nightcc_cli.raw.frame import Frame
from nightcc_cli.runtime.arrays import Array

_D65, _LOSSLESS_JPEG, _YCBCR, _PREVIEW = 21, 7, 6, 1
_TILE_STEP = 16


def _rationals(code: int, kind: str, values: Array | list[float]) -> TiffTag:
    return code, kind, np.size(values), [n for value in np.ravel(values) for n in (round(value * 10**6), 10**6)], True


def _matrix_tags(frame: Frame) -> list[TiffTag]:
    tags: list[TiffTag] = []
    for index, (source, matrix) in enumerate(frame.calibrations or [(_D65, frame.camera.xyz_to_camera)]):
        tags.append((Base.CalibrationIlluminant1 + index, "H", 1, min(max(source, 0), 65535), True))
        tags.append(_rationals(Base.ColorMatrix1 + index, "2i", matrix / (matrix @ D65_XYZ).max()))
    return tags


def _tile_width(width: int) -> int:
    """For two tiles across, since LibRaw misreads one that is wider than the image."""
    return -(-width // (2 * _TILE_STEP)) * _TILE_STEP


def _lossless_jpegs(band: Array) -> Iterator[bytes]:
    """A mosaic goes as two components, so that each site is predicted from its own colour."""
    padding = [(0, BAND_ROWS - len(band)), (0, 2 * _tile_width(band.shape[1]) - band.shape[1]), (0, 0)]
    components, space = (2, "UNKNOWN") if band.ndim == 2 else (3, "RGB")
    for tile in np.hsplit(np.pad(band, padding[: band.ndim]), 2):
        pixels = np.ascontiguousarray(tile).reshape(BAND_ROWS, -1, components)
        yield bytes(
            imagecodecs.jpeg8_encode(
                pixels, lossless=True, predictor=1, bitspersample=16, colorspace=space, outcolorspace=space
            )
        )


def _append_preview(file: BinaryIO, srgb: Array) -> None:
    jpeg = bytes(imagecodecs.jpeg8_encode(srgb, 85, subsampling="420"))
    tags = {
        Base.NewSubfileType: _PREVIEW,
        Base.ImageWidth: srgb.shape[1],
        Base.ImageLength: len(srgb),
        Base.BitsPerSample: (8, 8, 8),
        Base.Compression: _LOSSLESS_JPEG,  # the same code serves for lossy JPEG in a preview
        Base.PhotometricInterpretation: _YCBCR,
        Base.StripOffsets: 0,  # Pillow counts it from the directory's end
        Base.SamplesPerPixel: 3,
        Base.RowsPerStrip: len(srgb),
        Base.StripByteCounts: len(jpeg),
        Base.PlanarConfiguration: 1,
        Base.YCbCrSubSampling: (2, 2),
    }
    append_directory(file, Tag.SUB_IFDS, dict(tags.items()))
    file.seek(0, io.SEEK_END)
    file.write(jpeg)


def write_dng(
    file: BinaryIO, baked: Baked, frame: Frame, header: Header, compress: bool = False, preview: Array | None = None
) -> None:
    """`preview` is the developed photo, small, in 8-bit sRGB."""
    # Editors pick their camera profile by this name, so it is withheld where the values are not the camera's own.
    names = header.metadata.main if header.metadata and frame.space_name == "camera RGB" else {}
    make, model = names.get(Base.Make, b""), names.get(Base.Model, b"nightcc")
    brand = make.split(b" ")[0]
    name = model if model.lower().startswith(brand.lower()) else brand.title() + b" " + model
    shape = baked.picture.shape
    compress &= shape[1] > 2 * _TILE_STEP
    planes = 1 if len(shape) == 2 else 3
    tags: list[TiffTag] = [
        (Base.DNGVersion, "B", 4, (1, 4, 0, 0), True),
        (Base.DNGBackwardVersion, "B", 4, (1, 1, 0, 0), True),
        (Base.UniqueCameraModel, "s", 0, (names and frame.unique_model) or name, True),
        (Base.BlackLevel, "H", planes, (black_level(planes == 1),) * planes, True),
        (Base.WhiteLevel, "H", planes, (baked.white_level,) * planes, True),
        *_matrix_tags(frame),
        _rationals(Base.AsShotNeutral, "2I", baked.neutral_rgb),
        _rationals(Base.BaselineExposure, "2i", [baked.baseline_ev]),
        _rationals(Base.DefaultScale, "2I", [max(frame.pixel_aspect, 1), max(1 / frame.pixel_aspect, 1)]),
    ]
    if planes == 1:
        tags += [
            (Base.CFARepeatPatternDim, "H", 2, (2, 2), True),
            (Tag.CFA_PATTERN, "B", 4, np.asarray(frame.pattern).ravel().tolist(), True),
        ]
    options: dict[str, Any] = {"subfiletype": 0, "photometric": "minisblack" if planes == 1 else "rgb"}
    options |= {"planarconfig": "contig"} if planes == 3 else {}
    options |= {"tile": (BAND_ROWS, _tile_width(shape[1]))} if compress else {}
    tags += [] if preview is None else [placeholder(Tag.SUB_IFDS)]
    write_bands(file, baked.picture, header, _lossless_jpegs if compress else None, tags, **options)
    file.seek(0)
    with tifffile.TiffFile(file) as written:  # set afterwards, as tifffile's releases disagree on how to write these
        written.pages.first.tags[Tag.PHOTOMETRIC].overwrite(CFA if planes == 1 else LINEAR_RAW)
        if compress:
            written.pages.first.tags[Base.Compression].overwrite(_LOSSLESS_JPEG)
    if preview is not None:
        _append_preview(file, preview)
