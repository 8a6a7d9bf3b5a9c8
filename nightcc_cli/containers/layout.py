"""Where a file keeps its pixels and its XMP. Programs that edit metadata move the pixels, but never change them."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import xxhash

from nightcc_cli.containers.blob import Blob
from nightcc_cli.containers.tiff import CFA, LINEAR_RAW, PANASONIC_MAGIC, Directory, Tag, directories

Span = tuple[int, int]  # start and stop
JPEG_XMP_PREFIX, PNG_XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0", b"XML:com.adobe.xmp\0\0\0\0\0"
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
JPEG_APP1, _JPEG_START_OF_SCAN = 0xFFE1, 0xFFDA
_CR3_XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_CIFF_RAW_DATA = 0x2005
_RAF_POINTERS = 84
_MIN_PIXEL_SHARE = 0.1  # of a file: a smaller image is a thumbnail, and the raw lies where we cannot see
_MAX_PARTS, _BLOCK, _MAX_TRAILER = 1 << 16, 1 << 18, 1 << 20


@dataclass
class Layout:
    pixels: list[Span]
    xmp: bytes = b""
    is_raw: bool = False  # for certain, whatever the file's name
    directories: list[Directory] = field(default_factory=list)


def _size(spans: list[Span]) -> int:
    return sum(stop - start for start, stop in spans)


def _image_spans(image: Directory) -> list[Span]:
    offsets = image.integers(Tag.STRIP_OFFSETS) or image.integers(Tag.TILE_OFFSETS)
    counts = image.integers(Tag.STRIP_BYTE_COUNTS) or image.integers(Tag.TILE_BYTE_COUNTS)
    end = len(image.blob)
    return [(start, min(start + count, end)) for start, count in zip(offsets, counts, strict=False) if start < end]


def _tiff(blob: Blob, images: list[Directory]) -> Layout:
    xmp = images[0].data(Tag.XMP)
    if blob[:4] == PANASONIC_MAGIC and (starts := images[0].integers(Tag.PANASONIC_RAW_OFFSET)):
        return Layout([(starts[0], len(blob))], xmp, True, images)
    full = [image for image in images if not sum(image.integers(Tag.NEW_SUBFILE_TYPE)) & 1]
    raws = [image for image in full if image.integers(Tag.PHOTOMETRIC) in ((CFA,), (LINEAR_RAW,))]
    pixels = max(map(_image_spans, raws or full), key=_size, default=[])
    is_thumbnail = not raws and len(blob) > _MAX_TRAILER and _size(pixels) < _MIN_PIXEL_SHARE * len(blob)
    is_sound = 0 < _size(pixels) <= len(blob) and not is_thumbnail
    return Layout(pixels if is_sound else [(0, len(blob))], xmp, bool(raws), images)


def _jpeg(blob: Blob, position: int = 0) -> Layout:
    position, xmp = position + 2, b""
    for _ in range(_MAX_PARTS):
        marker, size = struct.unpack(">2H", blob[position : position + 4])
        if marker == _JPEG_START_OF_SCAN or marker < 0xFF00:
            break
        if marker == JPEG_APP1 and (data := blob[position + 4 : position + 2 + size]).startswith(JPEG_XMP_PREFIX):
            xmp = data.removeprefix(JPEG_XMP_PREFIX)
        position += 2 + size
    return Layout([(position, len(blob))], xmp)


def _png(blob: Blob) -> Layout:
    position, layout = len(PNG_SIGNATURE), Layout([])
    while position + 8 <= len(blob) and len(layout.pixels) < _MAX_PARTS:
        size, kind = struct.unpack(">I4s", blob[position : position + 8])
        start, position = position + 8, position + 12 + size
        if kind == b"IDAT":
            layout.pixels.append((start, start + size))
        elif kind == b"iTXt" and (data := blob[start : start + size]).startswith(PNG_XMP_PREFIX):
            layout.xmp = data.removeprefix(PNG_XMP_PREFIX)
        elif not kind.isalpha():
            break
    return layout


def _boxes(blob: Blob) -> Iterator[tuple[bytes, Span]]:
    """The top level of an ISO base media file."""
    position = 0
    while position + 16 <= len(blob):
        size, kind, long_size = struct.unpack(">I4sQ", blob[position : position + 16])
        header, size = (16, long_size) if size == 1 else (8, size or len(blob) - position)
        if size < header:
            return
        yield kind, (position + header, position + size)
        position += size


def _cr3(blob: Blob) -> Layout:
    layout = Layout([(0, len(blob))], is_raw=True)
    for kind, (start, stop) in _boxes(blob):
        if kind == b"mdat":
            layout.pixels = [(start, stop)]
        elif kind == b"uuid" and blob[start : start + 16] == _CR3_XMP_UUID:
            layout.xmp = blob[start + 16 : stop]
    return layout


def _raf(blob: Blob) -> Layout:
    jpeg, _, _, _, start, size = struct.unpack(">6I", blob[_RAF_POINTERS : _RAF_POINTERS + 24])
    return Layout([(start, start + size) if size else (0, len(blob))], _jpeg(blob, jpeg).xmp, True)


def _crw(blob: Blob) -> Layout:
    """CIFF's root table ends the file, unless a trailer with XMP has been added, which then ends in its offset too."""
    (heap,), (table,) = struct.unpack("<I", blob[2:6]), struct.unpack("<I", blob[-4:])
    table += heap
    (count,) = struct.unpack("<H", blob[table : table + 2])
    end = table + 2 + 10 * count
    entries = struct.iter_unpack("<H2I", blob[table + 2 : end])
    pixels = [(heap + start, heap + start + size) for tag, size, start in entries if tag == _CIFF_RAW_DATA][:1]
    return Layout(pixels or [(0, len(blob))], blob[end : end + _MAX_TRAILER], True)


def _mrw(blob: Blob) -> Layout:
    start = 8 + struct.unpack(">I", blob[4:8])[0]
    return Layout([(start if start < len(blob) else 0, len(blob))], is_raw=True)


_READERS = (
    (0, b"\xff\xd8\xff", _jpeg),
    (0, PNG_SIGNATURE, _png),
    (4, b"ftypcrx", _cr3),
    (0, b"FUJIFILM", _raf),
    (6, b"HEAPCCDR", _crw),
    (0, b"\0MRM", _mrw),
)


def read_layout(blob: Blob) -> Layout:
    """In a file of unknown or damaged structure, all counts as pixels."""
    if images := directories(blob):
        return _tiff(blob, images)
    header = blob[:16]
    for offset, magic, reader in _READERS:
        if header.startswith(magic, offset):
            with suppress(struct.error):
                return reader(blob)
    return Layout([(0, len(blob))])


def new_digest() -> xxhash.xxh3_128:
    return xxhash.xxh3_128()


def digest_of(blob: Blob, spans: list[Span]) -> str:
    digest = new_digest()
    for start, stop in spans:
        for position in range(start, min(stop, len(blob)), _BLOCK):
            digest.update(blob[position : min(position + _BLOCK, stop)])
    return digest.hexdigest()
