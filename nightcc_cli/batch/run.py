"""A whole run, from planned jobs to outcomes."""

import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from nightcc_cli.batch.plan import Job
from nightcc_cli.batch.pools import Pool
from nightcc_cli.batch.sequence import Window, windows
from nightcc_cli.batch.stamps import content_key
from nightcc_cli.batch.work import Order, Outcome, correct_batch, preview_job, survey_batch
from nightcc_cli.export.report import check_report, write_report
from nightcc_cli.files import sweep_drafts
from nightcc_cli.settings import shipped_model


def _with_model_key(order: Order) -> Order:
    uses_model = order.estimation.method == "model"
    return replace(order, model_key=content_key(order.estimation.model or shipped_model()) if uses_model else "")


def dry_run(jobs: list[Job], order: Order) -> Iterator[Outcome]:
    order = _with_model_key(order)
    return (preview_job(job, order) for job in jobs)


def run(
    jobs: list[Job], order: Order, pool: Pool, shared: bool, progress: Callable[[int, int], None]
) -> Generator[Outcome, None, None]:
    """One outcome a job. With `shared`, working files go under the output folder, where other machines can see them."""
    out, steps, finished = jobs[0].out, len(jobs) * (1 + order.sequence), list[Outcome]()
    report = out / "report.html"
    if order.report:
        check_report(report, order.overwrite)
    out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        order = _with_model_key(order)
        if order.sequence or order.report:
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix=".nightcc-", dir=out if shared else None))
            order = replace(order, scratch=Path(scratch))
        tasks: Iterable[tuple[Job, Window | None]] = ((job, None) for job in jobs)
        count = len(jobs)
        if order.sequence:
            sightings = []
            for done, result in enumerate(pool.map(survey_batch, tasks, count, order), 1):
                progress(done, steps)
                if isinstance(result, Outcome):
                    finished.append(result)
                    yield result
                else:
                    sightings.append(result)
            tasks, count = windows(sightings), len(sightings)
        for done, outcome in enumerate(pool.map(correct_batch, tasks, count, order), steps - count + 1):
            progress(done, steps)
            finished.append(outcome)
            yield outcome
        if order.report:
            ranked = sorted((-o.summary[3], o.job.number) for o in finished if o.summary)
            failures = [f"{o.job.source.name}: {o.message}" for o in finished if o.status == "failed"]
            write_report(report, [order.scratch / f"{number}.html" for _, number in ranked], failures)
    sweep_drafts(path for o in finished if o.status != "failed" for path in o.job.targets(order.output).values())
