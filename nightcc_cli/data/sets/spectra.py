"""A folder of measured spectra for the scene generator."""

import csv
from pathlib import Path

import numpy as np

from nightcc_cli.colour.spectra import NANOMETRES
from nightcc_cli.data.scenes.lamps import Measurements
from nightcc_cli.errors import NightccError
from nightcc_cli.runtime.arrays import Array


def _last_columns(path: Path, count: int, rows_each: int = 1) -> list[Array]:
    if not path.exists():
        return []
    try:
        rows = [row[-count:] for row in csv.reader(path.read_text(encoding="utf-8-sig").splitlines()[1:]) if any(row)]
        values = np.array(rows, float).reshape(len(rows), count).reshape(-1, rows_each, count)
        if not (np.isfinite(values).all() and (values.sum(2) > 0).all()):
            raise ValueError("a row is empty")
    except ValueError as error:
        raise NightccError(
            f"{path} needs a header, then comma-separated rows that end in {count} numbers ({error})"
        ) from error
    return [item.squeeze() for item in values]


def read_measurements(folder: Path) -> Measurements:
    bands = len(NANOMETRES)
    measured = Measurements(
        _last_columns(folder / "cameras.csv", bands, rows_each=3),
        _last_columns(folder / "lamps.csv", bands),
        _last_columns(folder / "lights.csv", 3),
        _last_columns(folder / "reflectances.csv", bands),
    )
    if not any(vars(measured).values()):
        raise NightccError(f"{folder} holds none of cameras.csv, lamps.csv, lights.csv and reflectances.csv")
    return measured
