"""TIFF directories, at a twentieth of tifffile's cost: a run that has nothing to do reads four files a photo."""

import struct
from dataclasses import dataclass
from enum import IntEnum

from nightcc_cli.containers.blob import Blob


class Tag(IntEnum):
    PANASONIC_RAW_OFFSET = 0x118
    NEW_SUBFILE_TYPE = 254
    PHOTOMETRIC = 262
    STRIP_OFFSETS = 273
    ORIENTATION = 274
    STRIP_BYTE_COUNTS = 279
    TILE_OFFSETS = 324
    TILE_BYTE_COUNTS = 325
    SUB_IFDS = 330
    XMP = 700
    CFA_REPEAT_PATTERN_DIM = 33421
    CFA_PATTERN = 33422
    IPTC = 33723
    DNG_VERSION = 50706


CFA, LINEAR_RAW = 32803, 34892  # values of PHOTOMETRIC
PANASONIC_MAGIC = b"IIU\0"
_MAGICS = (b"II*\0", b"MM\0*", b"IIRO", b"IIRS", b"MMOR", PANASONIC_MAGIC)  # with Olympus's
_TYPE_SIZES = {3: 2, 4: 4, 5: 8, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4}
_INTEGER_FORMATS = {1: "B", 3: "H", 4: "I", 13: "I"}
_MAX_DIRECTORIES, _MAX_VALUE_BYTES = 32, 16 << 20


@dataclass
class Directory:
    blob: Blob
    byte_order: str
    entries: dict[int, tuple[int, int, bytes]]  # type, count, and the value or its offset

    def data(self, tag: int) -> bytes:
        """A value as stored; empty if it is absent or absurdly large."""
        kind, count, field = self.entries.get(tag, (0, 0, b""))
        size = count * _TYPE_SIZES.get(kind, 1)
        if size <= len(field):
            return field[:size]
        (offset,) = struct.unpack(self.byte_order + "I", field)
        return self.blob[offset : offset + size] if size <= _MAX_VALUE_BYTES else b""

    def integers(self, tag: int) -> tuple[int, ...]:
        if tag not in self.entries or not (code := _INTEGER_FORMATS.get(self.entries[tag][0])):
            return ()
        data = self.data(tag)
        return struct.unpack_from(f"{self.byte_order}{len(data) // struct.calcsize('<' + code)}{code}", data)


def directories(blob: Blob) -> list[Directory]:
    """The main directory first, then every other image's, as far as they can be read. Empty if this is no TIFF."""
    header = blob[:8]
    if len(header) < 8 or header[:4] not in _MAGICS:
        return []
    order = "<" if header.startswith(b"II") else ">"
    offsets, found = list(struct.unpack_from(order + "I", header, 4)), []
    for offset in offsets:
        if offset < len(header) or offset + 2 > len(blob):
            continue
        size = 12 * struct.unpack(order + "H", blob[offset : offset + 2])[0]
        if len(table := blob[offset + 2 : offset + 6 + size]) < size + 4:
            continue
        entries = {tag: (kind, n, field) for tag, kind, n, field in struct.iter_unpack(order + "HHI4s", table[:size])}
        found.append(Directory(blob, order, entries))
        linked = (*found[-1].integers(Tag.SUB_IFDS)[:_MAX_DIRECTORIES], *struct.unpack(order + "I", table[size:]))
        offsets += [each for each in dict.fromkeys(linked) if each not in offsets][: _MAX_DIRECTORIES - len(offsets)]
    return found
