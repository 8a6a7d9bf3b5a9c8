"""Running the stages on this machine: on threads, and in worker processes once threads would queue for the GIL."""

import queue
import uuid
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Any

from nightcc_cli.api import Corrector
from nightcc_cli.batch.job import Job, Outcome, RunSettings
from nightcc_cli.batch.plan import inputs_among
from nightcc_cli.batch.pool import Pool, Stage, own_worker, run_remotely
from nightcc_cli.batch.worker import Worker
from nightcc_cli.runtime import machine
from nightcc_cli.runtime.child import Child, ChildLost
from nightcc_cli.runtime.signals import on_stop

_THREADS = 2  # more jobs than this get a process each
_MIN_PHOTOS_A_PROCESS = 4  # with fewer, starting it costs more than it saves
_DECODER_BYTES, _PROCESS_BYTES = 60 << 20, 250 << 20  # before any photo


def serve(run: uuid.UUID, stage: Stage, jobs: Sequence[Job], settings: RunSettings) -> list[Any]:
    """In a worker process. After a signal it finishes the file in hand, and the rest of the batch fails at once."""
    reader = own_worker(run, settings).corrector.reader
    with on_stop(lambda _: reader.refuse_more()):
        return run_remotely(run, stage, jobs, settings)


class LocalPool(Pool):
    """A batch needs a seat: a worker process, or None for one of this process's threads."""

    def __init__(self, corrector: Corrector, jobs: int, batch_size: int, photos: int) -> None:
        super().__init__(jobs, batch_size)
        self._worker, self._threads = Worker(corrector, jobs), ThreadPoolExecutor(jobs, "job")
        count = min(jobs - _THREADS, photos // _MIN_PHOTOS_A_PROCESS)
        count = count if count > 0 and corrector.estimator.device == "cpu" else 0
        self._processes = [Child("worker", __name__) for _ in range(count)]
        self._seats = queue.LifoQueue[Child | None]()
        for seat in (*self._processes, *[None] * (jobs - count)):
            self._seats.put(seat)

    def _run(self, stage: Stage, batch: Sequence[Job], settings: RunSettings) -> list[Any]:
        seat = self._seats.get()
        try:
            if not seat:
                return stage(inputs_among(batch), settings, self._worker)
            on_cpu = replace(settings, estimation=replace(settings.estimation, device="cpu"))
            return seat.call(f"{__name__}:serve", self._id, stage, batch, on_cpu)
        except ChildLost as error:
            return [Outcome(job, "failed", message=f"{error}; run the same command again") for job in batch]
        finally:
            self._seats.put(seat)

    def _run_all(self, stage: Stage, batches: Iterable[Sequence[Job]], settings: RunSettings) -> Generator[list[Any]]:
        for future in as_completed(self._threads.submit(self._run, stage, batch, settings) for batch in batches):
            yield future.result()

    @contextmanager
    def _narrowed(self, width: int) -> Iterator[None]:
        """With only so many seats, and none holding memory from earlier photos."""
        seats = [self._seats.get() for _ in range(self._width)]
        self._worker.corrector.reader.rest()
        for process in self._processes:
            process.rest()
        try:
            for _ in range(width):
                self._seats.put(seats.pop(seats.index(None) if None in seats else 0))
            yield
        finally:
            for seat in seats:
                self._seats.put(seat)

    def map(self, stage: Stage, jobs: Sequence[Job], settings: RunSettings) -> Iterator[Any]:
        """A photo that needs more than its share of the memory waits until the end, when fewer run at a time."""
        width, memory = self._width, machine.memory_for_photos()
        overhead = _DECODER_BYTES + _PROCESS_BYTES * bool(self._processes)
        while jobs:
            waiting: list[Outcome] = []
            with ExitStack() as stack:
                if width < self._width:
                    stack.enter_context(self._narrowed(width))
                for result in super().map(stage, jobs, replace(settings, memory_a_job=memory // width - overhead)):
                    if isinstance(result, Outcome) and result.memory_needed and width > 1:
                        waiting.append(result)
                    else:
                        yield result
            jobs, needed = [each.job for each in waiting], max((each.memory_needed for each in waiting), default=1)
            width = max(1, min(width - 1, memory // (needed + overhead)))

    def close(self) -> None:
        """After a signal or a full disk, let the files being written end cleanly."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._worker.corrector.close()
        for process in self._processes:
            process.ask_to_stop()
        self._threads.shutdown()
        for process in self._processes:
            process.close()
        self._worker.close()


@contextmanager
def local_pool(corrector: Corrector, jobs: int, batch_size: int, photos: int) -> Iterator[Pool]:
    with closing(LocalPool(corrector, jobs, batch_size, photos)) as pool:
        yield pool
