"""What a run is made of: its settings, a job for each raw, and each job's outcome."""

from dataclasses import dataclass, field
from hashlib import blake2s
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from nightcc_cli.settings import SUFFIXES, Estimation, Look, Output

if TYPE_CHECKING:  # this module stays light, for the command line
    from nightcc_cli.estimate.picks import GreySample
    from nightcc_cli.estimate.shared import Balance
    from nightcc_cli.raw.picks_file import Pick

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
    same_balance: bool = False
    report: bool = False
    model_digest: str = ""
    scratch: Path = Path()
    memory_a_job: int | None = None  # bytes

    @property
    def has_two_stages(self) -> bool:
        """Photos depend on one another, so all are estimated before any is written."""
        return self.sequence or self.same_balance

    def file_names(self, name: str) -> dict[str, str]:
        """The files that this run makes under `name`, by kind, below the output folder."""
        maps = {kind: map_name(name, kind) for kind in MAP_KINDS if self.output.maps}
        views = {f"{kind}_view": map_name(name, kind, ".png") for kind in MAP_KINDS if self.output.view_maps}
        return {PHOTO: name + SUFFIXES[self.output.format]} | maps | views

    def targets(self, name: str) -> dict[str, Path]:
        return {kind: self.out / each for kind, each in self.file_names(name).items()}


def map_name(name: str, kind: str, suffix: str = ".tif") -> str:
    return f"maps/{name}.{kind}{suffix}"


@dataclass(slots=True)
class Window:
    """The frames of a time-lapse that one frame's light is steadied with, and what all of its set share."""

    numbers: list[int]  # of jobs, in capture order
    digest: str
    sequence_digest: str  # of all frames, on which automatic exposure depends
    picks_digest: str
    exposure_ev: float | None = None
    samples: "tuple[GreySample, ...]" = ()
    balance: "Balance | None" = None


@dataclass(slots=True)
class Job:
    source: Path
    relative: Path  # the raw's path below its input folder
    number: int
    shares_stem: bool = False  # another raw in its folder has the same stem
    is_contested: bool = False  # another job of this run wants the same name
    problem: str | None = None
    passed_over: str | None = None  # why a file that was given by name is not corrected
    may_be_output: bool = False  # nobody has looked yet
    window: Window | None = None
    picks: "tuple[Pick, ...]" = ()
    mask: Path | None = None
    mask_digest: str = ""

    @property
    def picks_digest(self) -> str:
        spots = sorted(f"{pick.x:.6f} {pick.y:.6f}" for pick in self.picks)
        return blake2s(" ".join(spots).encode(), digest_size=8).hexdigest() if spots else ""

    @property
    def name(self) -> str:
        """The name that it would like, below the output folder and without a suffix."""
        name = self.relative.as_posix()
        return name if self.shares_stem else name.removesuffix(self.relative.suffix)


@dataclass
class Outcome:
    job: Job
    status: Literal["done", "skipped", "planned", "failed"]
    outputs: dict[str, Path] = field(default_factory=dict)
    summary: Summary | None = None
    message: str | None = None
    memory_needed: int = 0  # bytes, if it failed for want of them
