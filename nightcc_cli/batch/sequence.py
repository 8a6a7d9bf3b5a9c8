"""Which frames make up each time-lapse."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from statistics import median

import xxhash

from nightcc_cli.batch.job import Job, Window
from nightcc_cli.estimate.temporal import REACH

_CAMERA_FOLDER = re.compile(r"([1-9]\d\d)\w{5}")  # as DCF names them: 100CANON
# A gap ends a sequence if it is longer than this, and this many times the intervals on either side of it.
_MIN_GAP_SECONDS, _MIN_GAP_INTERVALS, _INTERVALS_COMPARED = 60, 10, 5


@dataclass(slots=True)
class Shot:
    job: Job
    digest: str
    camera: bytes
    capture_time: float | None


def _natural(name: str) -> list[str]:
    """Sorts 9 before 10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _folder(shot: Shot) -> Path:
    return shot.job.source.absolute().parent


def _continues(earlier: list[Shot], later: list[Shot]) -> bool:
    """Whether the camera went straight on from the one folder into the other."""
    last, first = earlier[-1], later[0]
    before, after = (_CAMERA_FOLDER.fullmatch(_folder(shot).name) for shot in (last, first))
    is_next = before and after and int(after[1]) == int(before[1]) + 1 and _folder(last).parent == _folder(first).parent
    return bool(is_next) and last.camera == first.camera and (first.capture_time or 0) >= (last.capture_time or 0)


def _split_at_gaps(shots: list[Shot]) -> Iterator[list[Shot]]:
    times = [shot.capture_time for shot in shots if shot.capture_time is not None]
    intervals = [later - earlier for earlier, later in pairwise(times)] if len(times) == len(shots) else []
    start = 0
    for index, gap in enumerate(intervals):
        sides = (
            intervals[max(index - _INTERVALS_COMPARED, 0) : index],
            intervals[index + 1 : index + 1 + _INTERVALS_COMPARED],
        )
        if gap > _MIN_GAP_SECONDS and gap > _MIN_GAP_INTERVALS * max((median(s) for s in sides if s), default=0):
            yield shots[start : index + 1]
            start = index + 1
    yield shots[start:]


def _digest(shots: list[Shot]) -> str:
    return xxhash.xxh3_64_hexdigest("".join(shot.digest for shot in shots).encode())


def _picks_digest(shots: list[Shot]) -> str:
    picked = "".join(shot.digest + shot.job.picks_digest for shot in shots if shot.job.picks)
    return picked and xxhash.xxh3_64_hexdigest(picked.encode())


def form_set(shots: Iterable[Shot]) -> list[Job]:
    """The jobs of a set that shares one balance. Neither their order nor their names matter."""
    members = sorted(shots, key=lambda shot: shot.digest)
    whole, picks = _digest(members), _picks_digest(members)
    for shot in members:
        shot.job.window = Window([shot.job.number], shot.digest, whole, picks)
    return [shot.job for shot in members]


def form_sequences(shots: Iterable[Shot]) -> list[list[Job]]:
    """The jobs of each sequence in capture order, each given its window."""

    def series(shot: Shot) -> tuple[bytes, Path, str]:
        return shot.camera, _folder(shot).parent, _folder(shot).name

    runs: list[list[Shot]] = []
    for _, group in groupby(sorted(shots, key=series), series):
        frames = sorted(group, key=lambda shot: _natural(shot.job.source.name))
        if all(shot.capture_time is not None for shot in frames):
            frames.sort(key=lambda shot: shot.capture_time or 0)
        if runs and _continues(runs[-1], frames):
            runs[-1] += frames
        else:
            runs.append(frames)
    sequences = [sequence for run in runs for sequence in _split_at_gaps(run)]
    for sequence in sequences:
        whole, picks = _digest(sequence), _picks_digest(sequence)
        for index, shot in enumerate(sequence):
            near = sequence[max(index - REACH, 0) : index + REACH + 1]
            shot.job.window = Window([each.job.number for each in near], _digest(near), whole, picks)
    return [[shot.job for shot in sequence] for sequence in sequences]
