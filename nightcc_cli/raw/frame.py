"""A decoded photo, cropped and upright, with all that is needed to develop it."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np
from PIL.ExifTags import Base

from nightcc_cli.colour.spaces import Camera
from nightcc_cli.containers.xmp import Properties
from nightcc_cli.errors import NightccError
from nightcc_cli.runtime.arrays import Array

MAX_PIXELS = 250_000_000
NOISE_FLOOR = 1024  # the black level of values that we put in 16 bits, which leaves room for noise below it


@dataclass
class Metadata:
    """EXIF values by tag number, for the main, EXIF and GPS directories. Text is bytes."""

    main: dict[int, Any] = field(default_factory=dict)
    exif: dict[int, Any] = field(default_factory=dict)
    gps: dict[int, Any] = field(default_factory=dict)
    annotations: Properties = field(default_factory=dict)  # stars, keywords and the like

    @property
    def capture_time(self) -> float | None:
        """Seconds on the camera's clock."""
        with suppress(KeyError, ValueError):
            time = datetime.strptime(self.exif[Base.DateTimeOriginal].decode(), "%Y:%m:%d %H:%M:%S")
            digits = self.exif.get(Base.SubsecTimeOriginal, b"")
            return time.replace(tzinfo=UTC).timestamp() + (float(b"." + digits) if digits.isdigit() else 0)
        return None

    @property
    def exposure_ev(self) -> float:
        """How much light the settings let in and amplify, from an arbitrary zero. One that is unknown counts as 1."""
        tags = (Base.ExposureTime, Base.ISOSpeedRatings, Base.FNumber)
        seconds, iso, f_number = (float(value) if (value := self.exif.get(tag, 0)) > 0 else 1.0 for tag in tags)
        return math.log2(seconds * iso / f_number**2)


@dataclass
class Frame:
    """`(data - black) / span` is camera RGB with white at 1."""

    data: Array  # uint16: an H x W mosaic, or H x W x 3
    black: Array  # as `pattern` for a mosaic, else 3
    span: Array  # likewise
    camera: Camera
    pattern: Array | None = None  # a mosaic's top-left 2 x 2 (Bayer) or 6 x 6 (X-Trans), as 0, 1, 2 for R, G, B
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
    def is_bayer(self) -> bool:
        return self.pattern is not None and len(self.pattern) == 2

    @property
    def space_name(self) -> str:
        return "linear sRGB" if self.sensor in ("four-colour", "monochrome") else "camera RGB"


def check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise NightccError(f"it claims {width} x {height} pixels, over the limit of {MAX_PIXELS // 10**6} MP")


def frame_from_linear(camera_rgb: Array, camera: Camera, **fields: Any) -> Frame:
    """Wrap H x W x 3 values with white at 1, keeping a little room for noise below black."""
    black, span = np.full(3, float(NOISE_FLOOR)), np.full(3, 65535.0 - NOISE_FLOOR)
    data = np.clip(camera_rgb * np.float32(span[0]) + np.float32(black[0] + 0.5), 0, 65535).astype(np.uint16, order="C")
    return Frame(data, black, span, camera, sensor="linear", **fields)
