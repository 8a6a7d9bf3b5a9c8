"""Saving generated pictures as raw files."""

from pathlib import Path

import numpy as np

from nightcc_cli.colour.spaces import Camera
from nightcc_cli.develop.bake import WHITE, Baked, black_level
from nightcc_cli.develop.rows import Picture
from nightcc_cli.export.dng import write_dng
from nightcc_cli.export.header import Header
from nightcc_cli.raw.frame import Frame
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.files import atomic

_RGGB = np.array([[0, 1], [1, 2]])


def write_raw(path: Path, camera_rgb: Array, camera: Camera, mosaic: bool = True) -> None:
    """A DNG of H x W x 3 values with white at 1, whose as-shot balance is daylight."""
    if mosaic:
        rows, columns = np.indices(camera_rgb.shape[:2])
        camera_rgb = camera_rgb[rows, columns, _RGGB[rows % 2, columns % 2]]
    black = black_level(mosaic)
    data = np.clip(camera_rgb * (WHITE - black) + black + 0.5, 0, WHITE).astype(np.uint16, order="C")
    frame = Frame(data, np.array(black), np.array(WHITE - black), camera, _RGGB if mosaic else None)
    with atomic(path, overwrite=True) as file:
        write_dng(file, Baked(Picture(data.shape, data.dtype, iter([data])), camera.daylight_rgb, 0), frame, Header())
