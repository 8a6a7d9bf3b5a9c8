"""From the inputs to a job for each raw."""

import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from nightcc_cli.batch.job import Job, RunSettings
from nightcc_cli.batch.stamps import is_ours
from nightcc_cli.errors import NightccError
from nightcc_cli.raw.find import Found, find_raws, is_image_name, is_raw_name, may_be_raw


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


def plan(inputs: Sequence[Path], settings: RunSettings, images: bool = False) -> list[Job]:
    """Names depend on neither the order of the inputs nor the disk's treatment of case."""
    is_output = cache(is_ours)

    @cache
    def stems_in(folder: Path, with_images: bool) -> Counter[str]:
        with suppress(OSError):
            names = (name for name in os.listdir(folder) if is_raw_name(name) or (with_images and is_image_name(name)))
            raws = [name for name in names if not is_output(folder / name)]
            return Counter(fold(os.path.splitext(name)[0]) for name in raws)
        return Counter()

    jobs: list[Job] = []
    for found in find_raws(inputs, settings.out, images):
        if found.is_named or not is_output(found.path):
            # Judged by the folder, not by what was asked for, so that a shell loop gets the same names.
            # A raw's name never depends on the images beside it.
            shares_stem = stems_in(found.path.parent, is_image_name(found.path.name))[fold(found.path.stem)] > 1
            reason = _why_passed_over(found, settings.out) if found.is_named else None
            jobs.append(Job(found.path, found.relative, len(jobs), shares_stem, False, found.problem, reason))
    raws = [job for job in jobs if not job.passed_over]
    if not raws:
        raise NightccError(
            f"no raw files found in {', '.join(map(str, inputs[:3])) or 'the list'}"
            + "; --images takes others too" * (not images)
        )
    wanted = [[fold(path) for path in settings.file_names(job.name).values()] for job in raws]
    claims = Counter(path for paths in wanted for path in paths)
    for job, paths in zip(raws, wanted, strict=True):
        job.is_contested = any(claims[path] > 1 for path in paths)
    return jobs
