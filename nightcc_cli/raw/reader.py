"""Decoding in child processes, one for each thread that asks."""

import os
import threading
import weakref
from pathlib import Path
from typing import TYPE_CHECKING

from nightcc_cli.errors import NightccError
from nightcc_cli.runtime.child import Child, ChildLost

if TYPE_CHECKING:  # this module stays light, so that a decoder can be started before the slow imports
    from nightcc_cli.raw.frame import Frame

TIMEOUT_SECONDS, _SECONDS_A_MEGABYTE = 30.0, 2
_readers = weakref.WeakSet["RawReader"]()


class RawReader:
    """`threads` is how many cores one photo may use."""

    def __init__(self, ready: int = 0, threads: int = 1) -> None:
        self.threads, self._closed = threads, False
        self._forget_children()
        self._idle += [self._start() for _ in range(ready)]
        _readers.add(self)

    def _forget_children(self) -> None:
        self._lock, self._all, self._idle = threading.Lock(), list[Child](), list[Child]()

    def _start(self) -> Child:
        # LibRaw passes times through the local zone, and reads a CRW's as if that were UTC.
        self._all.append(Child("decoder", "nightcc_cli.raw.decode", self.threads, {"TZ": "UTC0"}))
        return self._all[-1]

    def read(self, path: Path, encoding: str = "auto", max_bytes: int | None = None) -> "Frame":
        """Raises NeedsMemory if the photo would take more than `max_bytes`."""
        size = path.stat().st_size if os.path.isfile(path) else 0
        with self._lock:
            if self._closed:
                raise NightccError("the decoder has been closed")
            self._idle.sort(key=lambda child: child.has_free_arena)
            child = self._idle.pop() if self._idle else self._start()
        try:
            seconds = TIMEOUT_SECONDS + _SECONDS_A_MEGABYTE * size / 1e6
            return child.call("nightcc_cli.raw.decode:decode", path.absolute(), encoding, max_bytes, seconds=seconds)
        except ChildLost as error:
            raise NightccError(f"{error}; the file is probably damaged, so copy it from the card again") from error
        finally:
            with self._lock:
                self._idle.append(child)

    def rest(self) -> None:
        """Give back the memory that the decoders keep for the next photo."""
        for child in self._all:
            child.rest()

    def refuse_more(self) -> None:
        self._closed = True

    def close(self) -> None:
        with self._lock:
            self.refuse_more()
        for child in self._all:
            child.close()


def _after_fork() -> None:
    """The decoders are the parent's. A forked process starts its own."""
    for reader in _readers:
        reader._forget_children()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
