"""A picks file, `file,x,y`: spots whose surface is grey, and the raws that they belong to."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nightcc_cli.containers.table import name_key, number, read_table
from nightcc_cli.errors import NightccError

MAX_PICKS = 200  # a photo


@dataclass(frozen=True)
class Pick:
    x: float  # shares of the upright frame, from its top left
    y: float
    place: str  # where the user gave it, for messages
    file: str = ""

    def __post_init__(self) -> None:
        if not (0 <= self.x <= 1 and 0 <= self.y <= 1):
            raise ValueError(f"{self.x:g}, {self.y:g} is outside the frame; x and y are shares of it, from 0 to 1")


def _share(cell: str) -> float:
    """A spreadsheet saves a cell that is formatted as a percentage with its sign."""
    return number(cell[:-1]) / 100 if cell.endswith("%") else number(cell)


def read_picks(path: Path) -> list[Pick]:
    def make(line: int, file: str, cells: list[str]) -> Pick:
        return Pick(_share(cells[0]), _share(cells[1]), f"{path}, line {line}", file)

    return read_table(path, "xy", make)


class Names:
    """What a row may call each raw: its path below its input folder, its path as given, or its bare name."""

    def __init__(self, sources: Sequence[Path], relatives: Sequence[Path]) -> None:
        self._sources, self._relatives = sources, relatives
        self._raws: dict[tuple[int, str], list[int]] = defaultdict(list)
        for index, (source, relative) in enumerate(zip(sources, relatives, strict=True)):
            for rank, name in enumerate(map(name_key, (relative.as_posix(), source.as_posix(), source.name))):
                self._raws[rank, name].append(index)
                self._raws[rank + 3, name.casefold()].append(index)

    def matches(self, name: str) -> list[int]:
        keys = ((rank, name if rank < 3 else name.casefold()) for rank in range(6))
        return next((self._raws[key] for key in keys if key in self._raws), [])

    def shortest(self, index: int) -> str:
        relative = name_key(self._relatives[index].as_posix())
        return relative if self.matches(relative) == [index] else name_key(self._sources[index].as_posix())

    def assign(self, picks: Sequence[Pick]) -> tuple[dict[int, list[Pick]], list[Pick]]:
        """Each raw's picks; and those of raws that lie beside these but are not among them, as in a shell loop."""
        assigned, spare = defaultdict[int, list[Pick]](list), []
        pairs = zip(self._sources, self._relatives, strict=True)
        roots = {source.parents[len(relative.parts) - 1] for source, relative in pairs if relative.parts}
        for pick in picks:
            matches = self.matches(pick.file) or self._below(pick.file)
            if len(matches) > 1:
                names = " or ".join(map(self.shortest, matches[:3]))
                raise NightccError(f"{pick.place}: {pick.file!r} is ambiguous; write {names}")
            if matches:
                assigned[matches[0]].append(pick)
                if len(assigned[matches[0]]) > MAX_PICKS:
                    raise NightccError(f"{pick.place}: {pick.file!r} has over the limit of {MAX_PICKS} picks")
            elif any(os.path.isfile(above / pick.file) for root in roots for above in (root, *root.absolute().parents)):
                spare.append(pick)
            else:
                raise NightccError(f"{pick.place}: there is no raw named {pick.file!r} among the inputs")
        return assigned, spare

    def _below(self, name: str) -> list[int]:
        """A row such as trip/X.ARW still finds its raw when the input is that file or its folder."""
        named = self._raws.get((2, name.rpartition("/")[2]), [])
        return [index for index in named if name_key(self._sources[index].absolute().as_posix()).endswith(f"/{name}")]
