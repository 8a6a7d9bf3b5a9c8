"""ProfileGainTableMap: a phone's local tone mapping, without which its DNG looks far too dark."""

import struct

import numpy as np

from nightcc_cli.raw.dng.tags import Dng, DngTag, raw_bytes
from nightcc_cli.raw.frame import GainTable
from nightcc_cli.runtime.arrays import Array

_HEADER, _HEADER_2 = "2I4dI5f", "I3f"
_TYPES = ("u1", "u2", "f2", "f4")
_MAX_GAIN, _MAX_FACTOR = 1024, 1e6


def read_gain_table(dng: Dng, to_shares: Array) -> GainTable | None:
    """`to_shares` takes (row, column, 1) in the frame to shares of the active area."""
    codes = (DngTag.PROFILE_GAIN_TABLE_MAP_2, DngTag.PROFILE_GAIN_TABLE_MAP)
    found = [(code, page) for code in codes for page in (dng.image, dng.first, dng.main) if code in page.tags]
    if not found:
        return None
    data, order = raw_bytes(found[0][1], found[0][0]), dng.first.parent.byteorder
    is_second = found[0][0] == DngTag.PROFILE_GAIN_TABLE_MAP_2
    header = struct.Struct(order + _HEADER + _HEADER_2 * is_second)
    down, across, *rest = header.unpack_from(data)
    spacing, origin, points, weights = np.array(rest[:2]), np.array(rest[2:4]), rest[4], np.array(rest[5:10])
    kind, gamma, least, most = rest[10:] if is_second else (3, 1, 0, 0)
    stored = np.frombuffer(data, order + _TYPES[kind], down * across * points, header.size)
    gains = stored if stored.dtype.kind == "f" else least + (most - least) * (stored / np.iinfo(stored.dtype).max)
    to_cells = (to_shares - origin[:, None] * [0, 0, 1]) / np.where(spacing > 0, spacing, 1)[:, None]
    if not (
        gains.min() >= 0
        and gains.max() <= _MAX_GAIN
        and (np.abs([*to_cells.flat, *weights, gamma]) < _MAX_FACTOR).all()
        and gamma > 0
    ):
        raise ValueError("its ProfileGainTableMap has impossible values")
    return GainTable(gains.astype(np.float32).reshape(down, across, points), to_cells, weights, gamma)
