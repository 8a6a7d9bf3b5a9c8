"""A decoded photo, cropped and upright, with all that is needed to develop it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nightcc_cli.arrays import Array
from nightcc_cli.colour.spaces import Camera
from nightcc_cli.errors import NightccError

MOST_PIXELS = 250_000_000


@dataclass
class Metadata:
    """EXIF values by tag number, for the main, EXIF and GPS directories. Text is bytes."""

    main: dict[int, Any] = field(default_factory=dict)
    exif: dict[int, Any] = field(default_factory=dict)
    gps: dict[int, Any] = field(default_factory=dict)

    @property
    def captured(self) -> bytes:
        """The capture time in a form that sorts; empty if unknown."""
        return self.exif.get(0x9003, b"") and self.exif[0x9003] + b"." + self.exif.get(0x9291, b"").strip().ljust(
            6, b"0"
        )


@dataclass
class Frame:
    """`(data - black) / span` is camera RGB with white at 1."""

    data: Array  # uint16: an H x W Bayer mosaic, or H x W x 3
    black: Array  # 2 x 2 for a mosaic, else 3
    span: Array  # likewise
    camera: Camera
    pattern: Array | None = None  # a mosaic's top-left 2 x 2, as 0, 1, 2 for R, G, B
    as_shot_rgb: Array | None = None  # the light that the camera assumed
    clip: float = 1.0  # where the sensor saturates, in camera RGB
    shading: Array | None = None  # h x w x 3 gains that undo the lens's fall-off
    baseline_ev: float = 0.0
    pixel_aspect: float = 1.0  # width over height
    sensor: str = "Bayer"
    metadata: Metadata = field(default_factory=Metadata)

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width of the photo, stretched to square pixels."""
        height, width = self.data.shape[:2]
        return round(height / min(self.pixel_aspect, 1)), round(width * max(self.pixel_aspect, 1))

    @property
    def space_name(self) -> str:
        return "linear sRGB" if self.sensor in ("four-colour", "monochrome") else "camera RGB"


def check_size(height: int, width: int) -> None:
    if height * width > MOST_PIXELS:
        raise NightccError(f"it claims {width} x {height} pixels, over the limit of {MOST_PIXELS // 10**6} MP")


def frame_from_linear(camera_rgb: Array, camera: Camera, **fields: Any) -> Frame:
    """Wrap H x W x 3 values with white at 1, keeping a little room for noise below black."""
    black, span = np.full(3, 1024.0), np.full(3, 64511.0)
    data = np.clip(camera_rgb * np.float32(span[0]) + np.float32(black[0] + 0.5), 0, 65535).astype(np.uint16, order="C")
    return Frame(data, black, span, camera, sensor="linear", **fields)
