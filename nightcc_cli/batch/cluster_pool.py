"""Running the stages on a Dask cluster."""

import warnings
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import joblib

from nightcc_cli.batch.job import Job, RunSettings
from nightcc_cli.batch.pool import Pool, Stage, run_remotely
from nightcc_cli.errors import NightccError

# joblib takes a run that was stopped early for a programming slip.
warnings.filterwarnings("ignore", r"\d+ tasks ", UserWarning, "joblib")


class _ClusterPool(Pool):
    def _run_all(self, stage: Stage, batches: Iterable[Sequence[Job]], settings: RunSettings) -> Generator[list[Any]]:
        calls = (joblib.delayed(run_remotely)(self._id, stage, batch, settings) for batch in batches)
        return joblib.Parallel(return_as="generator_unordered", batch_size=1)(calls)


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
        yield _ClusterPool(sum(client.nthreads().values()), batch_size)
