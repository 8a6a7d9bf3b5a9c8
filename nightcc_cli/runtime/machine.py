"""The cores and memory that this process may really use, containers included."""

from contextlib import suppress
from pathlib import Path

import psutil

_MEMORY_A_JOB = 800 << 20  # a larger photo waits until fewer run at a time
_MEMORY_FOR_MODEL = 200 << 20
_CGROUP_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def available_memory() -> int:
    limits = [psutil.virtual_memory().available]
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # absent, or "max"
            limits.append(int(path.read_text()))
    return min(limits)


def cores() -> int:
    import joblib  # slow to import, and one photo needs none of it

    return joblib.cpu_count()


def memory_for_photos() -> int:
    return available_memory() - _MEMORY_FOR_MODEL


def default_jobs() -> int:
    return max(1, min(cores(), memory_for_photos() // _MEMORY_A_JOB))
