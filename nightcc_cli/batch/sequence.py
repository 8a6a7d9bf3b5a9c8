"""Time-lapses. A first pass leaves each frame's coarse light on disk; the second smooths it with its neighbours'."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from nightcc_cli.api import Correction
from nightcc_cli.batch.plan import Job
from nightcc_cli.batch.stamps import key_for
from nightcc_cli.develop.tone import auto_exposure
from nightcc_cli.estimate.light import LightMap
from nightcc_cli.estimate.temporal import REACH, smooth
from nightcc_cli.files import atomic


@dataclass(slots=True)
class Sighting:
    """What the first pass learned about a frame."""

    job: Job
    content: str
    camera: str
    captured: bytes


@dataclass
class Window:
    numbers: list[int]  # of jobs, in capture order
    centre: int
    key: str


def note_light(job: Job, content: str, correction: Correction, scratch: Path) -> Sighting:
    frame = correction.frame
    with atomic(scratch / f"{job.number}.npy", overwrite=True) as file:
        for array in (correction.coarse.camera_rgb, correction.coarse.uncertainty, auto_exposure(correction.preview)):
            np.save(file, array)
    camera = key_for(frame.shape, frame.sensor, frame.metadata.main.get(272), correction.coarse.uncertainty.shape)
    return Sighting(job, content, camera, frame.metadata.captured)


def _counted(name: str) -> list[str]:
    """Sorts 9 before 10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def windows(sightings: Iterable[Sighting]) -> Iterator[tuple[Job, Window]]:
    """A sequence is the frames of one folder, camera and size, by capture time and then by name."""

    def series(sighting: Sighting) -> tuple[Path, str]:
        return sighting.job.source.parent, sighting.camera

    for _, group in groupby(sorted(sightings, key=series), series):
        frames = sorted(group, key=lambda sighting: _counted(sighting.job.name))
        if all(frame.captured for frame in frames):
            frames.sort(key=lambda sighting: sighting.captured)
        for index, frame in enumerate(frames):
            near = frames[max(index - REACH, 0) : index + REACH + 1]
            yield frame.job, Window([s.job.number for s in near], min(index, REACH), key_for([s.content for s in near]))


def steady(correction: Correction, window: Window, scratch: Path) -> Correction:
    """Automatic exposure is averaged too, or it would flicker in the colour's place."""
    lights, exposures = [], []
    for number in window.numbers:
        with open(scratch / f"{number}.npy", "rb") as file:
            lights.append(LightMap(np.load(file), np.load(file)))
            exposures.append(np.load(file))
    look = correction.look
    if look.exposure == "auto":
        look = replace(look, exposure=float(np.clip(np.mean(exposures) - correction.frame.baseline_ev, -10, 10)))
    return replace(correction, coarse=smooth(lights, window.centre), look=look)
