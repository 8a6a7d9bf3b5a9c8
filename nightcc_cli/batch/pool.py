"""Sharing a stage's jobs out in batches."""

import os
import threading
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from functools import lru_cache
from itertools import chain
from typing import Any

from nightcc_cli.api import Corrector
from nightcc_cli.batch.job import Job, RunSettings
from nightcc_cli.batch.plan import inputs_among
from nightcc_cli.batch.worker import Worker
from nightcc_cli.estimate.estimator import Estimator
from nightcc_cli.raw.reader import RawReader
from nightcc_cli.settings import Estimation

type Stage = Callable[[Sequence[Job], RunSettings, Worker], list[Any]]  # a result for each job, or the promise of one
_making_worker = threading.Lock()


def _awaited(result: object) -> Any:
    return result.result() if isinstance(result, Future) else result


@lru_cache(1)
def _worker(estimation: Estimation, _run: uuid.UUID) -> Worker:
    return Worker(Corrector(Estimator(estimation), RawReader()), os.cpu_count() or 1)


def own_worker(run: uuid.UUID, settings: RunSettings) -> Worker:
    """For a process that serves another's run."""
    with _making_worker:
        return _worker(settings.estimation, run)


def run_remotely(run: uuid.UUID, stage: Stage, jobs: Sequence[Job], settings: RunSettings) -> list[Any]:
    return list(map(_awaited, stage(inputs_among(jobs), settings, own_worker(run, settings))))


class Pool(ABC):
    def __init__(self, width: int, batch_size: int) -> None:
        self._width, self._batch_size, self._id = width, batch_size, uuid.uuid4()

    @abstractmethod
    def _run_all(self, stage: Stage, batches: Iterable[Sequence[Job]], settings: RunSettings) -> Generator[list[Any]]:
        """Each batch's results, as it finishes."""

    def _batches(self, jobs: Sequence[Job]) -> Iterator[Sequence[Job]]:
        """The first are single, so that results appear at once. The last shrink, so that all finish together."""
        start = 0
        while start < len(jobs):
            size = max(1, min(self._batch_size, (len(jobs) - start) // (2 * self._width), start // self._width))
            yield jobs[start : start + size]
            start += size

    def map(self, stage: Stage, jobs: Sequence[Job], settings: RunSettings) -> Iterator[Any]:
        """Results as they finish."""
        with closing(self._run_all(stage, self._batches(jobs), settings)) as results:
            yield from map(_awaited, chain.from_iterable(results))
