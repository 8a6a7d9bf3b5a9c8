"""Lamps as a camera sees them.

A lamp is a 3x3 matrix from a surface's colour (reference RGB balanced for daylight) to the reference RGB recorded
under that lamp. Its row sums are the light. Unlike three gains, it can drain colour as sodium does.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from nightcc_cli.colour import spectra
from nightcc_cli.colour.chroma import BRIGHTNESS, to_log_chroma
from nightcc_cli.colour.spaces import REFERENCE, REFERENCE_DAYLIGHT, XYZ_TO_REFERENCE
from nightcc_cli.runtime.arrays import Array

KINDS = ("sodium", "street", "white", "planckian", "daylight", "twilight", "coloured")
# How often a lamp in each role is of each kind.
ROLES = {
    "main": (0.19, 0.25, 0.28, 0.13, 0.08, 0.01, 0.06),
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
    reflectances: list[Array] = field(default_factory=list)


def _balanced_rgb(reflectances: Array) -> Array:
    return reflectances @ (_REFERENCE_SENSOR * _DAYLIGHT).T / (_REFERENCE_SENSOR @ _DAYLIGHT)


def _surface_basis(reflectances: Array) -> Array:
    """The three spectra (wavelengths x 3) that sum to white and best rebuild these surfaces from their colours."""
    rgb = _balanced_rgb(reflectances)
    red, blue = np.linalg.lstsq(rgb[:, ::2] - rgb[:, 1:2], reflectances - rgb[:, 1:2])[0]
    return np.stack([red, 1 - red - blue, blue], 1)


def _swatches(reflectances: Array) -> Array:
    srgb = (_balanced_rgb(reflectances) @ REFERENCE.balanced_to().T).clip(0.003, 0.95)
    return srgb[np.argsort(-srgb.min(1) / srgb.max(1))]


def _calibrate(sensor: Array, chart: Array) -> Array:
    """The sensor followed by its best daylight matrix to the reference, as a raw file's own matrix would be."""
    lit_chart = (chart * _DAYLIGHT).T
    fitted = (_REFERENCE_SENSOR @ lit_chart) @ np.linalg.pinv(sensor @ lit_chart) @ sensor
    return fitted * (_REFERENCE_SENSOR @ _DAYLIGHT / (fitted @ _DAYLIGHT))[:, None]


def _spectra_by_kind(rng: np.random.Generator, measured: list[Array]) -> dict[str, list[Array]]:
    def make(formula: Callable[[np.random.Generator], Array], count: int) -> list[Array]:
        return [formula(rng) for _ in range(count)]

    def glowing(coolest: float, hottest: float) -> list[Array]:
        return [spectra.planckian(1 / inverse) for inverse in np.linspace(1 / coolest, 1 / hottest, 40)]

    def is_sodium(spectrum: Array) -> bool:
        red, green, blue = _REFERENCE_SENSOR @ spectrum / REFERENCE_DAYLIGHT
        return bool(red > 2.2 * green and blue < 0.4 * green)

    sodium = make(spectra.sodium_lamp, 24) + 8 * [lamp for lamp in measured if is_sodium(lamp)]
    white = make(spectra.white_led, 90) + make(spectra.discharge_lamp, 50) + measured
    return {
        "sodium": sodium,
        "street": sodium + white,
        "white": white,
        "planckian": glowing(1750, 4500),
        "daylight": glowing(4600, 8000),
        "twilight": [lamp * (560 / spectra.NANOMETRES) ** rng.uniform(0, 1.5) for lamp in glowing(8000, 30000)],
        "coloured": make(spectra.coloured_led, 300),
    }


def _with_light(lamps: Array, lights: Array) -> Array:
    """Change lamps (N x 3 x 3) so that their lights are these, at brightness 1."""
    lights, sums = np.maximum(lights, 0.02 * lights.max(1, keepdims=True)), lamps.sum(2)
    # Scaling a row that sums to about nothing would blow it up.
    scalable = sums.min(1, keepdims=True) > 0.02 * sums.max(1, keepdims=True)
    lamps = lamps * np.divide(lights, sums, out=np.ones_like(sums), where=scalable)[..., None]
    lamps += (lights - lamps.sum(2))[..., None] * np.eye(3)
    return lamps / (lights / REFERENCE_DAYLIGHT @ BRIGHTNESS)[:, None, None]


class Lamps:
    """A bank of lamps, sensors and surface colours to draw from."""

    def __init__(self, measured: Measurements | None = None) -> None:
        self.measured = measured = measured or Measurements()
        rng = np.random.default_rng(0)
        chart = np.stack([*measured.reflectances, *spectra.surfaces(rng, 200)])
        self.swatches_srgb = _swatches(chart)
        sensors = [_calibrate(s, chart) for s in (*measured.sensors, *(spectra.sensor(rng) for _ in range(16)))]
        by_kind = _spectra_by_kind(rng, measured.lamps)
        street_rgb = np.reshape(measured.lights_xyz, (-1, 3)) @ XYZ_TO_REFERENCE.T
        if len(street_rgb):  # only their colours were measured, so each borrows the spectrum of a lamp like it
            known_uv = to_log_chroma(np.stack(by_kind["street"]) @ _REFERENCE_SENSOR.T)
            alike = np.square(known_uv - to_log_chroma(street_rgb)[:, None]).sum(2).argsort(1)
            by_kind["street"] = [by_kind["street"][row[rng.integers(6)]] for row in alike]
        counts = [len(by_kind[kind]) for kind in KINDS]
        self._odds = {
            role: np.repeat(np.divide(shares, counts), counts).cumsum()[:-1] for role, shares in ROLES.items()
        }
        powers = np.stack([spectrum for kind in KINDS for spectrum in by_kind[kind]])

        def seen_by(sensor: Array) -> Array:
            # Surfaces of one colour differ in spectrum, and so under other lamps. Fits to a few at a time span that.
            lamps = np.tensordot(powers, sensor[..., None] * _surface_basis(rng.choice(chart, 10)), (1, 1))
            lights = lamps.sum(2) * np.exp(rng.normal(0, 0.02, (len(lamps), 3)))
            lights[counts[0] : counts[0] + len(street_rgb)] = street_rgb
            return _with_light(lamps, lights).astype(np.float32)

        self._by_sensor = [seen_by(sensor) for sensor in 4 * sensors]

    def draw(self, rng: np.random.Generator, roles: list[str]) -> Array:
        """One lamp a role (roles x 3 x 3), all seen by one sensor, each of brightness 1."""
        lamps = self._by_sensor[rng.integers(len(self._by_sensor))]
        return lamps[[self._odds[role].searchsorted(rng.random()) for role in roles]]
