"""A DNG's own local tone mapping: a gain by place and brightness."""

from functools import partial

import numpy as np

from nightcc_cli.colour.spaces import OUTPUT_SPACES
from nightcc_cli.develop.rows import BLOCK_ROWS, Stage
from nightcc_cli.raw.frame import Frame
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.kernels import inner, kernel
from nightcc_cli.settings import Look

_ZERO, _ONE = np.float32(0), np.float32(1)


@inner
def _split(at: np.float32, count: int) -> tuple[np.uint64, np.uint64, np.float32]:
    at = min(max(at, _ZERO), np.float32(count - 1))
    before = int(at)
    return np.uint64(before), np.uint64(min(before + 1, count - 1)), at - np.float32(before)


@kernel
def _apply(gains: Array, to_cells: Array, m: Array, w: Array, shape: tuple[int, int], ring: Array, top: int) -> None:
    """`m` goes to the exposed ProPhoto RGB that the table is indexed in. `w` is its weights, then its gamma."""
    levels = np.empty(shape[1], np.float32)
    for y in range(max(top, 0), min(top + BLOCK_ROWS, shape[0])):
        red, green, blue = ring[y % len(ring), 0], ring[y % len(ring), 1], ring[y % len(ring), 2]
        for x in range(shape[1]):
            r = m[0, 0] * red[x] + m[0, 1] * green[x] + m[0, 2] * blue[x]
            g = m[1, 0] * red[x] + m[1, 1] * green[x] + m[1, 2] * blue[x]
            b = m[2, 0] * red[x] + m[2, 1] * green[x] + m[2, 2] * blue[x]
            levels[x] = min(
                max(w[0] * r + w[1] * g + w[2] * b + w[3] * min(r, g, b) + w[4] * max(r, g, b), _ZERO), _ONE
            )
        for x in range(shape[1] if w[5] != _ONE else 0):
            levels[x] **= w[5]
        row, column = to_cells[0, 0] * np.float32(y) + to_cells[0, 2], to_cells[1, 0] * np.float32(y) + to_cells[1, 2]
        for x in range(shape[1]):
            up, down, lower = _split(row + to_cells[0, 1] * np.float32(x), gains.shape[0])
            left, right, further = _split(column + to_cells[1, 1] * np.float32(x), gains.shape[1])
            dim, bright, brighter = _split(levels[x] * np.float32(gains.shape[2]), gains.shape[2])
            gain = _ZERO
            for point, share in ((dim, _ONE - brighter), (bright, brighter)):
                a = gains[up, left, point] + (gains[up, right, point] - gains[up, left, point]) * further
                b = gains[down, left, point] + (gains[down, right, point] - gains[down, left, point]) * further
                gain += share * (a + (b - a) * lower)
            red[x], green[x], blue[x] = red[x] * gain, green[x] * gain, blue[x] * gain


def gain_table_stages(frame: Frame, look: Look) -> list[Stage]:
    """For balanced camera RGB. The table is a curve, and one made for the file's own exposure."""
    if not (table := frame.gain_table) or look.linear or look.exposure == "auto":
        return []
    to_prophoto = frame.camera.balanced_to(OUTPUT_SPACES["prophoto"]) * 2**frame.baseline_ev
    to_cells, matrix, weights = (
        np.ascontiguousarray(each, np.float32) for each in (table.to_cells, to_prophoto, [*table.weights, table.gamma])
    )
    return [Stage(partial(_apply, table.gains, to_cells, matrix, weights, (len(frame.data), frame.data.shape[1])))]
