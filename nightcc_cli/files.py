"""Writing files so that a final name never holds a partial one."""

import hashlib
import os
import secrets
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from nightcc_cli.errors import NightccError


class AlreadyExists(NightccError):
    def __init__(self, path: Path, why: str = "already exists") -> None:
        super().__init__(f"{path} {why}; pass --overwrite to replace it")


def _draft_prefix(path: Path) -> str:
    # A hash, because the final name may already be as long as the disk allows.
    return f".nightcc-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]}"


def _publish_unless_taken(draft: Path, path: Path) -> None:
    try:
        os.link(draft, path)  # unlike a rename, this fails if another program got there first
    except OSError:
        if os.path.lexists(path):
            raise AlreadyExists(path) from None
        os.replace(draft, path)  # memory cards and some shares have no hard links


@contextmanager
def atomic(path: Path, overwrite: bool) -> Iterator[BinaryIO]:
    """Open a hidden draft that takes the name `path` once the block has ended well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{_draft_prefix(path)}.{secrets.token_hex(4)}.part")
    try:
        with open(draft, "x+b") as file:
            yield file
        (os.replace if overwrite else _publish_unless_taken)(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def sweep_drafts(finished: Iterable[Path]) -> None:
    """Remove the drafts that killed runs left behind for files that are now complete."""
    prefixes: dict[Path, set[str]] = {}
    for path in finished:
        prefixes.setdefault(path.parent, set()).add(_draft_prefix(path))
    for folder, wanted in prefixes.items():
        for draft in folder.glob(".nightcc-*.part"):
            if draft.name.rsplit(".", 2)[0] in wanted:
                with suppress(OSError):  # Windows refuses while another run has it open
                    draft.unlink()


def tail(path: Path, count: int) -> bytes:
    """The last bytes of a file; none if it is not a file."""
    if not path.is_file():
        return b""
    with open(path, "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - count, 0))
        return file.read()


class WriteBehind:
    """Starts large files on their way to disk, and later tells the system that it need not keep them in memory.

    Their pages are then reused. Left alone, a long run keeps touching fresh memory, which in a virtual machine can cost
    more than all the rest of the work.
    """

    def __init__(self) -> None:
        self._recent: deque[Path] = deque(maxlen=4)

    def written(self, path: Path) -> None:
        if not hasattr(os, "posix_fadvise") or path.stat().st_size < 8 << 20:
            return
        self._recent.append(path)
        for each in self._recent.copy():
            with suppress(OSError), open(each, "rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
