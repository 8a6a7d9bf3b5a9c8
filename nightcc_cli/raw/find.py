"""Finding raws in files and folders."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

_RAW_KINDS = """3fr ari arq arw bay cap cr2 cr3 crw cs1 dc2 dcr dcs dng erf fff gpr iiq k25 kdc mdc mef mos mrw nef nrw
orf ori pef raf raw rw2 rwl sr2 srf srw sti x3f"""
RAW_SUFFIXES = frozenset(f".{kind}" for kind in _RAW_KINDS.split())
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})


@dataclass(frozen=True)
class Found:
    path: Path
    relative: Path  # to the input folder, or just the name of a file given by itself
    problem: str | None = None  # why a folder could not be listed


def is_raw_name(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in RAW_SUFFIXES and not name.startswith("._")


def _walk(root: Path, seen: set[Path]) -> Iterator[Found]:
    """Links are followed last, so that a file goes by its real place if it has one under `root`."""
    folders, links = [root], list[Path]()
    while folders or links:
        folder = (folders or links).pop()
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            yield Found(folder, folder.relative_to(root), f"the folder cannot be read: {error.strerror}")
            continue
        for entry in entries:
            path = folder / entry.name
            if not os.path.isdir(entry):
                if is_raw_name(entry.name):
                    yield Found(path, path.relative_to(root))
            elif not entry.name.startswith(".") and entry.name not in _SYSTEM_FOLDERS:
                if not entry.is_symlink():
                    folders.insert(0, path)
                elif not root.resolve().is_relative_to(path.resolve()):  # a link upwards is a loop
                    links.insert(0, path)


def find_raws(inputs: Iterable[Path], skip_folder: Path | None = None) -> list[Found]:
    """Each raw once. Of files given by name, a raw's companions (JPEG, sidecars) are passed over."""
    found: dict[tuple[str, str], Found] = {}
    for given in inputs:
        if given.is_dir():
            skipped = {skip_folder.resolve()} - {given.resolve()} if skip_folder else set()
            items = sorted(_walk(given, skipped), key=lambda item: item.relative)
        else:
            items = [Found(given, Path(given.name))] if is_raw_name(given.name) or not given.exists() else []
        for item in items:
            found.setdefault((os.path.realpath(item.path.parent), item.path.name), item)
    return list(found.values())
