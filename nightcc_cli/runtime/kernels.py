"""The one way that loops are compiled."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {"fastmath": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _folder_digest(folder: Path) -> str:
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in sorted(folder.glob('*.py')))):08x}"


def kernel(function: Function) -> Function:
    """Compile once, cache beside the source or else in the user's cache folder, and run without the GIL."""
    # Numba notices changes only to a kernel's own file, and after an upgrade would keep stale copies of its callees.
    function.__qualname__ += "_" + _folder_digest(Path(function.__code__.co_filename).parent)
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no writable folder at all
        return numba.njit(**_OPTIONS)(function)


def inner(function: Function) -> Function:
    """For a loop that only kernels call and that makes no arrays. It compiles far sooner, and counts no references."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "_nrt": False}
    return numba.njit(**options)(function)
