"""Turn the public data into the folders that the recipe trains on: prepare.py DATA OUT

DATA is laid out as README.md says.
"""

import sys
from pathlib import Path
from types import ModuleType

import imagecodecs
import joblib
import numpy as np
import packed
import published
from places import NAMES, Place, cut_views

from nightcc_cli.colour.spaces import Camera
from nightcc_cli.data.scenes.shoot import write_raw


def write_photos(source: ModuleType, data: Path, out: Path) -> None:
    cameras, rows = {name: Camera(matrix) for name, matrix in source.matrices(data).items()}, ["file,r,g,b"]
    for name, camera, camera_rgb, light in source.photos(data):
        write_raw(out / f"{name}.dng", camera_rgb, cameras[camera], mosaic=False)
        rows.append(",".join([f"{name}.dng", *map(str, light)]))
    (out / "labels.csv").write_text("\n".join(rows))


def write_materials(source: ModuleType, data: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for name, srgb in source.materials(data):
        (out / f"{name}.png").write_bytes(imagecodecs.png_encode(np.ascontiguousarray(srgb)))


def write_spectra(source: ModuleType, data: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    measured = source.spectra(data)
    tables = {"cameras": np.vstack(measured.sensors), "lamps": measured.lamps, "reflectances": measured.reflectances}
    tables["lights"] = source.street_lights(data) @ np.linalg.inv(source.matrices(data)["Nikon D750"]).T
    for name, rows in tables.items():
        np.savetxt(out / f"{name}.csv", rows, "%.5g", ",", header=name)


def write_views(source: ModuleType, data: Path, out: Path) -> None:
    from sky_masks import sky_masks

    places = [Place(name, *source.panorama(data, name), group) for group in NAMES for name in NAMES[group].split()]
    skies = sky_masks(
        {place.name: place.linear_srgb for place in places if not place.indoors},
        [place.linear_srgb for place in places if place.indoors],
    )
    cameras = list(map(Camera, source.matrices(data).values()))
    joblib.Parallel(-1)(joblib.delayed(cut_views)(place, skies.get(place.name), cameras, out) for place in places)


if __name__ == "__main__":
    data, out = map(Path, sys.argv[1:])
    source = packed if (data / "daytime/index.csv").exists() else published
    write_spectra(source, data, out / "spectra")
    write_materials(source, data, out / "materials")
    write_photos(source, data, out / "daytime")
    write_views(source, data, out / "panoramas")
