"""Reading a DNG's opcode lists (chapter 7)."""

import struct
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from nightcc_cli.errors import NightccError
from nightcc_cli.runtime.arrays import Array


class Kind(IntEnum):
    WarpRectilinear = 1
    WarpFisheye = 2
    FixVignetteRadial = 3
    FixBadPixelsConstant = 4
    FixBadPixelsList = 5
    TrimBounds = 6
    MapTable = 7
    MapPolynomial = 8
    GainMap = 9
    DeltaPerRow = 10
    DeltaPerColumn = 11
    ScalePerRow = 12
    ScalePerColumn = 13
    WarpRectilinear2 = 14


BAD_PIXELS, GAINS = (Kind.FixBadPixelsConstant, Kind.FixBadPixelsList), (Kind.FixVignetteRadial, Kind.GainMap)
_KNOWN = frozenset(Kind) - {Kind.WarpFisheye, Kind.TrimBounds, Kind.WarpRectilinear2}
_OPTIONAL = 1
_MAX_OPCODES, _MAX_DEGREE, _MAX_VALUE = 64, 8, 1e6


@dataclass
class Opcode:
    kind: Kind
    # A table or coefficients; rows x columns x planes of gains; or top, left, bottom and right of each bad area.
    values: Array
    is_optional: bool = False
    area: tuple[slice, slice, slice] = field(default=(slice(0, None, 1),) * 3)  # rows, columns and planes
    # GainMap: spacing down and across, then origin. A lens's: its centre's x and y. All are shares of the image.
    place: tuple[float, ...] = ()


def _with_area(kind: Kind, body: bytes) -> Opcode:
    top, left, bottom, right, plane, planes, row_pitch, column_pitch, count = struct.unpack_from(">9I", body)
    if not (row_pitch and column_pitch and (count or kind is Kind.MapPolynomial)):
        raise ValueError("an empty area or table")
    area = slice(top, bottom or None, row_pitch), slice(left, right or None, column_pitch), slice(plane, plane + planes)
    if kind is Kind.GainMap:
        across, *place, map_planes = struct.unpack_from(">I4dI", body, 36)
        gains = np.frombuffer(body, ">f4", offset=76).reshape(count, across, map_planes)
        if not gains.min() > 0:
            raise ValueError("a gain that is not positive")
        return Opcode(kind, gains.astype(np.float32), area=area, place=tuple(place))
    if kind is Kind.MapPolynomial:
        return Opcode(kind, np.frombuffer(body, ">f8", min(count, _MAX_DEGREE) + 1, 36), area=area)
    if kind is Kind.MapTable:
        return Opcode(kind, np.frombuffer(body, ">u2", count, 36) / 65535, area=area)
    return Opcode(kind, np.frombuffer(body, ">f4", count, 36), area=area)


def _parse_one(kind: Kind, body: bytes) -> Opcode:
    if kind is Kind.WarpRectilinear:
        (planes,), values = struct.unpack_from(">I", body), np.frombuffer(body, ">f8", offset=4)
        return Opcode(kind, values[:-2].reshape(max(planes, 1), 6), place=tuple(values[-2:]))
    if kind is Kind.FixVignetteRadial:
        values = np.frombuffer(body, ">f8", 7)
        return Opcode(kind, values[:5], place=tuple(values[5:]))
    if kind is Kind.FixBadPixelsConstant:
        return Opcode(kind, np.frombuffer(body, ">u4", 1))
    if kind is Kind.FixBadPixelsList:
        (_phase, points, areas), values = struct.unpack_from(">3I", body), np.frombuffer(body, ">u4", offset=12)
        spots = values[: 2 * points].reshape(points, 2).astype(np.int64)
        return Opcode(kind, np.vstack([np.hstack([spots, spots + 1]), values[2 * points :].reshape(areas, 4)]))
    return _with_area(kind, body)


def pass_over(kind: int, is_optional: bool) -> None:
    """For an opcode that cannot be applied, at all or in its place."""
    if not is_optional:
        name = Kind(kind).name if kind in tuple(Kind) else f"number {kind}"
        raise NightccError(f"it needs the DNG opcode {name}, which nightcc cannot apply; export a linear DNG from it")


def parse_opcodes(data: bytes) -> list[Opcode]:
    opcodes, position = [], 4
    try:
        (count,) = struct.unpack_from(">I", data or bytes(4))
        if count > _MAX_OPCODES:
            raise ValueError(f"{count} opcodes")
        for _ in range(count):
            kind, _version, flags, length = struct.unpack_from(">4I", data, position)
            position += 16 + length
            if kind not in _KNOWN:
                pass_over(kind, bool(flags & _OPTIONAL))
                continue
            opcode = _parse_one(Kind(kind), data[position - length : position])
            opcode.is_optional = bool(flags & _OPTIONAL)
            if not all((abs(np.asarray(each)) < _MAX_VALUE).all() for each in (opcode.values, opcode.place)):
                raise ValueError("impossible values")
            opcodes.append(opcode)
    except (struct.error, ValueError) as error:
        raise NightccError(f"its DNG opcode list is damaged ({error}); copy or convert the file again") from error
    return opcodes
