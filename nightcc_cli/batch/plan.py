"""From the inputs to a job for each raw."""

import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from nightcc_cli.batch.job import Job, RunSettings
from nightcc_cli.batch.stamps import is_our_dng
from nightcc_cli.errors import NightccError
from nightcc_cli.raw.find import Found, find_raws, is_raw_name, may_be_raw


def fold(name: object) -> str:
    """Equal for names that macOS or Windows would take for one file."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def _why_passed_over(found: Found, out: Path) -> str | None:
    if not may_be_raw(found.path):
        return "not a raw"
    # Or `correct X/* -o X --format dng` would correct its own results, anew on every run.
    is_inside = found.path.suffix == ".dng" and Path(os.path.realpath(found.path)).is_relative_to(os.path.realpath(out))
    return "one of the output folder's own DNGs" if is_inside and is_our_dng(found.path) else None


def plan(inputs: Sequence[Path], settings: RunSettings) -> list[Job]:
    """Names depend on neither the order of the inputs nor the disk's treatment of case."""
    is_ours = cache(is_our_dng)

    @cache
    def stems_in(folder: Path) -> Counter[str]:
        with suppress(OSError):
            raws = [name for name in os.listdir(folder) if is_raw_name(name) and not is_ours(folder / name)]
            return Counter(fold(os.path.splitext(name)[0]) for name in raws)
        return Counter()

    jobs: list[Job] = []
    for found in find_raws(inputs, skip_folder=settings.out):
        if found.is_named or not is_ours(found.path):
            # Judged by the folder, not by what was asked for, so that a shell loop gets the same names.
            shares_stem = stems_in(found.path.parent)[fold(found.path.stem)] > 1
            reason = _why_passed_over(found, settings.out) if found.is_named else None
            jobs.append(Job(found.path, found.relative, len(jobs), shares_stem, False, found.problem, reason))
    raws = [job for job in jobs if not job.passed_over]
    if not raws:
        raise NightccError(f"no raw files found in {', '.join(map(str, inputs[:3])) or 'the list'}")
    wanted = [[fold(path) for path in settings.targets(job.name).values()] for job in raws]
    claims = Counter(path for paths in wanted for path in paths)
    for job, paths in zip(raws, wanted, strict=True):
        job.is_contested = any(claims[path] > 1 for path in paths)
    return jobs
