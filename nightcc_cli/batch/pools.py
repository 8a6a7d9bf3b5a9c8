"""Where batches run: on threads here, or on a Dask cluster. Both go through joblib."""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import joblib

from nightcc_cli.api import Corrector
from nightcc_cli.batch.work import Order
from nightcc_cli.errors import NightccError
from nightcc_cli.helpers import Helpers
from nightcc_cli.settings import Estimation

Work = Callable[[Any, Order, Corrector], list[Any]]
_worker_lock = threading.Lock()
# joblib takes a run that was stopped early for a programming slip.
warnings.filterwarnings("ignore", r"\d+ tasks ", UserWarning, "joblib")


@lru_cache(1)
def _worker_corrector(estimation: Estimation, _model_key: str) -> Corrector:
    return Corrector(estimation, Helpers(estimation))


def _on_worker(work: Work, batch: object, order: Order) -> list[Any]:
    with _worker_lock:
        corrector = _worker_corrector(order.estimation, order.model_key)
    return work(batch, order, corrector)


class Pool:
    def __init__(self, runner: Callable[[Work, Any, Order], list[Any]], width: int, batch_size: int) -> None:
        self._runner, self._width, self._batch_size = runner, width, batch_size

    def _batches(self, items: Iterator[Any], count: int) -> Iterator[list[Any]]:
        """They shrink towards the end, so that all jobs finish together."""
        while batch := list(islice(items, max(1, min(self._batch_size, count // (2 * self._width))))):
            count -= len(batch)
            yield batch

    def map(self, work: Work, items: Iterable[Any], count: int, order: Order) -> Iterator[Any]:
        """Results as they finish."""
        calls = (joblib.delayed(self._runner)(work, batch, order) for batch in self._batches(iter(items), count))
        with closing(joblib.Parallel(return_as="generator_unordered", batch_size=1)(calls)) as results:
            yield from chain.from_iterable(results)


@contextmanager
def local_pool(estimation: Estimation, helpers: Helpers, jobs: int, batch_size: int) -> Iterator[Pool]:
    corrector, seats = Corrector(estimation, helpers), threading.Semaphore(jobs)

    def run(work: Work, batch: object, order: Order) -> list[Any]:
        with seats:
            return work(batch, order, corrector)

    try:
        with joblib.parallel_config("threading", n_jobs=jobs):
            yield Pool(run, jobs, batch_size)
    finally:  # after Ctrl-C, let the files being written end cleanly
        helpers.close()
        for _ in range(jobs):
            seats.acquire()
        seats.release(jobs)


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
        yield Pool(_on_worker, sum(client.nthreads().values()), batch_size)
