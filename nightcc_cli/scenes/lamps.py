"""Lamps as a camera sees them.

A lamp is a 3x3 matrix from a surface's colour (reference RGB balanced for daylight) to the reference RGB recorded
under that lamp. Its row sums are the light. Unlike three gains, it can drain colour as sodium does.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from nightcc_cli.arrays import Array
from nightcc_cli.colour import spectra
from nightcc_cli.colour.chroma import BRIGHTNESS, to_log_chroma
from nightcc_cli.colour.spaces import REFERENCE_DAYLIGHT, XYZ_TO_REFERENCE

KINDS = ("sodium", "street", "white", "planckian", "daylight", "twilight", "coloured")
# How often a lamp in each role is of each kind.
ROLES = {
    "main": (0.19, 0.25, 0.30, 0.13, 0.08, 0.01, 0.04),
    "other": (0.16, 0.12, 0.40, 0.09, 0.13, 0.02, 0.08),
    "accent": (0.05, 0.05, 0.30, 0.08, 0.02, 0.00, 0.50),
    "window": (0.00, 0.05, 0.55, 0.30, 0.07, 0.00, 0.03),
    "sky": (0.12, 0.20, 0.13, 0.05, 0.22, 0.28, 0.00),
}
_DAYLIGHT = spectra.planckian(6500)
_REFERENCE_SENSOR = XYZ_TO_REFERENCE @ spectra.OBSERVER_XYZ


@dataclass
class Measurements:
    """Measured data to use beside the formulae."""

    sensors: list[Array] = field(default_factory=list)  # each 3 x wavelengths
    lamps: list[Array] = field(default_factory=list)
    lights_xyz: list[Array] = field(default_factory=list)


def _surface_basis() -> Array:
    """Three smooth spectra that sum to white and look like the reference primaries by daylight."""
    red, blue = spectra.edge(588, 14), 1 - spectra.edge(492, 16)
    bands = np.stack([red, 1 - red - blue, blue], 1)
    seen = (_REFERENCE_SENSOR * _DAYLIGHT) @ bands
    return bands @ np.linalg.inv(seen / seen.sum(1, keepdims=True))


def _calibrate(sensor: Array, chart: Array) -> Array:
    """The sensor followed by its best daylight matrix to the reference, as a raw file's own matrix would be."""
    lit_chart = (chart * _DAYLIGHT).T
    fitted = (_REFERENCE_SENSOR @ lit_chart) @ np.linalg.pinv(sensor @ lit_chart) @ sensor
    return fitted * (_REFERENCE_SENSOR @ _DAYLIGHT / (fitted @ _DAYLIGHT))[:, None]


class Lamps:
    """A bank of lamps and sensors to draw from."""

    def __init__(self, measured: Measurements | None = None) -> None:
        measured = measured or Measurements()
        rng = np.random.default_rng(0)
        chart = spectra.surfaces(rng, 200)
        sensors = [*measured.sensors, *(spectra.sensor(rng) for _ in range(16))]
        self._sensors = np.stack([_calibrate(sensor, chart) for sensor in sensors])
        self._basis = _surface_basis()

        def make(formula: Callable[[np.random.Generator], Array], count: int) -> list[Array]:
            return [formula(rng) for _ in range(count)]

        def glowing(coolest: float, hottest: float) -> list[Array]:
            return [spectra.planckian(1 / inverse) for inverse in np.linspace(1 / coolest, 1 / hottest, 40)]

        def is_sodium(spectrum: Array) -> bool:
            red, green, blue = _REFERENCE_SENSOR @ spectrum / REFERENCE_DAYLIGHT
            return bool(red > 2.2 * green and blue < 0.4 * green)

        sodium = make(spectra.sodium_lamp, 24) + 8 * [lamp for lamp in measured.lamps if is_sodium(lamp)]
        white = make(spectra.white_led, 90) + make(spectra.discharge_lamp, 50) + measured.lamps
        self._spectra = {
            "sodium": sodium,
            "street": sodium + white,
            "white": white,
            "planckian": glowing(1750, 4500),
            "daylight": glowing(4600, 8000),
            "twilight": [lamp * (560 / spectra.NANOMETRES) ** rng.uniform(0, 1.5) for lamp in glowing(8000, 30000)],
            "coloured": make(spectra.coloured_led, 300),
        }
        self._street_uv = to_log_chroma(np.stack(self._spectra["street"]) @ _REFERENCE_SENSOR.T)
        self._street_lights = [XYZ_TO_REFERENCE @ xyz for xyz in measured.lights_xyz]

    def draw(self, rng: np.random.Generator, roles: list[str]) -> Array:
        """One lamp a role (roles x 3 x 3), all seen by one sensor, each of brightness 1."""
        sensor = self._sensors[rng.integers(len(self._sensors))]
        return np.stack([self._lamp(rng, role, sensor) for role in roles]).astype(np.float32)

    def _lamp(self, rng: np.random.Generator, role: str, sensor: Array) -> Array:
        kind = KINDS[int(np.searchsorted(np.cumsum(ROLES[role][:-1]), rng.random()))]
        choices = self._spectra[kind]
        if kind == "street" and self._street_lights:
            # Only the colour was measured, so borrow the spectrum of a lamp that looks like it.
            light = self._street_lights[rng.integers(len(self._street_lights))]
            nearest = np.argsort(np.square(self._street_uv - to_log_chroma(light)).sum(1))[rng.integers(6)]
            lamp = (sensor * choices[nearest]) @ self._basis
        else:
            lamp = (sensor * choices[rng.integers(len(choices))]) @ self._basis
            light = lamp.sum(1) * np.exp(rng.normal(0, 0.02, 3))
        light = np.maximum(light, 0.02 * light.max())
        if lamp.sum(1).min() > 0.02 * lamp.sum(1).max():
            lamp = lamp * (light / lamp.sum(1))[:, None]
        else:  # scaling a row that sums to about nothing would blow it up
            lamp = lamp + np.diag(light - lamp.sum(1))
        return lamp / (light / REFERENCE_DAYLIGHT @ BRIGHTNESS)
