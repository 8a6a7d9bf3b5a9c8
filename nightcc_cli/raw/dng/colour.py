"""A DNG's colour matrices and as-shot balance (chapter 6)."""

import numpy as np
import tifffile
from PIL.ExifTags import Base

from nightcc_cli.colour.spaces import is_usable, xy_to_xyz
from nightcc_cli.raw.dng.tags import numbers, raw_bytes
from nightcc_cli.raw.frame import Calibrations
from nightcc_cli.raw.matrices import MAX_GAIN_RATIO
from nightcc_cli.runtime.arrays import Array

DAYLIGHT_KELVIN = 6504
# By EXIF's LightSource. Any other is taken for D50.
_KELVINS = {1: 5500, 2: 4150, 3: 2850, 4: 5500, 9: 5500, 10: 6500, 11: 7500, 12: 6400, 13: 5050, 14: 4150, 15: 3525}
_KELVINS |= {16: 2925, 17: 2850, 18: 5500, 19: 6500, 20: 5500, 21: DAYLIGHT_KELVIN, 22: 7500, 24: 3200}
_D50_KELVIN = 5000


def calibrations(first: tifffile.TiffPage, colours: int) -> Calibrations:
    """For each usable calibration, its light source and the whole matrix from XYZ to the stored colours."""
    analog_balance, found = np.resize(numbers(first, Base.AnalogBalance, 1), colours), []
    is_own = raw_bytes(first, Base.CameraCalibrationSignature) == raw_bytes(first, Base.ProfileCalibrationSignature)
    for index in range(2):
        matrix, unit = numbers(first, Base.ColorMatrix1 + index), numbers(first, Base.CameraCalibration1 + index)
        if matrix.size == 3 * colours:
            calibration = unit.reshape(colours, -1) if is_own and unit.size == colours**2 else np.eye(colours)
            whole = analog_balance[:, None] * calibration @ matrix.reshape(colours, 3)
            source = int(numbers(first, Base.CalibrationIlluminant1 + index, 0)[0])
            found += [(source, whole)] if is_usable(whole) else []
    return found


def matrix_at(found: Calibrations, kelvin: float) -> Array:
    """Interpolated in reciprocal temperature, and never beyond either calibration."""
    (first_source, first), (last_source, last) = found[0], found[-1]
    start, end = (1 / _KELVINS.get(source, _D50_KELVIN) for source in (first_source, last_source))
    return first if start == end else first + (last - first) * np.clip((1 / kelvin - start) / (end - start), 0, 1)


def _kelvin(x: float, y: float) -> float:
    """McCamy's approximation to the correlated colour temperature."""
    n = np.clip((x - 0.3320) / max(y - 0.1858, 0.01), -1, 1.2)
    return float(np.polyval([-449, 3525, -6823.3, 5520.33], n))


def as_shot_light(first: tifffile.TiffPage, found: Calibrations, colours: int) -> Array | None:
    light, xy = numbers(first, Base.AsShotNeutral), numbers(first, Base.AsShotWhiteXY)
    if light.size != colours and xy.size == 2 and found and xy.min() > 0:
        light = matrix_at(found, _kelvin(*xy)) @ xy_to_xyz(*xy)
    return light / light.max() if light.size == colours and 0 < light.max() < MAX_GAIN_RATIO * light.min() else None
