"""Reading parts of a file as if it were bytes. Unlike a memory map, a pulled card gives an error and not a crash."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import xxhash


class FileBytes:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, file.seek(0, os.SEEK_END)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, part: slice) -> bytes:
        start, stop, _ = part.indices(self._size)
        self._file.seek(start)
        return self._file.read(max(stop - start, 0))


Blob = bytes | FileBytes


@contextmanager
def open_blob(path: Path) -> Iterator[Blob]:
    with open(path, "rb") as file:
        yield FileBytes(file)


def file_digest(path: Path) -> str:
    return xxhash.xxh3_128_hexdigest(path.read_bytes())
