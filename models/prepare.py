"""Turn the public data into the folders that the recipe trains on: prepare.py DATA OUT

DATA holds `panoramas/` (equirectangular, linear sRGB, JPEG XL), `spectra/` and `xyz_to_camera.json`.
"""

import csv
import json
import shutil
import sys
from pathlib import Path

import imagecodecs
import numpy as np
from scipy.ndimage import map_coordinates

from nightcc_cli.arrays import Array, resize, transform
from nightcc_cli.colour.spaces import REFERENCE, SRGB_TO_XYZ
from nightcc_cli.scenes.sensor import expose
from nightcc_cli.scenes.shoot import write_raw

DAYLIGHT = ("day_nature", "day_urban", "indoor_daylight")
NIGHT = ("night_lamps", "night_natural", "indoor_artificial_or_mixed")


def random_view(panorama: Array, rng: np.random.Generator, side: int = 96) -> Array:
    """A 3:2 perspective view, squashed square as the network sees it."""
    half_width, pitch = rng.uniform(0.45, 1), rng.normal(-0.03, 0.15)
    x, y = np.meshgrid(np.linspace(-1, 1, 2 * side) * half_width, np.linspace(1, -1, 2 * side) * half_width / 1.5)
    y, z = y * np.cos(pitch) + np.sin(pitch), np.cos(pitch) - y * np.sin(pitch)
    rows = (0.5 - np.arctan2(y, np.hypot(x, z)) / np.pi) * panorama.shape[0]
    columns = (np.arctan2(x, z) / (2 * np.pi) + rng.random()) * panorama.shape[1]
    planes = [map_coordinates(panorama[..., c], [rows, columns], order=1, mode="grid-wrap") for c in range(3)]
    return resize(np.stack(planes, -1), (side, side))


def cut_views(data: Path, groups: tuple[str, ...], count: int, out: Path) -> list[str]:
    rng, names = np.random.default_rng(0), []
    for path in sorted(path for group in groups for path in (data / "panoramas" / group).glob("*.jxl")):
        panorama = transform(imagecodecs.jpegxl_decode(path.read_bytes()), REFERENCE.xyz_to_camera @ SRGB_TO_XYZ)
        for number in range(count):
            names.append(f"{path.stem}_{number:02}.dng")
            write_raw(out / names[-1], expose(random_view(panorama, rng), 0.2), REFERENCE, mosaic=False)
    return names


def main(data: Path, out: Path) -> None:
    # Their photographers balanced the daylight panoramas, so daylight is a fair label.
    names = cut_views(data, DAYLIGHT, 12, out / "day-panoramas")
    with open(out / "day-panoramas" / "labels.csv", "w", newline="") as file:
        csv.writer(file).writerows([("file", "r", "g", "b"), *((name, *REFERENCE.daylight_rgb) for name in names)])
    cut_views(data, NIGHT, 16, out / "night-panoramas")

    (out / "spectra").mkdir(exist_ok=True)
    for name in ("cameras.csv", "lamps.csv", "reflectances.csv"):
        shutil.copyfile(data / "spectra" / name, out / "spectra" / name)
    xyz_to_d750 = json.loads((data / "xyz_to_camera.json").read_text())["Nikon D750"]
    lights_d750 = np.loadtxt(data / "spectra" / "night_lights_nikon_d750.csv", delimiter=",", skiprows=1)
    np.savetxt(
        out / "spectra" / "lights.csv",
        lights_d750 @ np.linalg.inv(xyz_to_d750).T,
        "%.5f",
        ",",
        header="x,y,z",
        comments="",
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
