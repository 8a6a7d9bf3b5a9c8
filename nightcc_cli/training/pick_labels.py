"""Labels for a whole collection, from a few picks in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nightcc_cli.colour.chroma import from_log_chroma, unit
from nightcc_cli.colour.spaces import REFERENCE, REFERENCE_DAYLIGHT
from nightcc_cli.data.photos import Photo
from nightcc_cli.data.sets.loading import map_shots, read_preview
from nightcc_cli.data.sets.shot import Shot
from nightcc_cli.errors import NightccError
from nightcc_cli.estimate.picks import GreySample, cell_of, covariance, read_grey, reference_chroma
from nightcc_cli.raw.picks_file import Names, Pick, read_picks
from nightcc_cli.raw.reader import RawReader
from nightcc_cli.runtime.arrays import Array, resize

# As in estimate/picks.py, with a photo's number for its place: the error that all photos share, that of one kind of
# lamp, and that of one photo.
_PARTS = np.array([(0.3, 9, 1e6), (0.2, 0.2, 1e6), (0.5, 0.15, 0.1)], np.float32)
_PICK_VARIANCE = 0.15
_MAX_DEPARTURE = 0.05  # in log-chroma
_GRID, _MAX_SAMPLES = (32, 32), 1000


@dataclass
class Grey:
    pick: Pick
    measured: Array  # log-chroma about daylight

    @property
    def reference_rgb(self) -> Array:
        return from_log_chroma(self.measured) * REFERENCE_DAYLIGHT


def read_greys(
    path: Path, shots: Sequence[Shot], folders: Sequence[Path], say: Callable[[str], None]
) -> dict[Path, list[Grey]]:
    """By raw. A pick that cannot be used is named and left out."""
    relatives = [next(shot.path.relative_to(f) for f in folders if shot.path.is_relative_to(f)) for shot in shots]
    assigned, _ = Names([shot.path for shot in shots], relatives).assign(read_picks(path))
    picks = {shots[index].path: each for index, each in assigned.items()}

    def read(shot: Shot, reader: RawReader) -> tuple[Path, list[Grey]]:
        preview, greys = read_preview(shot, reader), []
        for pick in picks[shot.path]:
            try:
                greys.append(Grey(pick, read_grey(pick, preview)[0]))
            except NightccError as error:
                say(str(error))
        return shot.path, greys

    results = map_shots(read, [shots[index] for index in sorted(assigned)])
    return dict(result for result in results if not isinstance(result, NightccError) and result[1])


def _samples(photos: Sequence[Photo], greys: dict[Path, list[Grey]]) -> tuple[Array, Array, Array]:
    """Each pick's estimated light, its photo's number, and the model's error there."""
    rows = []
    for number, photo in enumerate(photos):
        for grey in greys.get(photo.source, ()):
            estimated = reference_chroma(photo.light[cell_of(grey.pick, photo.light.shape)], REFERENCE)
            trust = GreySample(grey.pick, estimated, grey.measured, 0).trusted_share
            rows.append([*estimated, number, 0, *(grey.measured - estimated) * trust**2])
    table = np.array(rows[:: len(rows) // _MAX_SAMPLES + 1], np.float32)
    return table[:, :2], table[:, 2:4], table[:, 4:]


def with_greys(photos: Sequence[Photo], greys: dict[Path, list[Grey]]) -> tuple[list[Photo], Array]:
    """Model-labelled photos with their lights corrected, and the mean correction in log-chroma."""
    chroma, numbers, errors = _samples(photos, greys)
    # An error that few picks share is that photo's own, or a pick that was not grey.
    typical = np.median(errors, 0)
    errors = typical + (errors - typical).clip(-_MAX_DEPARTURE, _MAX_DEPARTURE)
    between = covariance(chroma, numbers, chroma, numbers, _PARTS)
    weights = np.linalg.solve(between + _PICK_VARIANCE * np.eye(len(chroma)), errors)
    corrected, means = [], []
    for number, photo in enumerate(photos):
        own = reference_chroma(resize(photo.light, _GRID), REFERENCE).reshape(-1, 2)
        shift = covariance(own, np.full_like(own, (number, 0)), chroma, numbers, _PARTS) @ weights
        gains = resize(from_log_chroma(shift).reshape(*_GRID, 3), photo.light.shape)
        corrected.append(replace(photo, light=unit(photo.light * gains)))
        means.append(shift.mean(0))
    return corrected, np.mean(means, 0)
