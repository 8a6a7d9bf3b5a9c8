"""Reading the project's packed copy of the public data. `published.py` has the same functions."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np
from places import ground_light

from nightcc_cli.data.scenes.lamps import Measurements
from nightcc_cli.data.sets.spectra import read_measurements
from nightcc_cli.runtime.arrays import Array

PHOTO_SIDE, PHOTO_GAMMA, MATERIAL_SIDE = 64, 2.2, 128


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def _rgb(row: dict[str, str]) -> Array:
    return np.array([row[channel] for channel in "rgb"], float)


def _tiles(path: Path, side: int) -> Iterator[Array]:
    sheet = imagecodecs.jpegxl_decode(path.read_bytes())
    for strip in np.split(sheet, len(sheet) // side):
        yield from np.split(strip, strip.shape[1] // side, axis=1)


def matrices(data: Path) -> dict[str, Array]:
    return {name: np.array(matrix) for name, matrix in json.loads((data / "xyz_to_camera.json").read_text()).items()}


def photos(data: Path) -> Iterator[tuple[str, str, Array, Array]]:
    tiles = (tile for path in sorted(data.glob("daytime/sheet_*.jxl")) for tile in _tiles(path, PHOTO_SIDE))
    for row, tile in zip(_rows(data / "daytime/index.csv"), tiles, strict=False):
        if row["set"] == "daytime":  # the others are test sets
            yield row["name"], row["camera"], (tile / 255) ** PHOTO_GAMMA, _rgb(row)


def panorama(data: Path, name: str) -> tuple[Array, Array]:
    """These are clipped, so the light comes from a table where that has it."""
    (path,) = data.glob(f"panoramas/*/{name}.jxl")
    linear_srgb = imagecodecs.jpegxl_decode(path.read_bytes()).astype(np.float32)
    lights = {Path(row["file"]).stem: _rgb(row) for row in _rows(data / "panoramas/ground_light.csv")}
    return linear_srgb, lights[name] if name in lights else ground_light(linear_srgb)


def materials(data: Path) -> Iterator[tuple[str, Array]]:
    names = (data / "materials/names.txt").read_text().split()
    return zip(names, _tiles(data / "materials/sheet.jxl", MATERIAL_SIDE), strict=False)


def spectra(data: Path) -> Measurements:
    return read_measurements(data / "spectra")


def street_lights(data: Path) -> Array:
    return np.array(list(map(_rgb, _rows(data / "spectra/night_lights_nikon_d750.csv"))))
