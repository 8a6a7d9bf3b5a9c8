"""From the inputs to a job for each raw."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path

from nightcc_cli.batch.job import Job, RunSettings
from nightcc_cli.batch.stamps import is_ours
from nightcc_cli.errors import NightccError
from nightcc_cli.raw.find import Found, find_raws, is_image_name, is_raw_name, may_be_raw

_CHECKED_AT_ONCE = 2000


def fold(name: object) -> str:
    """Equal for names that macOS or Windows would take for one file."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def _why_passed_over(found: Found, out: Path) -> str | None:
    if not (is_image_name(found.path.name) or may_be_raw(found.path)):
        return "not a raw or an image"
    # Or `correct X/* -o X` would correct its own results, anew on every run.
    is_inside = not is_raw_name(found.path.name) or found.path.suffix == ".dng"
    is_inside = is_inside and Path(os.path.realpath(found.path)).is_relative_to(os.path.realpath(out))
    return "one of the output folder's own files" if is_inside and is_ours(found.path) else None


def _stems(folder: Path, with_images: bool) -> Counter[str]:
    """How many inputs there have each stem. Files are opened only where that could change a name."""
    names = defaultdict[str, list[str]](list)
    with suppress(OSError):
        for name in os.listdir(folder):
            if is_raw_name(name) or (with_images and is_image_name(name)):
                names[fold(os.path.splitext(name)[0])].append(name)
    return Counter(
        {stem: sum(not is_ours(folder / name) for name in alike) for stem, alike in names.items() if alike[1:]}
    )


def inputs_among(jobs: Sequence[Job]) -> list[Job]:
    """Without those that planning left unopened, and that turn out to be our own outputs."""
    return [job for job in jobs if not (job.may_be_output and is_ours(job.source))]


def _contested(jobs: list[Job], settings: RunSettings) -> list[Job]:
    wanted = [list(map(fold, settings.file_names(job.name).values())) for job in jobs]
    claims = Counter(chain.from_iterable(wanted))
    return [job for job, paths in zip(jobs, wanted, strict=True) if max(map(claims.__getitem__, paths)) > 1]


def plan(inputs: Sequence[Path], settings: RunSettings, images: bool = False, is_exact: bool = False) -> list[Job]:
    """Names depend on neither the order of the inputs nor the disk's treatment of case.

    Of very many files, those that may be our own outputs are left for the workers to open, unless `is_exact`.
    """
    files, stems, jobs = find_raws(inputs, settings.out, images), cache(_stems), list[Job]()
    for number, found in enumerate(files):
        is_deferred = not (found.is_named or is_exact) and len(jobs) >= _CHECKED_AT_ONCE
        if found.is_named or is_deferred or not is_ours(found.path):
            # Judged by the folder, not by what was asked for, so that a shell loop gets the same names.
            # A raw's name never depends on the images beside it.
            shares_stem = stems(found.path.parent, is_image_name(found.path.name))[fold(found.path.stem)] > 1
            reason = _why_passed_over(found, settings.out) if found.is_named else None
            jobs.append(Job(found.path, found.relative, number, shares_stem, False, found.problem, reason, is_deferred))
    raws = [job for job in jobs if not job.passed_over]
    if not raws:
        raise NightccError(
            f"no raw files found in {', '.join(map(str, inputs[:3])) or 'the list'}"
            + "; --images takes others too" * (not images)
        )
    for job in _contested(inputs_among(_contested(raws, settings)), settings):
        job.is_contested = True
    return jobs
