"""Where the stages run: on threads here, or on a Dask cluster. Both go through joblib."""

import os
import threading
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache, partial
from itertools import chain
from typing import Any

import joblib

from nightcc_cli.api import Corrector
from nightcc_cli.batch.job import Job, RunSettings
from nightcc_cli.batch.worker import Worker
from nightcc_cli.errors import NightccError
from nightcc_cli.estimate.estimator import Estimator
from nightcc_cli.raw.reader import RawReader
from nightcc_cli.settings import Estimation

Stage = Callable[[Sequence[Job], RunSettings, Worker], list[Any]]  # a result for each job, or the promise of one
_cluster_lock = threading.Lock()
# joblib takes a run that was stopped early for a programming slip.
warnings.filterwarnings("ignore", r"\d+ tasks ", UserWarning, "joblib")


def _awaited(result: object) -> Any:
    return result.result() if isinstance(result, Future) else result


@lru_cache(1)
def _cluster_worker(estimation: Estimation, _run: uuid.UUID) -> Worker:
    return Worker(Corrector(Estimator(estimation), RawReader()), os.cpu_count() or 1)


def _on_cluster(run: uuid.UUID, stage: Stage, jobs: Sequence[Job], settings: RunSettings) -> list[Any]:
    with _cluster_lock:
        worker = _cluster_worker(settings.estimation, run)
    return list(map(_awaited, stage(jobs, settings, worker)))


class Pool:
    def __init__(
        self, runner: Callable[[Stage, Sequence[Job], RunSettings], list[Any]], width: int, batch_size: int
    ) -> None:
        self._runner, self._width, self._batch_size = runner, width, batch_size

    def _batches(self, jobs: Sequence[Job]) -> Iterator[Sequence[Job]]:
        """They shrink towards the end, so that all threads finish together."""
        start = 0
        while start < len(jobs):
            size = max(1, min(self._batch_size, (len(jobs) - start) // (2 * self._width)))
            yield jobs[start : start + size]
            start += size

    def map(self, stage: Stage, jobs: Sequence[Job], settings: RunSettings) -> Iterator[Any]:
        """Results as they finish."""
        calls = (joblib.delayed(self._runner)(stage, batch, settings) for batch in self._batches(jobs))
        with closing(joblib.Parallel(return_as="generator_unordered", batch_size=1)(calls)) as results:
            yield from map(_awaited, chain.from_iterable(results))


@contextmanager
def local_pool(corrector: Corrector, jobs: int, batch_size: int) -> Iterator[Pool]:
    worker, seats, stopped = Worker(corrector, jobs), threading.Semaphore(jobs), threading.Event()

    def run(stage: Stage, batch: Sequence[Job], settings: RunSettings) -> list[Any]:
        with seats:
            return [] if stopped.is_set() else stage(batch, settings, worker)

    try:
        # With one job, joblib would use the main thread, where a signal could land between any two steps.
        with joblib.parallel_config("threading", n_jobs=max(jobs, 2)):
            yield Pool(run, jobs, batch_size)
    finally:  # after a signal or a full disk, let the files being written end cleanly
        stopped.set()
        corrector.close()
        for _ in range(jobs):
            seats.acquire()
        seats.release(jobs)
        worker.close()


@contextmanager
def cluster_pool(address: str, batch_size: int) -> Iterator[Pool]:
    try:
        from distributed import Client
    except ImportError as error:
        raise NightccError('--scheduler needs Dask; install it with: pip install ".[cluster]"') from error
    with ExitStack() as stack:
        try:
            client = stack.enter_context(Client(address, timeout=10))
            client.wait_for_workers(1, timeout=30)
        except (OSError, ValueError) as error:
            raise NightccError(f"no Dask scheduler with a worker answers at {address} ({error})") from error
        stack.enter_context(joblib.parallel_config("dask", n_jobs=-1))
        yield Pool(partial(_on_cluster, uuid.uuid4()), sum(client.nthreads().values()), batch_size)
