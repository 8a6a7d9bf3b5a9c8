"""labels.csv: one light a file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nightcc_cli.colour.chroma import angular_error
from nightcc_cli.containers.table import number, read_table

_SAME_DEGREES = 0.01


@dataclass
class Label:
    place: str  # where the user gave it, for messages
    file: str
    camera_rgb: tuple[float, ...]

    def agrees_with(self, other: "Label") -> bool:
        return bool(angular_error(np.array(self.camera_rgb), np.array(other.camera_rgb)) < _SAME_DEGREES)


def _light(cells: list[str]) -> tuple[float, ...]:
    light = tuple(map(number, cells))
    if min(light) < 0:
        raise ValueError(f"{cells[light.index(min(light))]!r} is not a number of 0 or more")
    if not any(light):
        raise ValueError("a light cannot be black")
    # Only direction counts, so 1,024 read as 1.024 is harmless unless another cell has no such separator.
    grouped = [cell for cell in cells if len(cell) > 4 and cell[-4] in ",." and cell[0] != "0"]
    if grouped and any(cell.isdigit() and int(cell) > 30 * number(grouped[0]) for cell in cells):
        raise ValueError(f"{grouped[0]!r} may have a thousands separator; write it without one")
    return light


def read_labels(path: Path) -> list[Label]:
    return read_table(path, "rgb", lambda line, file, cells: Label(f"{path}, line {line}", file, _light(cells)))
