"""One picture of a data set, not yet decoded."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import imagecodecs
import numpy as np
from numpy.typing import ArrayLike

from nightcc_cli.errors import NightccError
from nightcc_cli.raw.frame import Frame
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array


@dataclass
class Truth:
    # The light in camera RGB, as 1 x 1 x 3 or as a map that is black where unknown.
    read: Callable[[Preview], Array]
    key: object  # its repr changes when the label does


def one_light(camera_rgb: ArrayLike) -> Truth:
    light = np.array([[camera_rgb]], np.float32)
    return Truth(lambda _: light, light.tolist())


def stat_key(path: Path) -> tuple[bytes, int, int]:
    stat = path.stat()
    return os.fsencode(path.resolve()), stat.st_size, stat.st_mtime_ns


@dataclass
class Shot:
    path: Path
    truth: Truth | None = None
    frame: Callable[[], Frame] | None = None  # for pictures that are not raws
    split: str | None = None  # where the data set has its own
    sky_mask: Path | None = None  # an image that is white on a natural sky
    encoding: str = "auto"  # if it is an image


def read_image(path: Path) -> Array:
    """A PNG or TIFF at its own bit depth, as H x W x channels."""
    try:
        decode = imagecodecs.png_decode if path.suffix.lower() == ".png" else imagecodecs.tiff_decode
        return np.atleast_3d(decode(path.read_bytes()))
    except (OSError, ValueError, RuntimeError, IndexError) as error:
        raise NightccError(f"{path} cannot be read as an image: {error}") from error
