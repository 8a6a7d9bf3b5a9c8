"""A CSV with a row for each file, as people and spreadsheets save it."""

import csv
import io
import math
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

from nightcc_cli.errors import NightccError


def name_key(name: str) -> str:
    """Equal for names that differ only in slashes, kind of space, how an accent is composed, or undecodable bytes."""
    text = name.encode(errors="surrogateescape").decode(errors="replace")
    return unicodedata.normalize("NFC", text.replace("\\", "/").replace("\xa0", " ").removeprefix("./"))


def as_text_cell(name: str) -> str:
    """A path that a spreadsheet would not run as a formula. `name_key` undoes this."""
    return name if name[0].isalnum() or name[0] in "./" else f"./{name}"


def number(cell: str) -> float:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        raise ValueError(f"{cell!r} is not a number") from None
    if not math.isfinite(value):
        raise ValueError(f"{cell!r} is not a number")
    return value


def _rows(text: str, columns: Sequence[str]) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header and the numbered rows below it. The header settles the delimiter, and anything above it is a title."""
    lines = io.StringIO(text, newline="").readlines()
    for start, line in enumerate(lines):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = [cell.strip().lower() for cell in cells]
            if set(columns) <= set(header):
                reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
                return header, [(start + 1 + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    raise ValueError(f"it has no header line with the columns {', '.join(columns)}")


def read_table[Row](path: Path, values: Sequence[str], make: Callable[[int, str, list[str]], Row]) -> list[Row]:
    """`make(line, file, cells)` for each row, with the cells of the columns `values`. It may raise ValueError."""
    columns = ["file", *values]
    try:
        header, rows = _rows(path.read_text(encoding="utf-8-sig"), columns)
    except UnicodeDecodeError as error:
        raise NightccError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"') from error
    except (OSError, ValueError, csv.Error) as error:
        raise NightccError(f"{path}: {error}") from error
    if repeated := [name for name in columns if header.count(name) > 1]:
        raise NightccError(f"{path}: the header has the column {repeated[0]} twice")
    named, made = max(index for index, name in enumerate(header) if name) + 1, []
    for line, row in rows:
        if not any(row) or (row[0].startswith("#") and not any(row[1:])) or [cell.lower() for cell in row] == header:
            continue
        try:
            if any(row[named:]):
                raise ValueError("more cells than the header has; with decimal commas, separate cells by semicolons")
            file, *cells = ((row + [""] * named)[header.index(name)] for name in columns)
            if not file:
                raise ValueError("the file cell is empty")
            made.append(make(line, name_key(file), cells))
        except ValueError as error:
            raise NightccError(f"{path}, line {line}: {error}") from error
    return made
