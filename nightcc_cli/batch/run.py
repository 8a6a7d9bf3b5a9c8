"""A whole run, from planned jobs to outcomes."""

import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from nightcc_cli.batch.estimate_stage import Metered, estimate, share
from nightcc_cli.batch.job import Job, Outcome, RunSettings
from nightcc_cli.batch.pool import Pool, Stage
from nightcc_cli.batch.report import Rerun, write_report
from nightcc_cli.batch.sequence import form_sequences, form_set
from nightcc_cli.batch.survey_stage import foresee, survey
from nightcc_cli.batch.write_stage import write
from nightcc_cli.containers.blob import file_digest
from nightcc_cli.estimate.estimator import Estimator
from nightcc_cli.runtime.files import sweep_drafts

Progress = Callable[[int, int], None]


class _Run:
    def __init__(self, settings: RunSettings, pool: Pool, progress: Progress) -> None:
        self._settings, self._pool, self._progress = settings, pool, progress

    def _through(self, stage: Stage, jobs: Sequence[Job]) -> Iterator[Any]:
        for done, result in enumerate(self._pool.map(stage, jobs, self._settings), 1):
            self._progress(done, len(jobs))
            yield result

    def _estimate(self, sequences: list[list[Job]]) -> Generator[Outcome, None, list[Job]]:
        """Estimate the frames that the files still to be written depend on. Returns the jobs that go on to that."""
        jobs, settings = {job.number: job for sequence in sequences for job in sequence}, self._settings
        ready: dict[int, Outcome] = {}
        for outcome in self._through(foresee, list(jobs.values())):
            if outcome.status == "failed" or (outcome.status == "skipped" and not settings.report):
                ready[outcome.job.number] = outcome
                yield outcome
        needs_all, needed = settings.look.exposure == "auto" or settings.same_balance, set[int]()
        for sequence in sequences:
            if due := [job for job in sequence if job.number not in ready]:
                needed.update(job.number for job in sequence if needs_all or job.picks)
                needed.update(number for job in due if job.window for number in job.window.numbers)
        metered: dict[int, Metered] = {}
        for result in self._through(estimate, [job for number, job in jobs.items() if number in needed]):
            if not isinstance(result, Outcome):
                metered[result.job.number] = result
            elif result.job.number not in ready:
                yield result
        for sequence in sequences:
            share([(job, metered[job.number]) for job in sequence if job.number in metered], settings)
        return [job for number, job in jobs.items() if number in metered and number not in ready]

    def outcomes(self, jobs: list[Job], is_dry: bool) -> Iterator[Outcome]:
        yield from (Outcome(job, "skipped", message=job.passed_over) for job in jobs if job.passed_over)
        jobs = [job for job in jobs if not job.passed_over]
        if self._settings.has_two_stages:
            shots = []
            for result in self._through(survey, jobs):
                if isinstance(result, Outcome):
                    yield result
                else:
                    shots.append(result)
            sequences = form_sequences(shots) if self._settings.sequence else [form_set(shots)]
            jobs = [job for each in sequences for job in each] if is_dry else (yield from self._estimate(sequences))
        yield from self._through(foresee if is_dry else write, jobs)


def _with_model_digest(settings: RunSettings) -> RunSettings:
    path = settings.estimation.model_path
    return replace(settings, model_digest=file_digest(path)) if path else settings


def dry_run(
    jobs: list[Job], settings: RunSettings, pool: AbstractContextManager[Pool], progress: Progress
) -> Generator[Outcome, None, None]:
    """What `run` would give, as far as that is known without decoding."""
    _ = Estimator(settings.estimation, photos=0).device  # which fails as the run would
    with pool as running:
        yield from _Run(_with_model_digest(settings), running, progress).outcomes(jobs, is_dry=True)


def run(
    jobs: list[Job],
    settings: RunSettings,
    pool: AbstractContextManager[Pool],
    progress: Progress,
    shared: bool,
    rerun: Rerun,
) -> Generator[Outcome, None, None]:
    """One outcome a job. With `shared`, working files go under the output folder, where other machines can see them."""
    settings, finished = _with_model_digest(settings), list[Outcome]()
    settings.out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        if settings.has_two_stages or settings.report:
            scratch = tempfile.TemporaryDirectory(prefix=".nightcc-", dir=settings.out if shared else None)
            settings = replace(settings, scratch=Path(stack.enter_context(scratch)))
        for outcome in _Run(settings, stack.enter_context(pool), progress).outcomes(jobs, is_dry=False):
            finished.append(outcome)
            yield outcome
        if settings.report:
            write_report(finished, settings, rerun)
    sweep_drafts(path for outcome in finished for path in outcome.outputs.values())
