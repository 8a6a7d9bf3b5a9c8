"""Writing files so that a final name never holds a partial one, even after a power cut."""

import errno
import hashlib
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from nightcc_cli.errors import NightccError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_LARGE_BYTES = 8 << 20


class AlreadyExists(NightccError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} already exists; pass --overwrite to replace it")


def refuse_to_replace(paths: Iterable[Path]) -> None:
    """Before any work is done. Publishing checks again."""
    for path in filter(os.path.lexists, paths):
        raise AlreadyExists(path)


def _draft_prefix(path: Path) -> str:
    # A hash, because the final name may already be as long as the disk allows.
    return f".nightcc-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]}"


class Draft:
    """A hidden file beside `path`, which `close` removes unless it has been published."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path.with_name(f"{_draft_prefix(path)}.{secrets.token_hex(4)}.part")
        self.file: BinaryIO = open(self.path, "x+b")  # noqa: SIM115

    def sync(self) -> None:
        """Wait until all is on the disk."""
        with self.file:
            self.file.flush()
            os.fsync(self.file.fileno())
            # A large file's pages are then reused. Fresh memory can cost a virtual machine more than all the rest.
            if hasattr(os, "posix_fadvise") and self.file.seek(0, os.SEEK_END) > _LARGE_BYTES:
                os.posix_fadvise(self.file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def publish(self, path: Path, overwrite: bool) -> None:
        """Call `sync` first."""
        if not overwrite:
            try:
                return os.link(self.path, path)  # unlike a rename, this fails if another program got there first
            except OSError:  # memory cards and some shares have no hard links
                if os.path.lexists(path):
                    raise AlreadyExists(path) from None
        os.replace(self.path, path)

    def close(self) -> None:
        with suppress(OSError):  # a full disk refuses the last buffer
            self.file.close()
        self.path.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path, overwrite: bool) -> Iterator[BinaryIO]:
    """Open a draft that takes the name `path` once the block has ended well."""
    with closing(Draft(path)) as draft:
        yield draft.file
        draft.sync()
        draft.publish(path, overwrite)


def sweep_drafts(finished: Iterable[Path]) -> None:
    """Remove the drafts that killed runs left behind for files that are now complete."""
    folders: dict[Path, list[Path]] = {}
    for path in finished:
        folders.setdefault(path.parent, []).append(path)
    for folder, paths in folders.items():
        drafts = list(folder.glob(".nightcc-*.part"))
        wanted = set(map(_draft_prefix, paths if drafts else ()))
        for draft in drafts:
            if draft.name.rsplit(".", 2)[0] in wanted:
                with suppress(OSError):  # Windows refuses while another run has it open
                    draft.unlink()
