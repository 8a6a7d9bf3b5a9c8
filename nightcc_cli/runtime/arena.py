"""Memory that a child process fills and its parent uses where it lies. A pipe would copy each photo twice."""

import mmap
import os
import tempfile
import weakref
from contextlib import suppress

_MEMORY_FOLDER = "/dev/shm"
IS_AVAILABLE = hasattr(mmap, "MAP_POPULATE") and os.access(_MEMORY_FOLDER, os.W_OK)
_arenas = weakref.WeakSet["Arena"]()


class Arena:
    """It holds one array at a time, and is free again once nothing refers to that."""

    def __init__(self) -> None:
        file = tempfile.TemporaryFile(dir=_MEMORY_FOLDER)  # noqa: SIM115
        self.descriptor, self._is_retired = file.fileno(), False
        self._lent = weakref.WeakSet[mmap.mmap]()
        weakref.finalize(self, file.close)
        _arenas.add(self)

    @property
    def is_free(self) -> bool:
        return not (self._lent or self._is_retired)

    def lend(self, size: int) -> mmap.mmap:
        memory = mmap.mmap(self.descriptor, size, mmap.MAP_SHARED | mmap.MAP_POPULATE)
        self._lent.add(memory)
        return memory


def fill(descriptor: int, data: memoryview) -> bool:
    """The child's side. Returns whether it worked: a container may allow little of this memory."""
    with suppress(OSError):
        os.ftruncate(descriptor, len(data))
        if os.pwrite(descriptor, data, 0) == len(data):
            return True
    os.ftruncate(descriptor, 0)
    return False


def _retire_what_is_lent() -> None:
    """A forked process inherits the array, and we cannot know when it has done with it."""
    for arena in _arenas:
        arena._is_retired = not arena.is_free


if IS_AVAILABLE:
    os.register_at_fork(before=_retire_what_is_lent)
