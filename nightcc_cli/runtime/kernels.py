"""The one way that loops are compiled."""

import importlib
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, cast

_OPTIONS = {"fastmath": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_importing = threading.Lock()


def load_compiler() -> ModuleType:
    """Numba is slow to import, and a run with nothing to do needs none of it."""
    with _importing:  # its modules import one another, which two threads cannot do at once
        return importlib.import_module("numba")


@cache
def _folder_digest(folder: Path) -> str:
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in sorted(folder.glob('*.py')))):08x}"


class _Deferred:
    """Stands for a compiled function, both to Python and to other kernels, and makes it on first use."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make, self._made, self._lock = make, None, threading.Lock()

    def _dispatcher(self) -> Any:
        if self._made is None:
            with self._lock:
                self._made = self._made or self._make()
        return self._made

    @property
    def _numba_type_(self) -> Any:
        return self._dispatcher()._numba_type_

    def __call__(self, *args: Any) -> Any:
        return self._dispatcher()(*args)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile once, cache beside the source or else in the user's cache folder, and run without the GIL."""

    def make() -> Any:
        # Numba notices changes only to a kernel's own file, and would keep stale copies of its callees.
        function.__qualname__ += "_" + _folder_digest(Path(function.__code__.co_filename).parent)
        dispatcher = load_compiler().njit(**_OPTIONS)(function)
        from nightcc_cli.runtime.kernel_cache import KernelCache

        with suppress(RuntimeError):  # no writable folder at all
            dispatcher._cache = KernelCache(function)
        return dispatcher

    return cast(Function, _Deferred(make))


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """For a loop that only kernels call and that makes no arrays. It compiles far sooner, and counts no references."""
    options = _OPTIONS | {"no_cpython_wrapper": True, "_nrt": False}
    return cast(Function, _Deferred(lambda: load_compiler().njit(**options)(function)))
