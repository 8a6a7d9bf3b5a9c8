"""Resizing a picture as its bands go by, for --max-size and non-square pixels."""

from collections.abc import Iterator

import numpy as np

from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.kernels import kernel


@kernel
def _add_rows(rows: Array, top: int, source_rows: int, sums: Array) -> None:
    """Spread each source row over the target rows whose window covers it. The last column gathers the weights."""
    scale = len(sums) / source_rows
    reach = 0.5 * max(scale, 1.0)  # a window never narrower than one source row, so that stretching interpolates
    for i in range(len(rows)):
        row, start, stop = rows[i], (top + i) * scale, (top + i + 1) * scale
        for y in range(max(int(start - reach), 0), min(int(stop + reach) + 1, len(sums))):
            weight, target = np.float32(min(stop, y + 0.5 + reach) - max(start, y + 0.5 - reach)), sums[y]
            if weight > 0:
                for x in range(len(row)):
                    target[x] += weight * np.float32(row[x])
                target[-1] += weight


def _along_rows(bands: Iterator[Array], source: tuple[int, int], rows: int) -> Array:
    sums, top = np.zeros((rows, source[1] * 3 + 1), np.float32), 0
    for band in bands:
        _add_rows(band.reshape(len(band), -1), top, source[0], sums)
        top += len(band)
    sums /= sums[:, -1:].copy()
    return (sums[:, :-1] + 0.5).astype(band.dtype).reshape(rows, -1, 3)


def resample(bands: Iterator[Array], source: tuple[int, int], target: tuple[int, int]) -> Array:
    """Area averaging of H x W x 3 integer pixels."""
    short = _along_rows(bands, source, target[0]).swapaxes(0, 1)
    columns = (np.ascontiguousarray(short[left : left + 64]) for left in range(0, len(short), 64))
    return np.ascontiguousarray(_along_rows(columns, (source[1], target[0]), target[1]).swapaxes(0, 1))
