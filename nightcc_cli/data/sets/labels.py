"""labels.csv: one light a file, as people and spreadsheets save it."""

import csv
import io
import math
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from nightcc_cli.errors import NightccError

_COLUMNS = ("file", "r", "g", "b")


@dataclass
class Label:
    line: int
    file: str
    camera_rgb: tuple[float, ...]


def name_key(name: str) -> str:
    """Equal for names that differ only in slashes, kind of space, or how an accent is composed."""
    return unicodedata.normalize("NFC", name.replace("\\", "/").replace("\xa0", " ").removeprefix("./"))


def _rows(text: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header and the numbered rows below it. The header settles the delimiter, and anything above it is a title."""
    lines = io.StringIO(text, newline="").readlines()
    for start, line in enumerate(lines):
        for delimiter in ",;\t|":
            header = [
                cell.strip().lower()
                for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            ]
            if set(_COLUMNS) <= set(header):
                reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
                return header, [(start + 1 + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    raise ValueError("it has no header line with the columns file, r, g, b")


def _number(cell: str) -> float:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        raise ValueError(f"{cell!r} is not a number") from None
    if not (math.isfinite(value) and value >= 0):
        raise ValueError(f"{cell!r} is not a number of 0 or more")
    return value


def _light(cells: list[str]) -> tuple[float, ...]:
    light = tuple(map(_number, cells))
    if not any(light):
        raise ValueError("a light cannot be black")
    # Only direction counts, so 1,024 read as 1.024 is harmless unless another cell has no such separator.
    grouped = [cell for cell in cells if len(cell) > 4 and cell[-4] in ",." and cell[0] != "0"]
    if grouped and any(cell.isdigit() and int(cell) > 30 * _number(grouped[0]) for cell in cells):
        raise ValueError(f"{grouped[0]!r} may have a thousands separator; write it without one")
    return light


def read_labels(path: Path) -> list[Label]:
    try:
        header, rows = _rows(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise NightccError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"') from error
    except (OSError, ValueError, csv.Error) as error:
        raise NightccError(f"{path}: {error}") from error
    if repeated := [name for name in _COLUMNS if header.count(name) > 1]:
        raise NightccError(f"{path}: the header has the column {repeated[0]} twice")
    named = max(index for index, name in enumerate(header) if name) + 1
    labels: dict[str, Label] = {}
    for line, row in rows:
        if not any(row) or (row[0].startswith("#") and not any(row[1:])) or [cell.lower() for cell in row] == header:
            continue
        try:
            if any(row[named:]):
                raise ValueError("more cells than the header has; with decimal commas, separate cells by semicolons")
            file, *cells = ((row + [""] * named)[header.index(name)] for name in _COLUMNS)
            if not file:
                raise ValueError("the file cell is empty")
            label = Label(line, name_key(file), _light(cells))
            if (earlier := labels.setdefault(label.file, label)).camera_rgb != label.camera_rgb:
                raise ValueError(f"{file} has a different light on line {earlier.line}")
        except ValueError as error:
            raise NightccError(f"{path}, line {line}: {error}") from error
    return list(labels.values())
