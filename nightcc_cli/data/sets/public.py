"""The paper's two public data sets, as their authors distribute them."""

from functools import partial
from pathlib import Path

import numpy as np

from nightcc_cli.colour.spaces import REFERENCE, Camera
from nightcc_cli.data.sets.shot import Shot, Truth, one_light, read_image, stat_key
from nightcc_cli.errors import NightccError
from nightcc_cli.raw.frame import Frame, frame_from_linear
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array, resize

# XYZ to camera for daylight, times 10,000, as in LibRaw's table. These sets carry no matrices of their own.
_MATRICES = {
    "canon1dsmkiii": (5859, -211, -930, -8255, 16017, 2353, -1732, 1887, 7448),
    "canon600d": (6461, -907, -882, -4300, 12184, 2378, -819, 1944, 5931),
    "fujifilmxm1": (10413, -3996, -993, -3721, 11640, 2361, -733, 1540, 6011),
    "nikond5200": (8322, -3112, -1047, -6367, 14342, 2179, -988, 1638, 6394),
    "olympusepl6": (8380, -2630, -639, -2887, 10725, 2496, -627, 1427, 5438),
    "panasonicgx1": (6763, -1919, -863, -3868, 11515, 2684, -1216, 2387, 5879),
    "samsungnx2000": (7557, -2522, -739, -4679, 12949, 1894, -840, 1777, 5311),
    "sonya57": (5991, -1456, -455, -4764, 12135, 2980, -707, 1425, 6701),
    "nikon": (9369, -3195, -791, -4488, 12430, 2301, -893, 1796, 6872),  # LSMI's D810
}
_LSMI_WHITES = {"galaxy": 1023, "sony": 4095 - 128}
_DARKEST_RELIABLE = 8


def _camera(name: str) -> Camera:
    matrix = _MATRICES.get(name.lower())
    return Camera(np.reshape(matrix, (3, 3)) / 1e4) if matrix else REFERENCE


def _nus_frame(path: Path, camera: Camera, black: float, white: float, chart: Array) -> Frame:
    camera_rgb = (read_image(path)[..., :3].astype(np.float32) - black) / (white - black)
    top, bottom, left, right = chart.astype(int)
    camera_rgb[max(top - 1, 0) : bottom, max(left - 1, 0) : right] = 0  # MATLAB counts from 1
    return frame_from_linear(camera_rgb, camera)


def find_nus_shots(folder: Path) -> list[Shot]:
    """<Cam>/PNG/*.PNG, with <Cam>_gt.mat in, below or beside <Cam>."""
    from scipy.io import loadmat

    shots = []
    for table in sorted(
        {*folder.rglob("*_gt.mat"), *folder.absolute().parent.glob(f"{folder.absolute().name}_gt.mat")}
    ):
        name = table.name.removesuffix("_gt.mat")
        homes = (table.parent / name, table.parent, table.parent.parent)
        pictures = next(filter(None, (sorted((home / "PNG").glob("[!.]*.[Pp][Nn][Gg]")) for home in homes)), [])
        if not pictures:
            continue
        try:
            facts = loadmat(table, squeeze_me=True)
            lights, charts = facts["groundtruth_illuminants"].reshape(-1, 3), facts["CC_coords"].reshape(-1, 4)
            black, white = float(facts["darkness_level"]), float(facts["saturation_level"])
            stems = [
                Path(str(n).strip()).stem for n in np.ravel(facts.get("all_image_names", [p.name for p in pictures]))
            ]
            rows = dict(zip(stems, zip(lights, charts, strict=True), strict=True))
            for path in pictures:
                light, chart = rows[path.stem]
                frame = partial(_nus_frame, path, _camera(name), black, white, chart)
                shots.append(Shot(path, one_light(light), frame))
        except Exception as error:  # SciPy has many kinds for a bad file
            raise NightccError(
                f"{table} does not hold NUS-8 labels for the {len(pictures)} pictures found ({error!r})"
            ) from error
    return shots


def _lsmi_pixels(path: Path) -> Array:
    """The picture with its charts blacked out. A mask is 0 on a chart and 1 elsewhere."""
    pixels = read_image(path)[..., :3].astype(np.float32)
    mask = path.with_name(f"{path.name.split('_')[0]}_mask.png")
    return pixels * (resize(read_image(mask)[..., :1] > 0, pixels.shape) > 0.99) if mask.exists() else pixels


def _lsmi_frame(path: Path, name: str) -> Frame:
    pixels = _lsmi_pixels(path)
    white = _LSMI_WHITES.get(name, 16383)
    return frame_from_linear(pixels / (white if pixels.max() <= white else 65535), _camera(name))


def _lsmi_truth(path: Path, balanced_path: Path, name: str, _preview: Preview) -> Array:
    """The picture over its white-balanced copy, except where rounding or clipping spoils the ratio."""
    pixels, balanced = _lsmi_pixels(path), read_image(balanced_path)[..., :3]
    white = _LSMI_WHITES.get(name, 16383)
    clipped = (0.93 * white < balanced) & (balanced <= white) & (balanced == balanced.max())
    unlabelled = (pixels == balanced).all(2)  # the authors' mark for an unknown mixture is a light of (1, 1, 1)
    reliable = (np.minimum(pixels, balanced).min(2) >= _DARKEST_RELIABLE) & ~clipped.any(2) & ~unlabelled
    return pixels / np.maximum(balanced, 1) * reliable[..., None]


def find_lsmi_shots(folder: Path) -> list[Shot]:
    """<cam>_512/{train,val,test}/X.tiff with X_gt.tiff."""
    shots = []
    for balanced in sorted(folder.rglob("[!.]*_gt.tiff")):
        path = balanced.with_name(balanced.name.replace("_gt.tiff", ".tiff"))
        name = path.absolute().parent.parent.name.split("_")[0].lower()
        split = path.parent.name if path.parent != folder else None
        truth = Truth(partial(_lsmi_truth, path, balanced, name), stat_key(balanced))
        shots.append(Shot(path, truth, partial(_lsmi_frame, path, name), split))
    return shots
