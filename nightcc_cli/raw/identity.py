"""Which raw a file is, whatever it is called and however it has been rated."""

from dataclasses import dataclass
from pathlib import Path

from PIL.ExifTags import Base

from nightcc_cli.containers.blob import open_blob
from nightcc_cli.containers.layout import digest_of, new_digest, read_layout
from nightcc_cli.errors import NightccError

MAX_BYTES = 2 << 30
_BASELINE_EXPOSURE_OFFSET, _DEFAULT_USER_CROP = 51109, 51125
# Orientation, and a DNG's levels, crop, matrices, balance, exposure and opcodes.
_RENDERING_TAGS = (
    Base.Orientation,
    *range(Base.LinearizationTable, Base.BaselineExposure + 1),
    Base.ActiveArea,
    *range(Base.OpcodeList1, Base.OpcodeList2 + 1),
    Base.OpcodeList3,
    _BASELINE_EXPOSURE_OFFSET,
    _DEFAULT_USER_CROP,
)


@dataclass(frozen=True)
class Identity:
    sensor_data: str  # a digest, which no metadata editor changes
    tags: str  # a digest of those that change the picture, such as its orientation


def check_file(path: Path) -> None:
    if not path.is_file():
        raise NightccError("it is a broken link" if path.is_symlink() else "no such file")
    if not 0 < path.stat().st_size <= MAX_BYTES:
        raise NightccError(f"the file is empty or over {MAX_BYTES >> 30} GB; copy it from the card again")


def identify(path: Path) -> Identity:
    check_file(path)
    with open_blob(path) as blob:
        layout, tags = read_layout(blob), new_digest()
        for image in layout.directories:
            for tag in filter(image.entries.__contains__, _RENDERING_TAGS):
                if tag != Base.Orientation or (image is layout.directories[0] and image.integers(tag) != (1,)):
                    tags.update(image.data(tag))
        return Identity(digest_of(blob, layout.pixels), tags.hexdigest()[:8])
