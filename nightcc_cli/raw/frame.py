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
from nightcc_cli.runtime.arrays import Array

Calibrations = list[tuple[int, Array]]  # EXIF's code for a light source, and the matrix from XYZ under it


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
class Warp:
    """A lens's distortion, as DNG's WarpRectilinear gives it but in the frame's own pixels."""

    centre: Array  # row and column
    radius: float
    radial: Array  # 3 x 4: for each plane, the factors of r, r ** 3, r ** 5 and r ** 7
    tangential: Array  # 3 x 2: down and across

    def sources(self, places: Array, plane: int = 1) -> Array:
        """Where in the data each of these rows and columns (2 x h x w) is to be found."""
        centre, tangential = self.centre[:, None, None], self.tangential[plane][:, None, None]
        offsets = (places - centre) / self.radius
        squared = np.square(offsets).sum(0)
        scale = np.polyval(self.radial[plane, ::-1], squared) + 2 * (tangential * offsets).sum(0)
        return centre + self.radius * (scale * offsets + tangential * squared)


@dataclass
class GainTable:
    """DNG's ProfileGainTableMap."""

    gains: Array  # rows x columns x levels
    to_cells: Array  # 2 x 3: from (row, column, 1) in the frame
    weights: Array  # of R, G, B, their least and their greatest in the level
    gamma: float

    @property
    def shadow_ev(self) -> float:
        return float(np.log2(self.gains[..., 0].mean() + 1e-3))


@dataclass
class Frame:
    """`(data - black) / span` is camera RGB with white at 1."""

    data: Array  # uint16 or float32: an H x W mosaic, or H x W x 3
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
    warp: Warp | None = None  # `shading` and the preview are of the picture once this is undone
    gain_table: GainTable | None = None
    calibrations: Calibrations = field(default_factory=list)  # a DNG's, to pass on to ours
    has_curve: bool = False  # an image that has been given its tone already
    alpha: Array | None = None  # H x W, from 0 to 1
    unique_model: bytes = b""  # as `calibrations`

    def mean_rgb(self) -> Array:
        if self.pattern is None:
            return (self.data[::5, ::5].mean((0, 1)) - self.black) / self.span
        step = 5 * len(self.pattern)
        means = [self.data[y::step, x::step].mean() for y, x in np.ndindex(self.pattern.shape)]
        sites = (np.reshape(means, self.pattern.shape) - self.black) / self.span
        return np.array([sites[self.pattern == colour].mean() for colour in range(3)])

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
        if self.sensor == "image":
            return "the image's own linear RGB"
        return "linear sRGB" if self.sensor in ("four-colour", "monochrome") else "camera RGB"


def frame_from_linear(camera_rgb: Array, camera: Camera, **fields: Any) -> Frame:
    """Wrap H x W x 3 values with white at 1."""
    data = np.ascontiguousarray(camera_rgb, np.float32)
    return Frame(data, np.zeros(3), np.ones(3), camera, sensor="linear", **fields)
