"""Writing a long run of bytes past the page cache, where copying a photo into it would cost a tenth of all the work."""

import errno
import mmap
import os
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import BinaryIO

import numpy as np

from nightcc_cli.runtime.arrays import Array

_CHUNK, _CHUNKS = 2 << 20, 4  # being filled or on their way to the disk


def _write_chunk(file: BinaryIO, direct: int, chunk: Array, position: int) -> None:
    """What the disk will not take directly, such as either end, goes the usual way, which also reports any fault."""
    rest = chunk.data
    try:
        rest = rest[os.pwrite(direct, rest, position) :]
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
    while rest:
        rest = rest[os.pwrite(file.fileno(), rest, position + len(chunk) - len(rest)) :]


def write_run(file: BinaryIO, position: int, size: int, pieces: Iterable[memoryview]) -> None:
    """`pieces` total `size` bytes. They are written by another thread while the next are made."""
    file.seek(position)
    with ExitStack() as stack:
        try:
            direct = os.open(file.name, os.O_WRONLY | os.O_DIRECT) if size > _CHUNK * _CHUNKS else None
        except (AttributeError, OSError):  # not a named file on Linux, or not on such a disk
            direct = None
        if direct is None:
            return file.writelines(pieces)
        stack.callback(os.close, direct)
        file.flush()
        writer, writing = stack.enter_context(ThreadPoolExecutor(1, "write")), deque[Future[None]]()
        memory = np.empty(_CHUNKS * _CHUNK + mmap.PAGESIZE, np.uint8)
        free = deque(memory[-memory.ctypes.data % mmap.PAGESIZE :][: _CHUNKS * _CHUNK].reshape(_CHUNKS, _CHUNK))
        end, filled = position + size, 0
        for piece in map(np.asarray, pieces):
            while len(piece):
                wanted = min(-position % mmap.PAGESIZE or _CHUNK, end - position)
                count = min(wanted - filled, len(piece))
                free[0][filled : filled + count], piece, filled = piece[:count], piece[count:], filled + count
                if filled == wanted:
                    writing.append(writer.submit(_write_chunk, file, direct, free[0][:filled], position))
                    position, filled = position + filled, 0
                    free.rotate(-1)
                    if len(writing) == _CHUNKS:
                        writing.popleft().result()
        for each in writing:
            each.result()
