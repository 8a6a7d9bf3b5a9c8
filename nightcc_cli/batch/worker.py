"""What the stages of a run share, here or on one worker of a cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import BoundedSemaphore, Lock
from typing import Any

from nightcc_cli.api import Correction, Corrector
from nightcc_cli.batch.failures import attempt
from nightcc_cli.batch.job import Job, Outcome, RunSettings
from nightcc_cli.batch.library import Library, Placement
from nightcc_cli.errors import NightccError
from nightcc_cli.raw.frame import Frame
from nightcc_cli.raw.identity import Identity, identify
from nightcc_cli.runtime.kernels import load_compiler

_GPU_BATCH_BYTES = 256 << 20  # of decoded frames that wait for one another
_SYNCS_A_JOB = 4


def identify_job(job: Job) -> Identity:
    if job.problem:
        raise NightccError(job.problem)
    return identify(job.source)


class Worker:
    def __init__(self, corrector: Corrector, jobs: int) -> None:
        self.corrector, self._library = corrector, Library()
        self._syncers = ThreadPoolExecutor(_SYNCS_A_JOB * jobs, "sync")
        self._unsynced, self._unopened = BoundedSemaphore(_SYNCS_A_JOB * jobs), Lock()

    def place(self, job: Job, settings: RunSettings, identity: Identity | None = None) -> Placement:
        return self._library.place(
            job, identity or identify_job(job), settings, lambda: self.read(job, settings).metadata
        )

    def read(self, job: Job, settings: RunSettings) -> Frame:
        return self.corrector.read(job.source, settings.memory_a_job)

    def estimated(self, jobs: Sequence[Job], settings: RunSettings) -> Iterator[tuple[Job, Correction | Outcome]]:
        """Each job, decoded and with its light. Only a GPU gains from holding frames back for a batch."""
        held: list[tuple[Job, Frame]] = []
        is_batched = bool(jobs) and self.corrector.estimator.device != "cpu"
        if jobs and self._unopened.acquire(blocking=False):
            # These are slow, so decoding goes on meanwhile.
            self._syncers.submit(self.corrector.estimator.load)
            self._syncers.submit(load_compiler)
        for job in jobs:
            frame = attempt(job, settings, self.read, job, settings)
            if isinstance(frame, Outcome):
                yield job, frame
                continue
            held.append((job, frame))
            del frame
            if not is_batched or sum(f.data.nbytes for _, f in held) > _GPU_BATCH_BYTES:
                yield from self._estimate(held, settings)
        yield from self._estimate(held, settings)

    def _estimate(
        self, held: list[tuple[Job, Frame]], settings: RunSettings
    ) -> Iterator[tuple[Job, Correction | Outcome]]:
        """Empties `held`."""
        if not held:
            return
        self.corrector.estimator.load()  # a bad model stops the run
        results = attempt(held[0][0], settings, self.corrector.correct_frames, [f for _, f in held], settings.look)
        if isinstance(results, list):
            while held:
                yield held.pop(0)[0], results.pop(0)
        elif len(held) == 1:
            yield held.pop()[0], results
        while held:  # one at a time, to find whose fault it was
            yield from self._estimate([held.pop(0)], settings)

    def in_background(self, work: Callable[[], Any]) -> Future[Any]:
        """For waiting on the disk while the next photo is made. It blocks once the disk has fallen behind."""
        self._unsynced.acquire()
        future = self._syncers.submit(work)
        future.add_done_callback(lambda _: self._unsynced.release())
        return future

    def close(self) -> None:
        """Waits for the files that are on their way to the disk."""
        self._syncers.shutdown()
