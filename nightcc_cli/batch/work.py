"""What happens to one batch of files, here or on a cluster's worker."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from nightcc_cli.api import Correction, Corrector
from nightcc_cli.batch.outputs import is_current, write_output
from nightcc_cli.batch.plan import Job
from nightcc_cli.batch.sequence import Sighting, Window, note_light, steady
from nightcc_cli.batch.stamps import Stamp, content_key, key_for, read_stamp
from nightcc_cli.errors import NightccError
from nightcc_cli.export.report import write_card
from nightcc_cli.raw.frame import Frame
from nightcc_cli.settings import Estimation, Look, Output

# Decoded frames that a job may hold while it fills a batch. Only a GPU gains from waiting for more.
_HELD_BYTES_CPU, _HELD_BYTES_GPU = 16 << 20, 256 << 20
Result = TypeVar("Result")


@dataclass(frozen=True)
class Order:
    """The settings of a run."""

    estimation: Estimation
    look: Look
    output: Output
    overwrite: bool = False
    sequence: bool = False
    report: bool = False
    model_key: str = ""
    scratch: Path = Path()


@dataclass
class Outcome:
    job: Job
    status: str  # done, skipped, planned or failed
    summary: tuple[float, ...] | None = None  # as in a Stamp
    message: str | None = None


@dataclass
class _Task:
    job: Job
    window: Window | None
    content: str = ""
    missing: dict[str, str] = field(default_factory=dict)  # the stamp's key for each kind of file still to write


@contextmanager
def _failure_noted(job: Job, results: list[Result | Outcome]) -> Iterator[None]:
    try:
        yield
    except NightccError as error:
        results.append(Outcome(job, "failed", message=str(error)))
    except OSError as error:
        results.append(Outcome(job, "failed", message=f"{error.strerror or error} ({error.filename or job.out})"))
    except Exception as error:  # whatever one file does, its neighbours go on
        results.append(Outcome(job, "failed", message=f"{type(error).__name__}: {error}"))


def _prepare(task: _Task, order: Order) -> None:
    job, estimation = task.job, order.estimation
    if job.problem or not job.source.is_file():
        raise NightccError(job.problem or "no such file")
    task.content = content_key(job.source)
    if order.sequence and not task.window:
        return
    light_key = key_for(
        task.content, order.model_key, estimation.method, estimation.uncertainty, task.window and task.window.key
    )
    for kind, path in job.targets(order.output).items():
        key = key_for(light_key, order.look, replace(order.output, maps=True)) if kind == "photo" else light_key
        if order.overwrite or not is_current(path, key):
            task.missing[kind] = key


def _skipped(job: Job, order: Order) -> Outcome:
    stamp = read_stamp(job.targets(order.output)["photo"])
    return Outcome(job, "skipped", stamp.summary if stamp else None)


def _run(
    batch: Sequence[tuple[Job, Window | None]],
    order: Order,
    corrector: Corrector,
    finish: Callable[[_Task, Correction], Result],
) -> list[Result | Outcome]:
    results: list[Result | Outcome] = []
    held: list[tuple[_Task, Frame]] = []
    for index, (job, window) in enumerate(batch, 1):
        with _failure_noted(job, results):
            _prepare(task := _Task(job, window), order)
            if task.missing or order.report or (order.sequence and not window):
                held.append((task, corrector.reader.read(job.source)))
            else:
                results.append(_skipped(job, order))
        if not held:
            continue
        most = _HELD_BYTES_CPU if corrector.estimator.load() == "cpu" else _HELD_BYTES_GPU
        if index == len(batch) or sum(frame.data.nbytes for _, frame in held) >= most:
            results += _finish_all(held, order, corrector, finish)
            held.clear()
    return results


def _finish_all(
    held: list[tuple[_Task, Frame]], order: Order, corrector: Corrector, finish: Callable[[_Task, Correction], Result]
) -> list[Result | Outcome]:
    results: list[Result | Outcome] = []
    corrections: Sequence[Correction | None]
    try:
        corrections = corrector.correct_frames([frame for _, frame in held], order.look)
    except Exception:  # one at a time, to find whose fault it was
        corrections = [None] * len(held)
    for (task, frame), correction in zip(held, corrections, strict=True):
        with _failure_noted(task.job, results):
            results.append(finish(task, correction or corrector.correct_frames([frame], order.look)[0]))
    return results


def correct_batch(batch: Sequence[tuple[Job, Window | None]], order: Order, corrector: Corrector) -> list[Outcome]:
    def finish(task: _Task, correction: Correction) -> Outcome:
        job, targets = task.job, task.job.targets(order.output)
        if task.window:
            correction = steady(correction, task.window, order.scratch)
        summary = (*map(float, correction.dominant_light), float(correction.uncertainty.mean()))
        for kind, key in task.missing.items():
            write_output(targets[kind], kind, correction, order.output, Stamp(key, summary), order.overwrite)
        if order.report:
            write_card(
                order.scratch / f"{job.number}.html", correction, job.name, targets["photo"].relative_to(job.out)
            )
        note = (
            "monochrome, so passed through with no colour change" if correction.frame.sensor == "monochrome" else None
        )
        return Outcome(job, "done" if task.missing else "skipped", summary, note)

    return _run(batch, order, corrector, finish)


def survey_batch(
    batch: Sequence[tuple[Job, Window | None]], order: Order, corrector: Corrector
) -> list[Sighting | Outcome]:
    """The first pass of a time-lapse."""
    return _run(
        batch, order, corrector, lambda task, correction: note_light(task.job, task.content, correction, order.scratch)
    )


def preview_job(job: Job, order: Order) -> Outcome:
    """What a run would do, without decoding or writing."""
    failures: list[Outcome] = []
    with _failure_noted(job, failures):
        _prepare(task := _Task(job, None), order)
        return Outcome(job, "planned") if task.missing or order.sequence else _skipped(job, order)
    return failures[0]
