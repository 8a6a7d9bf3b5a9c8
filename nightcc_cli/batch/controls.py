"""Giving each job the picks and the mask that the user meant for it."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from nightcc_cli.batch.job import Job
from nightcc_cli.batch.plan import fold
from nightcc_cli.containers.blob import file_digest
from nightcc_cli.develop.mask import MASK_SUFFIXES, read_mask
from nightcc_cli.errors import NightccError
from nightcc_cli.raw.picks_file import Names, Pick, read_picks


def names_of(jobs: Sequence[Job]) -> Names:
    return Names([job.source for job in jobs], [job.relative for job in jobs])


def give_picks(jobs: Sequence[Job], path: Path) -> list[Pick]:
    """Returns those that are for other raws."""
    assigned, spare = names_of(jobs).assign(read_picks(path))
    for index, picks in assigned.items():
        jobs[index].picks = tuple({(pick.x, pick.y): pick for pick in picks}.values())
    return spare


def give_masks(jobs: Sequence[Job], path: Path) -> None:
    """An image serves every job. In a folder, `trip/X.png` or `trip/X.ARW.png` serves `trip/X.ARW`."""
    masks: dict[str, list[Path]] = {}
    if path.is_dir():
        for file in sorted(path.rglob("*")):
            if file.suffix.lower() in MASK_SUFFIXES:
                masks.setdefault(fold(file.relative_to(path).with_suffix("").as_posix()), []).append(file)
    else:
        read_mask(path)
    digest = cache(file_digest)
    for job in jobs:
        names = (fold(name.as_posix()) for name in (job.relative, job.relative.with_suffix("")))
        found = next(filter(None, map(masks.get, names)), []) if path.is_dir() else [path]
        if len(found) > 1:
            raise NightccError(f"both {found[0]} and {found[1]} could be the mask for {job.source}; remove one")
        if found:
            job.mask, job.mask_digest = found[0].absolute(), digest(found[0])
    if not any(job.mask for job in jobs):
        raise NightccError(f"{path} has no mask for any of these raws; that for trip/X.ARW is trip/X.png")
