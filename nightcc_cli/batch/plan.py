"""Which file each raw becomes."""

import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from nightcc_cli.batch.stamps import read_stamp
from nightcc_cli.errors import NightccError
from nightcc_cli.raw.find import find_raws, is_raw_name
from nightcc_cli.raw.integrity import open_tiff
from nightcc_cli.settings import SUFFIXES, Output

MAP_KINDS = ("illuminant", "uncertainty")


@dataclass(slots=True)
class Job:
    source: Path
    out: Path
    name: str  # under `out`, without a suffix
    problem: str | None = None
    number: int = 0

    def targets(self, output: Output) -> dict[str, Path]:
        maps = {kind: self.out / "maps" / f"{self.name}.{kind}.tif" for kind in MAP_KINDS if output.maps}
        return {"photo": self.out / (self.name + SUFFIXES[output.format])} | maps


def _fold(name: object) -> str:
    """Equal for names that macOS or Windows would take for one file."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        stat = path.stat()
        return stat.st_dev, stat.st_ino
    return None


def _is_original_dng(path: Path) -> bool:
    if path.suffix != ".dng" or not path.is_file() or read_stamp(path):
        return False
    tiff = open_tiff(path.read_bytes())
    return bool(tiff and 50706 in tiff.pages.first.tags)


def plan(inputs: Sequence[Path], out: Path, output: Output) -> list[Job]:
    """Names depend on neither the order of the inputs nor the disk's treatment of case."""
    real_out = out.resolve()

    def is_source(path: Path) -> bool:
        return not (path.suffix == ".dng" and path.resolve().is_relative_to(real_out) and read_stamp(path))

    @cache
    def stems_in(folder: Path) -> Counter[str]:
        with suppress(OSError):
            return Counter(_fold(path.stem) for path in folder.iterdir() if is_raw_name(path.name) and is_source(path))
        return Counter()

    jobs: list[Job] = []
    for found in find_raws(inputs, skip_folder=out):
        if is_source(found.path):
            # Judged by the folder, not by what was asked for, so that a shell loop gets the same names.
            has_twin = stems_in(found.path.parent)[_fold(found.path.stem)] > 1
            name = found.relative.parent / (found.relative.name if has_twin else found.relative.stem)
            jobs.append(Job(found.path, out, str(name), found.problem, len(jobs)))
    if not jobs:
        raise NightccError(f"no raw files found in {', '.join(map(str, inputs[:3])) or 'the list'}")

    claims = Counter(_fold(path) for job in jobs for path in job.targets(output).values())
    sources = {_identity(job.source) for job in jobs} - {None}
    for job in jobs:
        if any(claims[_fold(path)] > 1 for path in job.targets(output).values()):
            job.name += "." + hashlib.sha256(os.fsencode(job.source.parent.resolve() / job.source.name)).hexdigest()[:8]
        for path in job.targets(output).values():
            if _identity(path) in sources or _is_original_dng(path):
                job.problem = f"{path} is an original raw, which is never replaced; choose another output folder"
    return jobs
