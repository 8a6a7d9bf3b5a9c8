"""Finding raws in files and folders."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nightcc_cli.containers.blob import open_blob
from nightcc_cli.containers.layout import read_layout

_RAW_KINDS = """3fr ari arq arw bay cap cr2 cr3 crw cs1 dc2 dcr dcs dng erf fff gpr iiq k25 kdc mdc mef mos mrw nef nrw
orf ori pef raf raw rw2 rwl sr2 srf srw sti x3f"""
RAW_SUFFIXES = frozenset(f".{kind}" for kind in _RAW_KINDS.split())
IMAGE_SUFFIXES = frozenset({".tif", ".tiff", ".png", ".jpg", ".jpeg", ".exr"})
_LABEL_SUFFIXES = (".truth", ".sky", ".card")
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})


@dataclass(frozen=True)
class Found:
    path: Path
    relative: Path  # to the input folder, or just the name of a file given by itself
    problem: str | None = None  # why a folder could not be listed
    is_named: bool = False  # given by itself, and so never passed over in silence


def is_raw_name(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in RAW_SUFFIXES and not name.startswith("._")


def is_image_name(name: str) -> bool:
    stem, suffix = os.path.splitext(name.lower())
    return suffix in IMAGE_SUFFIXES and not name.startswith("._") and not stem.endswith(_LABEL_SUFFIXES)


def may_be_raw(path: Path) -> bool:
    """By its name or, as for a file recovered from a card, by its content. What cannot be read may be one too."""
    with suppress(OSError):
        if path.is_file() and not is_raw_name(path.name):
            with open_blob(path) as blob:
                return read_layout(blob).is_raw
    return True


def _walk(root: Path, seen: set[str], images: bool) -> Iterator[Found]:
    """Links are followed last, so that a file goes by its real place if it has one under `root`."""
    folders, links = [root], list[Path]()
    while folders or links:
        folder = (folders or links).pop()
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            yield Found(folder, folder.relative_to(root), f"the folder cannot be read: {error.strerror}")
            continue
        relative = folder.relative_to(root)
        for entry in entries:
            if not os.path.isdir(entry):
                if is_raw_name(entry.name) or (images and is_image_name(entry.name)):
                    yield Found(folder / entry.name, relative / entry.name)
            elif not entry.name.startswith(".") and entry.name not in _SYSTEM_FOLDERS:
                if not entry.is_symlink():
                    folders.insert(0, folder / entry.name)
                elif not root.resolve().is_relative_to(os.path.realpath(entry)):  # a link upwards is a loop
                    links.insert(0, folder / entry.name)


def find_raws(inputs: Iterable[Path], skip_folder: Path | None = None, images: bool = False) -> list[Found]:
    """Each raw once, and each image too if asked, and every file that was given by name."""
    found: dict[tuple[str, str], Found] = {}
    real_folders: dict[str, str] = {}
    for given in inputs:
        if os.path.isdir(given):
            skipped = {os.path.realpath(skip_folder)} - {os.path.realpath(given)} if skip_folder else set()
            items = sorted(_walk(given, skipped, images), key=lambda item: item.relative.parts)
        else:
            items = [Found(given, Path(given.name), is_named=True)]
        for item in items:
            folder, name = os.path.split(item.path)
            if folder not in real_folders:
                real_folders[folder] = os.path.realpath(folder)
            found.setdefault((real_folders[folder], name), item)
    return list(found.values())
