"""For a time-lapse or a set with one balance: each frame's own light, left in the scratch folder for the others."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nightcc_cli.api import Correction
from nightcc_cli.batch.failures import attempt
from nightcc_cli.batch.job import Job, Outcome, RunSettings
from nightcc_cli.batch.worker import Worker
from nightcc_cli.develop.deflicker import Metering, meter, steady_exposures
from nightcc_cli.estimate.light import LightMap
from nightcc_cli.estimate.picks import GreySample
from nightcc_cli.estimate.shared import Balance, shared_balance
from nightcc_cli.estimate.temporal import smooth
from nightcc_cli.raw.frame import Frame


@dataclass
class Metered:
    job: Job
    metering: Metering
    samples: tuple[GreySample, ...]
    balance: Balance | None


def _path(number: int, shape: tuple[int, int], settings: RunSettings) -> Path:
    """By shape too, so that a frame finds only the neighbours that it can be averaged with."""
    return settings.scratch / f"{number}-{shape[0]}x{shape[1]}.npy"


def _keep(job: Job, correction: Correction, settings: RunSettings) -> Metered:
    with open(_path(job.number, correction.frame.shape, settings), "wb") as file:
        for array in correction.coarse.fields():
            np.save(file, np.empty(0) if array is None else array)
    correction = correction.with_spots(job.picks)[0]
    metering = meter(correction.frame, correction.preview, settings.look)
    return Metered(job, metering, correction.samples, correction.own_balance if settings.same_balance else None)


def estimate(jobs: Sequence[Job], settings: RunSettings, worker: Worker) -> list[Metered | Outcome]:
    return [
        result if isinstance(result, Outcome) else attempt(job, settings, _keep, job, result, settings)
        for job, result in worker.estimated(jobs, settings)
    ]


def share(frames: Sequence[tuple[Job, Metered]], settings: RunSettings) -> None:
    """Put into each job's window what the frames of its sequence or set have in common."""
    if not frames:
        return
    meterings, balances = [each.metering for _, each in frames], [each.balance for _, each in frames if each.balance]
    balance = shared_balance(balances) if balances else None
    samples = () if balance else tuple(sample for _, each in frames for sample in each.samples)
    exposures: Sequence[float | None] = [None] * len(frames)
    if settings.look.exposure == "auto":
        exposures = (
            [float(np.median([each.auto_ev for each in meterings]))] * len(frames)
            if balance
            else steady_exposures(meterings).tolist()
        )
    for (job, each), exposure_ev in zip(frames, exposures, strict=True):
        assert job.window
        job.window.exposure_ev, job.window.balance = exposure_ev, balance
        job.window.samples = samples or each.samples


def steadied_light(job: Job, frame: Frame, settings: RunSettings) -> LightMap:
    assert job.window
    lights: dict[int, LightMap] = {}
    for number in job.window.numbers:
        with suppress(FileNotFoundError), open(_path(number, frame.shape, settings), "rb") as file:
            light, uncertainty, *optional = (np.load(file) for _ in range(4))
            lights[number] = LightMap(light, uncertainty, *(array if array.size else None for array in optional))
    alike = {
        number: each
        for number, each in lights.items()
        if each.uncertainty.shape == lights[job.number].uncertainty.shape
    }
    if len(alike) == 1:
        return lights[job.number]
    return smooth(list(alike.values()), list(alike).index(job.number))
