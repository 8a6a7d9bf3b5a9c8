"""Calling functions in a child process, so that a crash or hang costs one call and nothing else."""

import gc
import os
import pickle
import pkgutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any

from nightcc_cli.errors import NightccError
from nightcc_cli.runtime.arena import IS_AVAILABLE, Arena, fill

_START = "import sys; sys.path[:] = sys.argv[1:]; from nightcc_cli.runtime.child import serve; serve()"
# glibc would otherwise hand each photo's memory back to the system and fault it in again for the next.
_REUSE_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(256 << 20), "MALLOC_TRIM_THRESHOLD_": str(512 << 20)}
_MIN_ARENA_BYTES = 4 << 20


def _send(message: object, pipe: IO[bytes], arena: int | None = None) -> None:
    """The first large array goes into `arena`, if there is one."""
    buffers: list[pickle.PickleBuffer] = []
    body = pickle.dumps(message, 5, buffer_callback=buffers.append)
    arrays = [buffer.raw() for buffer in buffers]
    large = next((array for array in arrays if len(array) > _MIN_ARENA_BYTES), None)
    shared = large if large and arena and fill(arena, large) else None
    pickle.dump((body, [(len(array), array is shared) for array in arrays]), pipe)
    pipe.writelines(array for array in arrays if array is not shared)
    pipe.flush()


def _receive(pipe: IO[bytes], arena: Arena | None = None) -> Any:
    """Other arrays land in NumPy's own memory, whose large pages cost far less to fill than a bytearray's."""
    import numpy as np

    def array(size: int, is_shared: bool) -> Any:
        if arena and is_shared:
            return arena.lend(size)
        if pipe.readinto(memory := np.empty(size, np.uint8).data) != size:  # type: ignore[attr-defined]
            raise EOFError
        return memory

    body, places = pickle.load(pipe)
    return pickle.loads(body, buffers=[array(*place) for place in places])


class ChildLost(NightccError):
    """The child crashed, was killed or ran out of time."""


class Child:
    """Runs functions named as "module:function". It starts at once, and again after it is lost."""

    def __init__(self, role: str, preload: str, threads: int = 1, variables: dict[str, str] | None = None) -> None:
        self._role, self._preload = role, preload
        self._variables = {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"} | (variables or {})
        self._lock, self._closed = threading.Lock(), False
        self._process = self._start()

    def _start(self) -> "subprocess.Popen[bytes]":
        self._arena = Arena() if IS_AVAILABLE else None
        process = subprocess.Popen(
            [sys.executable, "-c", _START, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # LibRaw prints its own line for errors that it also raises
            pass_fds=[self._arena.descriptor] if self._arena else [],
            env=_REUSE_MEMORY | dict(os.environ) | self._variables,
        )
        assert process.stdin and process.stdout
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):  # a wider pipe means fewer hand-overs, but a user's share of them is limited
                fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, 1 << 20)
        _send(self._preload, process.stdin)
        return process

    @property
    def has_free_arena(self) -> bool:
        return bool(self._arena and self._arena.is_free)

    def call(self, function: str, *arguments: object, seconds: float | None = None) -> Any:
        with self._lock:
            if self._process.poll() is not None and not self._closed:
                self._stop()
                self._process = self._start()
            process = self._process
            assert process.stdin and process.stdout
            timer = threading.Timer(seconds or threading.TIMEOUT_MAX / 2, process.kill)
            timer.daemon = True
            timer.start()
            try:
                arena = self._arena if self.has_free_arena else None
                _send((function, arguments, arena and arena.descriptor), process.stdin)
                failed, answer = _receive(process.stdout, arena)
            except BaseException as error:
                self._stop()  # half an answer may be left in the pipe
                if not isinstance(error, EOFError | OSError | ValueError | pickle.UnpicklingError):
                    raise
                timer.join(0.05)
                what = "crashed or was killed" if timer.is_alive() else f"gave no answer in {seconds:.0f} s"
                raise ChildLost(f"the {self._role} {what}") from None
            finally:
                timer.cancel()
        if failed:
            raise answer
        return answer

    def _stop(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:
            self._arena = None

    def rest(self) -> None:
        """Give its memory back. The next call starts it again."""
        with self._lock:
            self._stop()

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def close(self) -> None:
        self._closed = True
        self._process.kill()
        with self._lock:
            self._stop()


def serve() -> None:
    """The child's side. It ends when the parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests, answers = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stray print must not land among the answers
    gc.disable()  # importing makes many objects, none of them garbage
    pkgutil.resolve_name(_receive(requests))
    gc.freeze()
    gc.enable()
    while requests.peek(1):
        function, arguments, arena = _receive(requests)
        try:
            answer = (False, pkgutil.resolve_name(function)(*arguments))
        except NightccError as error:
            answer = (True, error)
        except Exception as error:
            answer = (True, NightccError(f"{type(error).__name__}: {error}"))
        _send(answer, answers, arena)
        del answer
        gc.collect()  # tifffile's objects form cycles, each of which holds a whole file
    os._exit(0)
