"""ICC version 4 matrix profiles for the output spaces."""

import struct
from collections.abc import Iterable
from functools import cache

from nightcc_cli.colour.spaces import D50_XYZ, LINEAR, OUTPUT_SPACES, adapt_white


def _fixed(values: Iterable[float]) -> bytes:
    return b"".join(struct.pack(">i", round(value * 65536)) for value in values)


def _text(text: str) -> bytes:
    return b"mluc" + struct.pack(">3I4s2I", 0, 1, 12, b"enUS", 2 * len(text), 28) + text.encode("utf-16-be")


@cache
def icc_profile(color_space: str, linear: bool) -> bytes:
    space = OUTPUT_SPACES[color_space]
    curve = LINEAR if linear else space.curve
    response = (
        b"para" + struct.pack(">IHH", 0, 3, 0) + _fixed([curve.gamma, curve.a, 1 - curve.a, curve.slope, curve.knee])
    )
    tags = {
        b"desc": _text(f"Linear {space.title}" if linear else space.title),
        b"cprt": _text("No copyright, use freely"),
        b"wtpt": b"XYZ \0\0\0\0" + _fixed(D50_XYZ),
        b"chad": b"sf32\0\0\0\0" + _fixed(adapt_white(space.white_xyz, D50_XYZ).ravel()),  # type: ignore[arg-type]
    }
    for name, primary_xyz in zip((b"r", b"g", b"b"), space.to_xyz(D50_XYZ).T, strict=True):
        tags |= {name + b"XYZ": b"XYZ \0\0\0\0" + _fixed(primary_xyz), name + b"TRC": response}
    start, table, body = 132 + 12 * len(tags), b"", b""
    for name, data in tags.items():
        table += struct.pack(">4s2I", name, start + len(body), len(data))
        body += data + bytes(-len(data) % 4)
    header = struct.pack(
        ">3I12s6H4s28x", start + len(body), 0, 0x04300000, b"mntrRGB XYZ ", 2027, 1, 1, 0, 0, 0, b"acsp"
    )
    return (header + _fixed(D50_XYZ)).ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body
