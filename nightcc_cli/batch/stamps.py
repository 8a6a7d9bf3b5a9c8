"""The mark at the end of each output that says what it was made from.

It sits in the file, not beside it, so it cannot fall out of step; and last, so that a file cut short or saved again by
an editor has lost it. It holds a hash, the dominant light and the mean uncertainty.
"""

import re
import struct
from dataclasses import dataclass
from pathlib import Path

import xxhash

from nightcc_cli.files import tail

_PATTERN = re.compile(rb"nightcc:([0-9a-f]{32}):([0-9a-f]{32})(?:.{4}\0{4}IEND.{4})?\Z", re.DOTALL)


@dataclass(frozen=True)
class Stamp:
    key: str
    summary: tuple[float, ...]  # r, g, b, degrees

    def __bytes__(self) -> bytes:
        return f"nightcc:{self.key}:{struct.pack('>4f', *self.summary).hex()}".encode()


def key_for(*facts: object) -> str:
    return xxhash.xxh3_128_hexdigest(repr(facts).encode())


def content_key(path: Path) -> str:
    digest = xxhash.xxh3_128()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def read_stamp(path: Path) -> Stamp | None:
    match = _PATTERN.search(tail(path, 128))
    return match and Stamp(match[1].decode(), struct.unpack(">4f", bytes.fromhex(match[2].decode())))
