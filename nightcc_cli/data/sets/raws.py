"""Folders of raws, labelled by labels.csv, truth maps, or grey cards."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from nightcc_cli.containers.table import name_key
from nightcc_cli.data.sets.grey_cards import read_card_mask, truth_from_picks
from nightcc_cli.data.sets.labels import Label, read_labels
from nightcc_cli.data.sets.shot import Shot, Truth, one_light, stat_key
from nightcc_cli.data.sets.truth_maps import read_truth_map
from nightcc_cli.errors import NightccError
from nightcc_cli.raw.find import find_raws
from nightcc_cli.raw.picks_file import Names, read_picks

_READERS = {".card.png": read_card_mask} | dict.fromkeys((".truth.png", ".truth.tif", ".truth.tiff"), read_truth_map)


def _give_lights(shots: dict[str, Shot], folder: Path, tables: Iterable[Path]) -> None:
    any_case, given = {name.casefold(): shot for name, shot in shots.items()}, dict[Path, Label]()
    for table in tables:
        for label in read_labels(table):
            name = name_key((table.parent.relative_to(folder) / label.file).as_posix())
            if not (shot := shots.get(name) or any_case.get(name.casefold())):
                raise NightccError(f"{label.place}: there is no raw named {label.file!r}")
            if not (earlier := given.setdefault(shot.path, label)).agrees_with(label):
                raise NightccError(f"{label.place}: {label.file} has a different light in {earlier.place}")
            shot.truth = one_light(label.camera_rgb)


def _give_picks(shots: Iterable[Shot], table: Path) -> None:
    below = [shot for shot in shots if shot.path.is_relative_to(table.parent)]
    names = Names([shot.path for shot in below], [shot.path.relative_to(table.parent) for shot in below])
    for index, picks in names.assign(read_picks(table))[0].items():
        if not below[index].truth:
            below[index].truth = Truth(partial(truth_from_picks, picks), [(pick.x, pick.y) for pick in picks])


def find_raw_shots(folder: Path, labelled: bool) -> list[Shot]:
    """Images count if there are no raws. A CSV names files below its own folder."""
    files = find_raws([folder]) or find_raws([folder], images=True)
    shots = {name_key(found.relative.as_posix()): Shot(found.path) for found in files}
    if not labelled:
        return list(shots.values())
    folders = {folder, *(folder / parent for found in files for parent in found.relative.parents)}
    beside = {(place, path.name.casefold()): path for place in sorted(folders) for path in place.iterdir()}
    _give_lights(shots, folder, (path for (_, name), path in beside.items() if name == "labels.csv"))
    for shot in shots.values():
        for suffix, read in _READERS.items():
            if path := beside.get((shot.path.parent, shot.path.stem.casefold() + suffix)):
                shot.truth = Truth(partial(read, path), stat_key(path))
        shot.sky_mask = beside.get((shot.path.parent, shot.path.stem.casefold() + ".sky.png"))
    for table in (path for (_, name), path in beside.items() if name == "picks.csv"):
        _give_picks(shots.values(), table)
    return list(shots.values())
