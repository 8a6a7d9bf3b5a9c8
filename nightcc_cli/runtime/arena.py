"""Memory that a child process fills and its parent uses where it lies. A pipe would copy each photo twice."""

import mmap
import os
import weakref

IS_AVAILABLE = hasattr(os, "memfd_create")
_arenas = weakref.WeakSet["Arena"]()


class Arena:
    """It holds one array at a time, and is free again once nothing refers to that."""

    def __init__(self) -> None:
        self.descriptor, self._is_retired = os.memfd_create("nightcc"), False
        self._lent = weakref.WeakSet[mmap.mmap]()
        weakref.finalize(self, os.close, self.descriptor)
        _arenas.add(self)

    @property
    def is_free(self) -> bool:
        return not (self._lent or self._is_retired)

    def lend(self, size: int) -> mmap.mmap:
        memory = mmap.mmap(self.descriptor, size, mmap.MAP_SHARED | mmap.MAP_POPULATE)
        self._lent.add(memory)
        return memory


def fill(descriptor: int, data: memoryview) -> bool:
    """The child's side. Returns whether it worked, which a limit on file sizes can prevent."""
    try:
        os.ftruncate(descriptor, len(data))
        return os.pwrite(descriptor, data, 0) == len(data)
    except OSError:
        return False


def _retire_what_is_lent() -> None:
    """A forked process inherits the array, and we cannot know when it has done with it."""
    for arena in _arenas:
        arena._is_retired = not arena.is_free


if IS_AVAILABLE:
    os.register_at_fork(before=_retire_what_is_lent)
