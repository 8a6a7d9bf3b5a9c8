"""The two greens of a Bayer sensor, which crosstalk can make unequal by an amount that drifts across the frame."""

import numpy as np

from nightcc_cli.raw.frame import Frame
from nightcc_cli.runtime.arrays import Array, resize
from nightcc_cli.runtime.kernels import kernel

_REGIONS, _PATCHES, _SIDE = 4, 8, 6  # along each axis: regions of the frame, patches of a region, greens of a patch
_MIN_LEVEL, _NEARLY_CLIPPED = 0.002, 0.98  # of white
_MIN_PATCHES = 16
_MIN_IMBALANCE, _MAX_IMBALANCE = 0.004, 0.12  # less cannot be seen, and more is a pattern in the scene
_MIN_STANDARD_ERRORS = 4
_SPREAD_TO_ERROR = 1.86  # from the median absolute deviation to the median's standard error, times root n


@kernel
def _patch_means(data: Array, tops: Array, lefts: Array, side: int) -> Array:
    """2 x rows x columns: the greens from each corner on, and their diagonal neighbours, which share their centre."""
    out = np.zeros((2, len(tops), len(lefts)))
    for i, top in enumerate(tops):
        for j, left in enumerate(lefts):
            for y in range(top, top + 2 * side, 2):
                for x in range(left, left + 2 * side, 2):
                    out[0, i, j] += data[y, x] / side**2
                    around = float(data[y - 1, x - 1]) + data[y - 1, x + 1] + data[y + 1, x - 1] + data[y + 1, x + 1]
                    out[1, i, j] += around / (4 * side**2)
    return out


@kernel
def _rescale(data: Array, first: int, blacks: Array, limit: np.float32, changes: Array) -> None:
    """`changes` has a row for each region's centre, of how much the even rows' green is too bright."""
    for y in range(len(data)):
        at = min(max((y + 0.5) * _REGIONS / len(data) - 0.5, 0.0), _REGIONS - 1.001)
        upper, lower, share = changes[int(at)], changes[int(at) + 1], np.float32(at - int(at))
        row, black, half, green_at = data[y], blacks[y & 1], np.float32(0.5 if y & 1 else -0.5), (first + y) & 1
        for x in range(len(row)):
            value = np.float32(row[x])
            even = value + (value - black) * half * (upper[x] + (lower[x] - upper[x]) * share) + np.float32(0.5)
            row[x] = np.int32(min(max(even, np.float32(0)), limit) if (x & 1 == green_at) & (value < limit) else value)


def _sure_median(values: Array) -> float:
    """Of those that are numbers, or 0 unless it clearly differs from that."""
    values = np.sort(values[np.isfinite(values)])
    if len(values) < _MIN_PATCHES:
        return 0.0
    median = values[len(values) // 2]
    error = _SPREAD_TO_ERROR * np.sort(abs(values - median))[len(values) // 2] / np.sqrt(len(values))
    return float(median) if abs(median) > _MIN_STANDARD_ERRORS * error else 0.0


def even_greens(frame: Frame) -> None:
    """In place. Both move halfway, so the colour stays."""
    assert frame.pattern is not None
    side = min(min(frame.data.shape) // (2 * _REGIONS * _PATCHES), _SIDE)  # or one edge would cross most patches
    if not side:
        return
    first = int(frame.pattern[0, 1] == 1)
    tops, lefts = (
        2 * np.linspace(1, size // 2 - side - 1, _REGIONS * _PATCHES).astype(np.int64) for size in frame.data.shape
    )
    blacks, span = frame.black[(0, 1), (first, 1 - first)].astype(np.float32), frame.span.min()
    own, other = (_patch_means(frame.data, tops, lefts + first, side) - blacks[:, None, None]) / span
    level = (own + other) / 2
    imbalance = (own - other) / np.where((level > _MIN_LEVEL) & (level < 0.8 * frame.clip), level, np.nan)
    overall = _sure_median(imbalance.ravel())
    regions = imbalance.reshape(_REGIONS, _PATCHES, _REGIONS, _PATCHES).swapaxes(1, 2).reshape(_REGIONS**2, -1)
    changes = np.reshape([overall + _sure_median(region - overall) for region in regions], (_REGIONS, _REGIONS))
    changes[abs(changes) > _MAX_IMBALANCE] = 0
    if abs(changes).max() > _MIN_IMBALANCE:
        limit = np.float32(blacks.min() + span * frame.clip * _NEARLY_CLIPPED)
        _rescale(frame.data, first, blacks, limit, resize(changes, (_REGIONS, frame.data.shape[1])))
