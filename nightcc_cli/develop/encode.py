"""From linear light to code values."""

from functools import lru_cache

import numpy as np

from nightcc_cli.colour.spaces import Curve
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.kernels import inner

_TABLE_SIZE = 1 << 16
_ZERO, _HALF, _ONE, _LAST = np.float32(0), np.float32(0.5), np.float32(1), np.float32(_TABLE_SIZE - 1)


@lru_cache(8)
def code_table(curve: Curve, bits: int) -> Array:
    """Indexed by the square root of linear light, so that shadows get fine steps. Floats need none."""
    if bits == 32:
        return np.empty(0, np.float32)
    return np.round(curve.encode(np.linspace(0, 1, _TABLE_SIZE) ** 2) * (2**bits - 1)).astype(f"uint{bits}")


def encode_floats(linear: Array, curve: Curve) -> Array:
    return curve.encode(linear.clip(0, 1)).astype(np.float32, copy=False)


@inner
def encode_row(rgb: Array, table: Array, indices: Array, out: Array) -> None:
    """From 3 planes to interleaved pixels. `indices` is 3 x W of scratch. With no table, values stay as they are."""
    if not len(table):
        for x in range(len(out)):
            out[x] = rgb[x % 3, x // 3]
        return
    for c in range(3):
        plane, target = rgb[c], indices[c]
        for x in range(len(target)):
            target[x] = np.int32(np.sqrt(min(max(plane[x], _ZERO), _ONE)) * _LAST + _HALF)
    red, green, blue = indices[0], indices[1], indices[2]
    for x in range(len(red)):
        out[3 * x], out[3 * x + 1], out[3 * x + 2] = table[red[x]], table[green[x]], table[blue[x]]
