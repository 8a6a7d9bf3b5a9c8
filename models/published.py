"""Reading the public data as its publishers lay it out. README.md says where each part comes from."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from places import ground_light
from scipy.io import loadmat

from nightcc_cli.colour.spectra import NANOMETRES
from nightcc_cli.data.scenes.lamps import Measurements
from nightcc_cli.data.sets.shot import read_image
from nightcc_cli.raw.images import read_stored
from nightcc_cli.runtime.arrays import Array, resize

PHOTO_SHAPE, PANORAMA_SHAPE, MATERIAL_SHAPE = (64, 64), (512, 1024), (128, 128)
# XYZ to camera for daylight, times 10,000, as in LibRaw's table. The IMX135's is fitted to the D810's scenes.
MATRICES = {
    "Canon_5DSR": (6250, -711, -808, -5153, 12794, 2636, -1249, 2198, 5610),
    "Nikon_D810": (9369, -3195, -791, -4488, 12430, 2301, -893, 1796, 6872),
    "Sony_IMX135": (8514, -1994, -762, -3233, 11235, 1827, -510, 2020, 4935),
    "Canon EOS 550D": (6941, -1164, -857, -3825, 11597, 2534, -416, 1540, 6039),
    "Nikon D750": (9020, -2890, -715, -4535, 12436, 2348, -934, 1919, 7086),
}
CUBE_BLACK, CUBE_CORNER = 2048, np.s_[1050:, 2050:]
SODIUM_RED_OVER_BLUE = 2.38  # the `sodium` test set is drawn from the Cube+ photos that are warmer than this
THUMBNAIL_PEAK, MAX_RADIANCE = 0.9, 200  # a pixel at 1 would be taken for clipped
REAL_LAMPS, REFLECTANCES_EVERY = 298, 3  # nearly all of TM-30's later sources are formulae


def _thumbnail(camera_rgb: Array) -> Array:
    small = resize(camera_rgb, PHOTO_SHAPE)
    return small * (THUMBNAIL_PEAK / small.max())


def matrices(_data: Path) -> dict[str, Array]:
    return {name: np.reshape(matrix, (3, 3)) / 1e4 for name, matrix in MATRICES.items()}


def photos(data: Path) -> Iterator[tuple[str, str, Array, Array]]:
    """Each one's name, camera, linear thumbnail and light."""
    for path in sorted(data.glob("intel-tau/*/*/*.tiff")):
        if path.parent.name != "lab_printouts":
            camera = next(name for name in MATRICES if path.parents[1].name.startswith(name))
            yield f"tau_{path.stem}", camera, _thumbnail(read_image(path)), np.loadtxt(path.with_suffix(".wp")).ravel()
    lights = np.loadtxt(data / "cube+/cube+_gt.txt", ndmin=2)
    for path in sorted(data.glob("cube+/**/*.PNG")):
        if (light := lights[int(path.stem) - 1])[0] < SODIUM_RED_OVER_BLUE * light[2]:
            camera_rgb = (read_image(path).astype(np.float32) - CUBE_BLACK).clip(0)
            camera_rgb[CUBE_CORNER] = 0
            yield f"cube_{path.stem}", "Canon EOS 550D", _thumbnail(camera_rgb), light


def panorama(data: Path, name: str) -> tuple[Array, Array]:
    """Its linear sRGB, and the light on its ground."""
    linear_srgb = resize(read_stored((data / f"polyhaven/{name}_1k.exr").read_bytes()).pixels[..., :3], PANORAMA_SHAPE)
    return linear_srgb.clip(max=MAX_RADIANCE), ground_light(linear_srgb)


def materials(data: Path) -> Iterator[tuple[str, Array]]:
    """Each one's name and 8-bit sRGB albedo."""
    for path in sorted(data.glob("ambientcg/**/*_Color.jpg")):
        with Image.open(path) as image:
            yield path.stem, np.asarray(image.convert("RGB").resize(MATERIAL_SHAPE))


def _sampled(table: Array) -> list[Array]:
    """The first row holds the wavelengths."""
    return [np.interp(NANOMETRES, table[0], row) for row in table[1:]]


def spectra(data: Path) -> Measurements:
    sensors = []
    for path in sorted(data.glob("rawtoaces-data/data/camera/*.json")):
        samples = json.loads(path.read_text())["spectral_data"]["data"]["main"]
        sensors.append(np.array(_sampled(np.array([[float(at), *rgb] for at, rgb in samples.items()]).T)))
    lamps = _sampled(np.loadtxt(data / "luxpy/data/spds/IESTM30_15_Sspds.dat", delimiter=",").T)
    reflectances = _sampled(np.load(data / "luxpy/data/rfls/IESTM30_15_R4880.npz")["_IESTM30_R4880"])
    return Measurements(sensors, lamps[:REAL_LAMPS], [], reflectances[::REFLECTANCES_EVERY])


def street_lights(data: Path) -> Array:
    """N x 3, in the Nikon D750's RGB."""
    (lights,) = (value for name, value in loadmat(data / "ncc/gt.mat").items() if not name.startswith("__"))
    return lights
