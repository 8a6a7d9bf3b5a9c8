"""What the output folder already holds: under which name a raw's files go, and which of them need writing."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from nightcc_cli.batch import old_stamps
from nightcc_cli.batch.job import MAP_KINDS, PHOTO, Job, Outcome, RunSettings, Summary, map_name
from nightcc_cli.batch.plan import fold
from nightcc_cli.batch.recipes import Recipe, differences, recipe_for
from nightcc_cli.batch.stamps import Stamp, has_its_pixels, is_sealed, read_stamp
from nightcc_cli.errors import NightccError
from nightcc_cli.raw.frame import Metadata
from nightcc_cli.raw.identity import Identity
from nightcc_cli.settings import SUFFIXES

_SHORT_DIGEST = 8
_RENAMED = re.compile(rf"(.+)\.[0-9a-f]{{{_SHORT_DIGEST}}}\.\w+", re.DOTALL)


class State(Enum):
    MISSING = auto()
    CURRENT = auto()
    OUTDATED = auto()
    EDITED = auto()


@dataclass
class Target:
    path: Path
    recipe: Recipe
    state: State
    is_due: bool  # to be written by this run


@dataclass
class Placement:
    job: Job
    identity: Identity
    targets: dict[str, Target]
    summary: Summary | None

    @property
    def due(self) -> dict[str, Target]:
        return {kind: target for kind, target in self.targets.items() if target.is_due}

    def outcome(self, is_written: bool, summary: Summary | None = None, notes: tuple[str, ...] = ()) -> Outcome:
        kept = [target.path for target in self.targets.values() if target.state is State.EDITED and not target.is_due]
        notes += tuple(f"kept {path}, which has been edited since; --overwrite would replace it" for path in kept)
        paths = {kind: target.path for kind, target in self.targets.items()}
        summary = summary or (None if self.due else self.summary)
        if not self.due:
            return Outcome(self.job, "skipped", paths, summary, "; ".join(notes) or None)
        return Outcome(self.job, "done" if is_written else "planned", paths, summary, "; ".join(notes) or None)


class _Folder:
    """One listing of a folder, for names that differ only in case and those that were given a digest."""

    def __init__(self, path: Path) -> None:
        self.spellings: dict[str, str] = {}
        self.renamed: dict[str, set[str]] = {}
        with suppress(OSError):
            for name in os.listdir(path):
                self.spellings[fold(name)] = name
                if match := _RENAMED.fullmatch(name):
                    self.renamed.setdefault(fold(match[1]), set()).add(os.path.splitext(name)[0])


class Library:
    def __init__(self) -> None:
        self._folders: dict[Path, _Folder] = {}

    def folder(self, path: Path) -> _Folder:
        return self._folders.get(path) or self._folders.setdefault(path, _Folder(path))

    def occupant(self, path: Path) -> Path | None:
        """The file that has this name on any kind of disk."""
        if os.path.lexists(path):
            return path
        spelling = self.folder(path.parent).spellings.get(fold(path.name))
        return path.with_name(spelling) if spelling and os.path.lexists(path.with_name(spelling)) else None

    def place(self, job: Job, identity: Identity, settings: RunSettings, metadata: Callable[[], Metadata]) -> Placement:
        """Raises if a file stands in the way that only --update may replace."""
        return _Search(self, job, identity, settings, metadata).placement()


@dataclass
class _Search:
    library: Library
    job: Job
    identity: Identity
    settings: RunSettings
    metadata: Callable[[], Metadata]  # of the raw

    def __post_init__(self) -> None:
        self._stamps: dict[Path, Stamp | None] = {}

    @cached_property
    def _old_keys(self) -> set[str]:
        return old_stamps.likely_keys(self.job.source, self.settings)

    def _photos(self, name: str) -> list[Path]:
        paths = (self.library.occupant(self.settings.out / (name + suffix)) for suffix in SUFFIXES.values())
        return list(filter(None, paths))

    def _maps(self, name: str) -> list[Path]:
        return list(
            filter(None, (self.library.occupant(self.settings.out / map_name(name, kind)) for kind in MAP_KINDS))
        )

    def _old_stamp(self, path: Path, name: str) -> Stamp | None:
        """A photo and its maps have the same summary, so what is proved for one holds for the others."""
        if not (old := old_stamps.read_old_stamp(path)):
            return None
        photos = self._photos(name)
        family = {each: old_stamps.read_old_stamp(each) for each in (*photos, *self._maps(name))}
        keys = {each: stamp.key for each, stamp in family.items() if stamp and stamp.summary == old.summary}
        is_this_raw = bool(self._old_keys.intersection(keys.values())) or any(
            old_stamps.is_same_shot(photo, self.metadata()) for photo in photos if photo in keys
        )
        return Stamp(self.identity.sensor_data if is_this_raw else "", old_stamps.OLD_RECIPE, old.summary, "")

    def _stamp(self, path: Path, name: str) -> Stamp | None:
        if path not in self._stamps:
            self._stamps[path] = read_stamp(path) or self._old_stamp(path, name)
        return self._stamps[path]

    def _is_own(self, path: Path, name: str) -> bool:
        """One of our DNGs may itself be the source, and a source is never replaced."""
        stamp = self._stamp(path, name)
        return bool(stamp and stamp.source == self.identity.sensor_data and not path.samefile(self.job.source))

    def _is_open(self, name: str) -> bool:
        """No file that we would write there is anyone else's."""
        occupants = map(self.library.occupant, self.settings.targets(name).values())
        return all(self._is_own(path, name) for path in occupants if path)

    def _owners(self, name: str) -> set[bool]:
        """For each of our files under this name, in any format, whether it is from this raw."""
        return {
            self._is_own(path, name) for path in (*self._photos(name), *self._maps(name)) if self._stamp(path, name)
        }

    def _name(self) -> str:
        """The name that this raw's files already have, or else the first that is free."""
        job, digest = self.job, self.identity.sensor_data
        stem, full = job.relative.with_suffix("").as_posix(), job.relative.as_posix()
        new = [job.name] * (not job.is_contested) + [f"{job.name}.{digest[:_SHORT_DIGEST]}", f"{job.name}.{digest}"]
        renamed = self.library.folder((self.settings.out / stem).parent).renamed
        earlier = {name for base in (job.relative.stem, job.relative.name) for name in renamed.get(fold(base), ())}
        known = list(
            dict.fromkeys([*new, stem, full, *(job.relative.with_name(n).as_posix() for n in sorted(earlier))])
        )
        for name in known:
            photo = self.library.occupant(self.settings.targets(name)[PHOTO])
            if photo and self._is_own(photo, name):
                return name
        candidates = [name for name in known if self._owners(name) == {True}]
        for name in candidates + new:
            if self._is_open(name) and False not in self._owners(name):
                return name
        raise NightccError(f"every name for it in {self.settings.out} is taken; choose another output folder")

    def _state(self, path: Path, stamp: Stamp, recipe: Recipe) -> State:
        if stamp.recipe == recipe and is_sealed(path, stamp):
            return State.CURRENT
        if stamp.pixels and not has_its_pixels(path, stamp):
            return State.EDITED
        return State.CURRENT if stamp.recipe == recipe else State.OUTDATED

    def placement(self) -> Placement:
        name, settings = self._name(), self.settings
        placement = Placement(self.job, self.identity, {}, None)
        for kind, path in settings.targets(name).items():
            recipe, occupant = recipe_for(kind, self.job, self.identity, settings), self.library.occupant(path)
            if occupant and not self._is_own(occupant, name):  # a map's place, beside a photo that is this raw's
                path = settings.targets(f"{name}.{self.identity.sensor_data[:_SHORT_DIGEST]}")[kind]
                occupant = self.library.occupant(path)
            if not occupant or not self._is_own(occupant, name):
                placement.targets[kind] = Target(path, recipe, State.MISSING, True)
                continue
            stamp = self._stamp(occupant, name)
            assert stamp
            state = self._state(occupant, stamp, recipe)
            is_due = settings.overwrite or (state is State.OUTDATED and settings.update)
            placement.targets[kind] = Target(occupant, recipe, state, is_due)
            placement.summary = stamp.summary if not kind.startswith("illuminant") else placement.summary
            if state is State.OUTDATED and not is_due and placement.targets[PHOTO].state is not State.EDITED:
                made_with = differences(stamp.recipe, recipe)
                raise NightccError(f"{occupant} was made with {made_with}; pass --update to make it again")
        return placement
