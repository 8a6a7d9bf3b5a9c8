"""A painted mask, which keeps the camera's balance where it is white."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from nightcc_cli.errors import NightccError
from nightcc_cli.runtime.arrays import Array, fit_within, resize

MASK_SUFFIXES = (".png", ".tif", ".tiff", ".jpg", ".jpeg", ".webp")
_LONG_SIDE = 1024
_WHITES = {"F": 1, "I": 65535}  # by the first letter of Pillow's mode


def checked_mask(values: Array) -> Array:
    """H x W from 0 to 1, no larger than is of use."""
    if values.ndim != 2 or not values.size or not ((values >= 0) & (values <= 1)).all():
        raise NightccError("a mask must be H x W values from 0 to 1")
    return resize(values, fit_within(values.shape, _LONG_SIDE))


def read_mask(path: Path) -> Array:
    """What is transparent counts as black."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored)
            if image.mode[0] in _WHITES:
                return checked_mask((np.asarray(image, np.float32) / _WHITES[image.mode[0]]).clip(0, 1))
            grey, alpha = map(np.asarray, image.convert("RGBA").convert("LA").split())
            return checked_mask(grey * (alpha / np.float32(255**2)))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise NightccError(f"the mask {path} cannot be read as an image: {error}") from error
