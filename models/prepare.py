"""Turn the public data into the folders that the recipe trains on: prepare.py DATA OUT

DATA holds `panoramas/` (equirectangular, linear sRGB, JPEG XL, with `ground_light.csv`), `spectra/` and
`xyz_to_camera.json`.
"""

import csv
import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import imagecodecs
import joblib
import numpy as np
from scipy.ndimage import map_coordinates
from sky_masks import sky_masks

from nightcc_cli.colour.spaces import SRGB_TO_XYZ, Camera
from nightcc_cli.data.scenes.sensor import expose
from nightcc_cli.data.scenes.shoot import write_raw
from nightcc_cli.runtime.arrays import Array, resize, transform

SIDE = 96
# Views of each place, by its group. Night photos are mostly of streets and rooms.
VIEWS = {
    "day_nature": 54,
    "day_urban": 108,
    "indoor_daylight": 96,
    "indoor_artificial_or_mixed": 132,
    "night_natural": 96,
}
# A clipped sun takes most of its light with it, while clipped lamps still show their colour.
CLIPPED, MAX_CLIPPED_SHARE = 150, {"indoor_daylight": 0.03, "indoor_artificial_or_mixed": 0.56}
OPEN_SKY = 0.27  # of a panorama; under a canopy the masks miss too much
NEAR_GROUND, ANY_GROUND = np.radians(-36), np.radians(-10)


@dataclass
class Place:
    name: str
    linear_srgb: Array
    ground_light_srgb: Array
    group: str

    @property
    def indoors(self) -> bool:
        return self.group.startswith("indoor")


def elevations(rows: int) -> Array:
    return (0.5 - (np.arange(rows) + 0.5) / rows) * np.pi


def own_ground_light(linear_srgb: Array, group: str) -> Array | None:
    """What a grey card at the tripod would show, unless clipped lamps give too much of it."""
    elevation = elevations(len(linear_srgb))[:, None, None]
    falling = linear_srgb * np.sin(elevation).clip(0) * np.cos(elevation)
    is_whole = falling[linear_srgb.max(2) > CLIPPED].sum() < MAX_CLIPPED_SHARE[group] * falling.sum()
    return falling.sum((0, 1)) if is_whole else None


def read_places(folder: Path) -> list[Place]:
    """Those whose light is known. A test panorama is never opened."""
    with open(folder / "ground_light.csv") as file:
        rows = {row["file"]: row for row in csv.DictReader(file)}
    places = []
    for path in sorted(folder.glob("*/*.jxl")):
        row, group = rows.get(path.relative_to(folder).as_posix()), path.parent.name
        if row["use"] == "train" if row else group in MAX_CLIPPED_SHARE:
            linear_srgb = imagecodecs.jpegxl_decode(path.read_bytes()).astype(np.float32)
            light = np.array([row[c] for c in "rgb"], float) if row else own_ground_light(linear_srgb, group)
            places += [] if light is None else [Place(path.stem, linear_srgb, light, group)]
    return places


def ground_mask(linear_srgb: Array) -> Array:
    """Where the tripod's light can be trusted: low down, and neither in a shadow nor in a brighter pool."""
    elevation, level = elevations(len(linear_srgb))[:, None], np.log2(linear_srgb[..., 1].clip(1e-6))
    return (elevation < ANY_GROUND) & (abs(level - np.median(level[elevation[:, 0] < NEAR_GROUND])) < 1.3)


def random_view(planes: Array, rng: np.random.Generator) -> Array:
    """A 3:2 perspective view, squashed square as the network sees it."""
    half_width, pitch = rng.uniform(0.5, 1.2), rng.uniform(-0.5, 0.12)
    x, y = np.meshgrid(np.linspace(-1, 1, 2 * SIDE) * half_width, np.linspace(1, -1, 2 * SIDE) * half_width / 1.5)
    y, z = y * np.cos(pitch) + np.sin(pitch), np.cos(pitch) - y * np.sin(pitch)
    rows = (0.5 - np.arctan2(y, np.hypot(x, z)) / np.pi) * planes.shape[1]
    columns = (np.arctan2(x, z) / (2 * np.pi) + rng.random()) * planes.shape[2]
    view = [map_coordinates(plane, [rows, columns], order=1, mode="grid-wrap") for plane in planes]
    return resize(np.stack(view, -1), (SIDE, SIDE))


def write_png(path: Path, values: Array) -> None:
    path.write_bytes(imagecodecs.png_encode(np.round(values.clip(0, 1) * 65535).astype(np.uint16)))


def cut_views(place: Place, sky: Array | None, cameras: list[Camera], street_lights_xyz: Array, out: Path) -> None:
    """Half of the views keep their light and sky. The rest are scaled to a light measured on a real street."""
    rng = np.random.default_rng(list(place.name.encode()))
    masks = [ground_mask(place.linear_srgb), np.zeros(place.linear_srgb.shape[:2]) if sky is None else sky]
    planes = np.stack([*np.moveaxis(place.linear_srgb, 2, 0), *masks]).astype(np.float32)
    is_open = masks[1].mean() > OPEN_SKY
    for number in range(VIEWS[place.group]):
        view, camera = random_view(planes, rng), cameras[rng.integers(len(cameras))]
        path, srgb_to_camera = out / f"{place.name}_{number:03}.dng", camera.xyz_to_camera @ SRGB_TO_XYZ
        own_light = srgb_to_camera @ place.ground_light_srgb
        light = camera.xyz_to_camera @ rng.choice(street_lights_xyz) if number % 2 else own_light
        camera_rgb = expose(transform(view[..., :3], srgb_to_camera) * (light / own_light), 0.2)
        write_raw(path, camera_rgb, camera, mosaic=False)
        # Walls get nearly the ground's light, so some views label them too.
        known = view[..., 3] > 0.5
        known = view[..., 4] < 0.3 if number % 3 == 0 or known.mean() < 0.05 else known
        write_png(path.with_suffix(".truth.png"), light / light.max() * known[..., None])
        if place.indoors or (is_open and light is own_light):
            write_png(path.with_suffix(".sky.png"), view[..., 4])


def main(data: Path, out: Path) -> None:
    matrices = json.loads((data / "xyz_to_camera.json").read_text())
    lights_d750 = np.loadtxt(data / "spectra" / "night_lights_nikon_d750.csv", delimiter=",", skiprows=1)
    street_lights_xyz = lights_d750 @ np.linalg.inv(matrices["Nikon D750"]).T
    (out / "spectra").mkdir(parents=True, exist_ok=True)
    np.savetxt(out / "spectra" / "lights.csv", street_lights_xyz, "%.5f", ",", header="x,y,z", comments="")
    for name in ("cameras.csv", "lamps.csv", "reflectances.csv"):
        shutil.copyfile(data / "spectra" / name, out / "spectra" / name)

    places, cameras = read_places(data / "panoramas"), [Camera(np.array(matrix)) for matrix in matrices.values()]
    skies = sky_masks(
        {place.name: place.linear_srgb for place in places if not place.indoors},
        [place.linear_srgb for place in places if place.indoors],
    )
    joblib.Parallel(-1)(
        joblib.delayed(cut_views)(place, skies.get(place.name), cameras, street_lights_xyz, out / "panoramas")
        for place in places
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
