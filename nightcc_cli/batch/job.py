"""What a run is made of: its settings, a job for each raw, and each job's outcome."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from nightcc_cli.settings import SUFFIXES, Estimation, Look, Output

PHOTO, MAP_KINDS = "photo", ("illuminant", "uncertainty")
Summary = tuple[float, ...]  # the dominant light's r, g and b, then the mean uncertainty in degrees


@dataclass(frozen=True)
class RunSettings:
    out: Path
    estimation: Estimation
    look: Look
    output: Output
    update: bool = False
    overwrite: bool = False
    sequence: bool = False
    report: bool = False
    model_digest: str = ""
    scratch: Path = Path()

    def targets(self, name: str) -> dict[str, Path]:
        """The files that this run makes under `name`, by kind."""
        maps = {kind: map_path(self.out, name, kind) for kind in MAP_KINDS if self.output.maps}
        return {PHOTO: self.out / (name + SUFFIXES[self.output.format])} | maps


def map_path(out: Path, name: str, kind: str) -> Path:
    return out / f"maps/{name}.{kind}.tif"


@dataclass(slots=True)
class Window:
    """The frames of a time-lapse that one frame's light is steadied with."""

    numbers: list[int]  # of jobs, in capture order
    digest: str
    sequence_digest: str  # of all frames, on which automatic exposure depends
    exposure_ev: float | None = None


@dataclass(slots=True)
class Job:
    source: Path
    relative: Path  # the raw's path below its input folder
    number: int
    shares_stem: bool = False  # another raw in its folder has the same stem
    is_contested: bool = False  # another job of this run wants the same name
    problem: str | None = None
    passed_over: str | None = None  # why a file that was given by name is not corrected
    window: Window | None = None

    @property
    def name(self) -> str:
        """The name that it would like, below the output folder and without a suffix."""
        return (self.relative if self.shares_stem else self.relative.with_suffix("")).as_posix()


@dataclass
class Outcome:
    job: Job
    status: Literal["done", "skipped", "planned", "failed"]
    outputs: dict[str, Path] = field(default_factory=dict)
    summary: Summary | None = None
    message: str | None = None
