"""From a raw to its finished files."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from nightcc_cli.api import Correction
from nightcc_cli.batch.estimate_stage import steadied_light
from nightcc_cli.batch.failures import attempt
from nightcc_cli.batch.job import Job, Outcome, RunSettings, Summary
from nightcc_cli.batch.library import Placement, State
from nightcc_cli.batch.outputs import write_output
from nightcc_cli.batch.report import write_card
from nightcc_cli.batch.stamps import Stamp, seal
from nightcc_cli.batch.worker import Worker
from nightcc_cli.develop.exposure import with_exposure
from nightcc_cli.develop.mask import read_mask
from nightcc_cli.raw.repair import repair_and_preview
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.files import AlreadyExists, Draft

_MAX_RACES = 3


@lru_cache(1)
def _mask(path: Path, _digest: str) -> Array:
    """One mask often serves every photo."""
    return read_mask(path)


def _steadied(job: Job, settings: RunSettings, worker: Worker) -> Correction:
    """A frame of a time-lapse or a set, whose light the estimate stage has found."""
    assert job.window
    frame = worker.read(job, settings)
    look = with_exposure(settings.look, frame, job.window.exposure_ev)
    preview, light = repair_and_preview(frame, look.repair), steadied_light(job, frame, settings)
    return Correction(frame, preview, light, look, job.window.samples, job.window.balance)


def _corrections(jobs: list[Job], settings: RunSettings, worker: Worker) -> Iterator[tuple[Job, Correction | Outcome]]:
    if settings.has_two_stages:
        return ((job, attempt(job, settings, _steadied, job, settings, worker)) for job in jobs)
    return worker.estimated(jobs, settings)


def _publish(
    placement: Placement, drafts: dict[str, tuple[Draft, Stamp]], settings: RunSettings, worker: Worker
) -> Placement:
    """Give the drafts their names. If another run takes one first, find out afresh where they belong."""
    for draft, stamp in drafts.values():
        draft.sync()
        seal(draft.path, stamp)
    now = placement
    for races_left in reversed(range(_MAX_RACES)):
        try:
            for kind in [kind for kind in now.due if kind in drafts]:
                drafts[kind][0].publish(now.due[kind].path, overwrite=now.due[kind].state is not State.MISSING)
                del drafts[kind]
            break
        except (AlreadyExists, FileNotFoundError):  # a run that has finished the same file sweeps our draft away
            if not races_left:
                raise
            now = worker.place(placement.job, replace(settings, overwrite=False), placement.identity)
    for kind, target in placement.targets.items():
        target.path = now.targets[kind].path
    return placement


def _write(placement: Placement, correction: Correction, settings: RunSettings, worker: Worker) -> Future[Outcome]:
    job, drafts = placement.job, dict[str, tuple[Draft, Stamp]]()
    picked, notes = correction.with_spots(job.picks)
    correction = correction if job.window else picked  # a window has brought its samples
    if job.mask:
        correction = replace(correction, mask=_mask(job.mask, job.mask_digest))
    summary: Summary = tuple(round(float(v), 5) for v in (*correction.dominant_light, correction.uncertainty.mean()))
    if correction.frame.sensor == "monochrome":
        notes.append("monochrome, so passed through with no colour change")
    if settings.report:
        write_card(job, correction, settings)
    with ExitStack() as stack:
        for kind, target in placement.due.items():
            draft = stack.enter_context(closing(Draft(target.path)))
            stamp = Stamp(placement.identity.sensor_data, target.recipe, summary, "")
            notes += write_output(draft.file, kind, correction, stamp, job.source, target, settings.output)
            drafts[kind] = draft, stamp
        unpublished = stack.pop_all()

    def finish() -> Outcome:
        with unpublished:
            return _publish(placement, drafts, settings, worker).outcome(True, summary, tuple(notes))

    return worker.in_background(partial(attempt, job, settings, finish))


def write(jobs: Sequence[Job], settings: RunSettings, worker: Worker) -> list[Outcome | Future[Outcome]]:
    results: list[Outcome | Future[Outcome]] = []
    placements: dict[int, Placement] = {}
    for job in jobs:
        placement = attempt(job, settings, worker.place, job, settings)
        if isinstance(placement, Outcome):
            results.append(placement)
        elif placement.due or settings.report:
            placements[job.number] = placement
        else:
            results.append(placement.outcome(is_written=False))
    for job, result in _corrections([each.job for each in placements.values()], settings, worker):
        results.append(
            result
            if isinstance(result, Outcome)
            else attempt(job, settings, _write, placements[job.number], result, settings, worker)
        )
        del result  # or two frames would be held while the next is decoded
    return results
