"""Finding the shots of any supported folder, and decoding them on all cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from nightcc_cli.colour.chroma import unit
from nightcc_cli.data.sets.public import find_lsmi_shots, find_nus_shots
from nightcc_cli.data.sets.raws import find_raw_shots
from nightcc_cli.data.sets.shot import Shot, read_image
from nightcc_cli.errors import NightccError
from nightcc_cli.raw.preview import LONG_SIDE, Preview
from nightcc_cli.raw.reader import RawReader
from nightcc_cli.raw.repair import repair_and_preview
from nightcc_cli.runtime import machine
from nightcc_cli.runtime.arrays import Array, channel_max, fit_within, resize


def find_shots(folder: Path, labelled: bool, encoding: str = "auto") -> list[Shot]:
    shots = find_nus_shots(folder) or find_lsmi_shots(folder) or find_raw_shots(folder, labelled)
    if not shots:
        raise NightccError(f"{folder} holds no raw files or images")
    shots = [replace(shot, encoding=encoding) for shot in shots]
    if not labelled:
        return [replace(shot, truth=None, sky_mask=None) for shot in shots]
    if not any(shot.truth for shot in shots):
        raise NightccError(
            f"{folder} has no labels: it needs a labels.csv or picks.csv, or an X.truth.png or X.card.png for each raw"
        )
    return [shot for shot in shots if shot.truth]


def read_preview(shot: Shot, reader: RawReader) -> Preview:
    return repair_and_preview(shot.frame() if shot.frame else reader.read(shot.path, shot.encoding))


def read_truth(shot: Shot, preview: Preview) -> Array:
    """Unit lights, no larger than a map. Shrinking keeps even a one-pixel label."""
    assert shot.truth
    truth = unit(shot.truth.read(preview))
    if not channel_max(truth).any():
        raise NightccError("its truth map is all black")
    return unit(resize(truth, fit_within(truth.shape, LONG_SIDE)))


def read_sky_mask(path: Path) -> Array:
    """H x W, from 0 on land to 1 on sky."""
    mask = read_image(path)[..., 0]
    return mask / np.iinfo(mask.dtype).max


def map_shots[Result](
    work: Callable[[Shot, RawReader], Result], shots: Sequence[Shot]
) -> Iterator[Result | NightccError]:
    """In order. A shot that cannot be read gives its error, which names it."""

    def attempt(shot: Shot) -> Result | NightccError:
        try:
            return work(shot, reader)
        except (NightccError, OSError) as error:
            return NightccError(f"{shot.path}: {error}")

    with ThreadPoolExecutor(machine.default_jobs()) as pool, closing(RawReader()) as reader:
        yield from pool.map(attempt, shots)
