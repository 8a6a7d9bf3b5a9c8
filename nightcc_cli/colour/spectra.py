"""Spectra of lamps, sensors and surfaces from formulae, sampled at `NANOMETRES`."""

import numpy as np

from nightcc_cli.runtime.arrays import Array

NANOMETRES = np.arange(380.0, 781, 5)


def band(centre: float, below: float, above: float | None = None) -> Array:
    """A Gaussian of height 1, with its own width on each side."""
    return np.exp(-0.5 * ((NANOMETRES - centre) / np.where(centre > NANOMETRES, below, above or below)) ** 2)


def edge(centre: float, width: float) -> Array:
    return 1 / (1 + np.exp((centre - NANOMETRES) / width))


# The CIE 1931 observer, by the lobe fit of Wyman, Sloan and Shirley (2013).
OBSERVER_XYZ = np.stack(
    [
        1.056 * band(599.8, 37.9, 31.0) + 0.362 * band(442.0, 16.0, 26.7) - 0.065 * band(501.1, 20.4, 26.2),
        0.821 * band(568.8, 46.9, 40.5) + 0.286 * band(530.9, 16.3, 31.1),
        1.217 * band(437.0, 11.8, 36.0) + 0.681 * band(459.0, 26.0, 13.8),
    ]
)


def planckian(kelvin: float) -> Array:
    return (560 / NANOMETRES) ** 5 * np.expm1(1.4388e7 / (560 * kelvin)) / np.expm1(1.4388e7 / (NANOMETRES * kelvin))


def sodium_lamp(rng: np.random.Generator) -> Array:
    """High-pressure sodium: the broadened D line, with weak lines in the green and blue."""
    width = rng.uniform(8, 24)
    lines = 0.5 * band(569, 3) + 0.1 * band(498, 3) + 0.04 * band(467, 4)
    return band(594, 0.7 * width, 1.2 * width) + lines + rng.uniform(0.015, 0.07) * band(640, 130, 80)


def white_led(rng: np.random.Generator) -> Array:
    """A blue pump under a phosphor, from amber-white to cold."""
    cold = rng.random()
    phosphor = band(608 - 55 * cold + rng.normal(0, 5), 58 - 14 * cold, 44 + 18 * cold)
    return phosphor + (0.2 + 1.9 * cold**2) * rng.uniform(0.8, 1.2) * band(450, 9, 12)


def discharge_lamp(rng: np.random.Generator) -> Array:
    """Fluorescent, metal halide or mercury: a few lines over a continuum."""
    lines = rng.uniform(0.3, 1) * band(436, 4) + band(546, 4) + rng.uniform(0, 0.6) * band(578, 4)
    return lines + rng.uniform(0.1, 1.2) * band(611, 5) + rng.uniform(0.03, 0.5) * band(rng.uniform(550, 600), 85, 55)


def coloured_led(rng: np.random.Generator) -> Array:
    """One or two narrow emitters, often paled by some white."""
    emitters = [band(452, 10), band(465, 11), band(525, 15), band(592, 8), band(628, 9)]
    first, second = rng.choice(5, 2, p=[0.27, 0.13, 0.15, 0.08, 0.37])
    return emitters[first] + rng.uniform(0, 1.5) * emitters[second] + rng.uniform(0.04, 0.55) ** 2 * white_led(rng)


def sensor(rng: np.random.Generator) -> Array:
    """Plausible R, G and B sensitivities, 3 x wavelengths."""
    shift, width = rng.normal(0, 4, 3), rng.uniform(0.88, 1.12, 3)
    red = band(598 + shift[0], 17 * width[0], 42) + rng.uniform(0.02, 0.09) * band(520, 80, 50)
    green = band(530 + shift[1], 44 * width[1], 42 * width[1])
    blue = band(460 + shift[2], 32, 33 * width[2]) + rng.uniform(0.01, 0.04) * band(580, 70)
    return np.stack([red, green, blue]) * edge(410, 6) * (1 - edge(rng.uniform(650, 675), 10))


def surfaces(rng: np.random.Generator, count: int) -> Array:
    """Smooth reflectances, count x wavelengths."""
    bumps = np.stack([band(centre, 35) for centre in range(400, 721, 40)])
    return 1 / (1 + np.exp(1 - rng.normal(0, 0.8, (count, len(bumps))) @ bumps))
