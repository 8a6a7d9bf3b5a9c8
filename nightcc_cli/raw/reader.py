"""Decoding in child processes, one for each thread that asks."""

import threading
from pathlib import Path

from nightcc_cli.errors import NightccError
from nightcc_cli.isolation import Child, ChildLost
from nightcc_cli.raw.frame import Frame

PATIENCE_SECONDS = 30.0  # plus two for each megabyte


class RawReader:
    """`threads` is how many cores each child may use for LibRaw's own demosaic."""

    def __init__(self, ready: int = 0, threads: int = 1) -> None:
        self._threads, self._lock = threads, threading.Lock()
        self._all: list[Child] = []
        self._closed = False
        self._idle = [self._start() for _ in range(ready)]

    def _start(self) -> Child:
        self._all.append(Child("decoder", "nightcc_cli.raw.decode", self._threads))
        return self._all[-1]

    def read(self, path: Path) -> Frame:
        if not path.is_file():
            raise NightccError("no such file")
        with self._lock:
            if self._closed:
                raise NightccError("the run was stopped")
            child = self._idle.pop() if self._idle else self._start()
        try:
            seconds = PATIENCE_SECONDS + 2 * path.stat().st_size / 1e6
            return child.call("nightcc_cli.raw.decode:decode", path.absolute(), seconds=seconds)
        except ChildLost as error:
            raise NightccError(f"{error}; the file is probably damaged, so copy it from the card again") from error
        finally:
            self._idle.append(child)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for child in self._all:
            child.close()
