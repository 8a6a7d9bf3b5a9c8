"""Pixels that the file itself marks as bad."""

import numpy as np

from nightcc_cli.runtime.arrays import Array

_MAX_STEPS = 8
_MAX_SHARE = 0.25  # of the frame: more is a black picture, and not defects


def fill_bad_pixels(values: Array, is_bad: Array, period: int) -> None:
    """In place, on H x W x planes, with the mean of the nearest sound sites of the same colour."""
    places = np.flatnonzero(is_bad)
    if len(places) > _MAX_SHARE * is_bad.size:
        return
    rows, columns = np.divmod(places, is_bad.shape[1])
    for reach in range(period, (_MAX_STEPS + 1) * period, period):
        sums, counts = np.zeros((len(rows), values.shape[2])), np.zeros((len(rows), 1))
        for down, across in ((-reach, 0), (reach, 0), (0, -reach), (0, reach)):
            y, x = rows + down, columns + across
            is_inside = (y >= 0) & (y < is_bad.shape[0]) & (x >= 0) & (x < is_bad.shape[1])
            y, x = y * is_inside, x * is_inside
            is_sound = (is_inside & ~is_bad[y, x])[:, None]
            sums, counts = sums + values[y, x] * is_sound, counts + is_sound
        found = counts[:, 0] > 0
        values[rows[found], columns[found]] = sums[found] / counts[found] + (0 if values.dtype.kind == "f" else 0.5)
        rows, columns = rows[~found], columns[~found]
