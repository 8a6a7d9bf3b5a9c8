"""A raw's colour matrix and as-shot light, from whichever of LibRaw's fields it fills."""

import numpy as np
import rawpy

from nightcc_cli.colour.spaces import XYZ_TO_SRGB, is_usable
from nightcc_cli.raw.frame import Frame
from nightcc_cli.runtime.arrays import Array

MAX_GAIN_RATIO = 50  # between channels; even a balance for sodium light needs under 15
_MIN_GUESSED_WHITE = 0.2  # of the strongest channel, so that a one-colour frame does not make a singular matrix


def _light(multipliers: list[float], colours: int) -> Array | None:
    """The light that a white balance undoes; None if absent, absurd or the placeholder of all ones."""
    gains = np.array(multipliers[:colours], float)
    return (
        gains.min() / gains
        if np.isfinite(gains).all() and 0 < gains.min() < gains.max() < MAX_GAIN_RATIO * gains.min()
        else None
    )


def as_shot_light(raw: rawpy.RawPy, is_dng: bool) -> Array | None:
    gains = raw.camera_whitebalance[: raw.num_colors]
    if is_dng and min(gains) == max(gains) > 0:  # a DNG may really be balanced already
        return np.ones(len(gains))
    return _light(gains, raw.num_colors)


def xyz_to_sensor(raw: rawpy.RawPy, is_dng: bool) -> Array | None:
    """colours x 3 for daylight. A DNG's own matrix outranks LibRaw's table; a native file's does not."""
    colours = raw.num_colors
    candidates = [raw.rgb_xyz_matrix[:colours].astype(float)]
    daylight = _light(raw.daylight_whitebalance, colours)
    balanced_to_srgb = np.nan_to_num(raw.color_matrix[:, :colours].astype(float), posinf=0, neginf=0)
    embedded = np.linalg.pinv(balanced_to_srgb) @ XYZ_TO_SRGB * (1 if daylight is None else daylight[:, None])
    candidates.insert(0 if is_dng else 1, embedded)
    return next(filter(is_usable, candidates), None)


def stated_whites(raw: rawpy.RawPy) -> list[Array | None]:
    return [_light(raw.daylight_whitebalance, 3), _light(raw.camera_whitebalance, 3)]


def guessed_matrix(whites: list[Array | None], frame: Frame) -> Array:
    """For a file with no matrix: sRGB's primaries about the first of `whites` that is known, or its mean colour."""
    white = next((each for each in whites if each is not None), None)
    if white is None:
        mean_rgb = frame.mean_rgb()
        white = np.maximum(mean_rgb / max(mean_rgb.max(), 1e-9), _MIN_GUESSED_WHITE)
    return white[:, None] * XYZ_TO_SRGB
