"""The cores and memory that this process may really use, containers included."""

from contextlib import suppress
from pathlib import Path

import joblib
import psutil

_MEMORY_A_JOB = 800 << 20  # enough for a 61 MP file
_MEMORY_FOR_MODEL = 400 << 20
_CGROUP_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def available_memory() -> int:
    limits = [psutil.virtual_memory().available]
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # absent, or "max"
            limits.append(int(path.read_text()))
    return min(limits)


def cores() -> int:
    return joblib.cpu_count()


def default_jobs() -> int:
    return max(1, min(cores(), (available_memory() - _MEMORY_FOR_MODEL) // _MEMORY_A_JOB))
