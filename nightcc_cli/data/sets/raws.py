"""Folders of raws, labelled by labels.csv or by truth maps."""

from functools import partial
from pathlib import Path

import numpy as np

from nightcc_cli.containers.table import name_key
from nightcc_cli.data.sets.labels import read_labels
from nightcc_cli.data.sets.shot import Shot, read_image
from nightcc_cli.errors import NightccError
from nightcc_cli.raw.find import find_raws
from nightcc_cli.runtime.arrays import Array

_TRUTH_SUFFIXES = (".truth.png", ".truth.tif", ".truth.tiff")


def _read_truth(path: Path) -> Array:
    image = read_image(path)
    if image.shape[2] not in (3, 4):
        raise NightccError(f"{path} must be an RGB image of the light's colour")
    truth = np.nan_to_num(image[..., :3].astype(np.float32), posinf=0).clip(0)
    return truth * (image[..., 3:] > 0) if image.shape[2] == 4 else truth


def find_raw_shots(folder: Path) -> list[Shot]:
    """Images count if there are no raws. A labels.csv names files below its own folder; a truth map outranks it."""
    files = find_raws([folder]) or find_raws([folder], images=True)
    shots = {name_key(found.relative.as_posix()): Shot(found.path) for found in files}
    any_case = {name.casefold(): shot for name, shot in shots.items()}
    folders = {
        folder,
        *(folder / parent for shot in shots.values() for parent in shot.path.relative_to(folder).parents),
    }
    beside = {(path.parent, path.name.casefold()): path for place in sorted(folders) for path in place.iterdir()}
    for table in (path for (_, name), path in beside.items() if name == "labels.csv"):
        for label in read_labels(table):
            name = name_key((table.parent.relative_to(folder) / label.file).as_posix())
            if not (shot := shots.get(name) or any_case.get(name.casefold())):
                raise NightccError(f"{table}, line {label.line}: there is no raw named {label.file!r}")
            shot.truth = partial(np.array, [[label.camera_rgb]], np.float32)
    for shot in shots.values():
        for suffix in _TRUTH_SUFFIXES:
            if path := beside.get((shot.path.parent, shot.path.stem.casefold() + suffix)):
                shot.truth = partial(_read_truth, path)
        shot.sky_mask = beside.get((shot.path.parent, shot.path.stem.casefold() + ".sky.png"))
    return list(shots.values())
