"""The DNG opcodes that change colour: MapTable, MapPolynomial and GainMap (DNG specification 1.7, chapter 7)."""

import struct
from dataclasses import dataclass

import numpy as np

from nightcc_cli.errors import NightccError
from nightcc_cli.runtime.arrays import Array

MAP_TABLE, MAP_POLYNOMIAL, GAIN_MAP = 7, 8, 9
_MAX_OPCODES = 256


@dataclass
class Opcode:
    kind: int
    rows: slice
    columns: slice
    planes: slice
    values: Array  # the table, the coefficients, or rows x columns x planes of gains
    grid: tuple[float, ...] = ()  # GainMap: spacing down and across, then origin, as shares of the image


def _parse_one(kind: int, body: bytes) -> Opcode:
    top, left, bottom, right, plane, planes, row_pitch, column_pitch, count = struct.unpack_from(">9I", body)
    area = slice(top, bottom or None, row_pitch), slice(left, right or None, column_pitch), slice(plane, plane + planes)
    if kind == GAIN_MAP:
        across, *grid, map_planes = struct.unpack_from(">I4dI", body, 36)
        opcode = Opcode(
            kind, *area, np.frombuffer(body, ">f4", offset=76).reshape(count, across, map_planes), tuple(grid)
        )
    elif kind == MAP_POLYNOMIAL:
        opcode = Opcode(kind, *area, np.frombuffer(body, ">f8", min(count, 8) + 1, 36))
    else:
        opcode = Opcode(kind, *area, np.frombuffer(body, ">u2", count, 36) / 65535)
    if not (row_pitch and column_pitch and opcode.values.size and np.isfinite(opcode.grid).all()):
        raise ValueError("an empty area or grid")
    if not ((abs(opcode.values) < 1e6).all() and (kind != GAIN_MAP or opcode.values.min() > 0)):
        raise ValueError("impossible values")
    return opcode


def parse_opcodes(data: bytes) -> list[Opcode]:
    """The colour opcodes of one list. Those for geometry and bad pixels are passed over."""
    opcodes, position = [], 4
    try:
        (count,) = struct.unpack_from(">I", data)
        if count > _MAX_OPCODES:
            raise ValueError(f"{count} opcodes")
        for _ in range(count):
            kind, _version, _flags, length = struct.unpack_from(">4I", data, position)
            position += 16 + length
            if kind in (MAP_TABLE, MAP_POLYNOMIAL, GAIN_MAP):
                opcodes.append(_parse_one(kind, data[position - length : position]))
    except (struct.error, ValueError) as error:
        raise NightccError(f"its DNG opcode list is damaged ({error}); copy or convert the file again") from error
    return opcodes


def apply_curves(values: Array, opcodes: list[Opcode]) -> None:
    """Apply tables and polynomials in place to H x W x planes in 0..1."""
    for opcode in opcodes:
        area = values[opcode.rows, opcode.columns, opcode.planes]
        if opcode.kind == MAP_POLYNOMIAL:
            area[:] = np.polynomial.polynomial.polyval(area, opcode.values.astype(np.float32))
        elif opcode.kind == MAP_TABLE:
            area[:] = opcode.values.take((area * 65535 + 0.5).astype(np.int32), mode="clip")


def shading_map(opcodes: list[Opcode], down: Array, across: Array, pattern: Array | None) -> Array | None:
    """The GainMaps as R, G and B gains at `down` x `across`, which are shares of the active area.

    `pattern` gives the colours from the active area's corner, for a mosaic.
    """
    maps = [opcode for opcode in opcodes if opcode.kind == GAIN_MAP]
    if not maps:
        return None
    log_gains = np.zeros((len(down), len(across), 3))
    for opcode in maps:
        gains = opcode.values.astype(float)
        for axis, places in enumerate((down, across)):
            nodes = np.arange(gains.shape[axis])
            at = np.clip((places - opcode.grid[2 + axis]) / (opcode.grid[axis] or 1), 0, nodes[-1])
            gains = np.moveaxis(np.tensordot(np.maximum(1 - abs(at[:, None] - nodes), 0), gains, (1, axis)), 0, axis)
        if pattern is None:
            for index, colour in enumerate(range(3)[opcode.planes]):
                log_gains[..., colour] += np.log(gains[..., min(index, gains.shape[2] - 1)])
        else:
            rows, columns = (
                (s.start + s.step * np.arange(len(pattern))) % len(pattern) for s in (opcode.rows, opcode.columns)
            )
            covered = pattern[np.ix_(np.unique(rows), np.unique(columns))]
            log_gains += np.log(gains[..., :1]) * [
                (covered == c).sum() / max((pattern == c).sum(), 1) for c in range(3)
            ]
    return np.exp(log_gains).astype(np.float32)
