"""Random surfaces with the colours that such things have."""

import colorsys

import numpy as np

from nightcc_cli.scenes.world import Material, Vector

# Hue in degrees, saturation and value of the linear sRGB colour, each as a range.
_HSV = {
    "asphalt": ((15, 50), (0.0, 0.2), (0.04, 0.18)),
    "stone": ((18, 50), (0.0, 0.42), (0.15, 0.55)),
    "grey": ((0, 360), (0.0, 0.1), (0.05, 0.6)),
    "white": ((20, 70), (0.0, 0.12), (0.6, 0.9)),
    "snow": ((200, 230), (0.0, 0.05), (0.7, 0.9)),
    "brick": ((5, 24), (0.45, 0.85), (0.15, 0.45)),
    "cream": ((20, 52), (0.15, 0.7), (0.35, 0.8)),
    "plaster": ((-15, 75), (0.15, 0.7), (0.2, 0.65)),
    "pastel": ((0, 360), (0.1, 0.5), (0.25, 0.75)),
    "leaf": ((55, 112), (0.5, 0.88), (0.05, 0.22)),
    "earth": ((18, 45), (0.35, 0.78), (0.06, 0.35)),
    "skin": ((10, 24), (0.4, 0.7), (0.15, 0.65)),
    "paint": ((-140, 130), (0.55, 0.97), (0.1, 0.75)),
    "dark": ((0, 360), (0.0, 0.25), (0.015, 0.06)),
}
USES = {
    "road": "asphalt asphalt asphalt asphalt grey stone snow",
    "pavement": "stone stone stone grey grey asphalt brick leaf snow",
    "land": "leaf leaf leaf leaf earth stone stone asphalt snow snow brick",
    "facade": "stone stone stone brick brick brick cream cream plaster plaster plaster white grey pastel pastel",
    "wall": "white white white white cream cream pastel grey stone brick earth",
    "floor": "earth earth stone stone grey grey cream dark pastel",
    "thing": "paint paint paint paint white white grey grey dark earth pastel cream",
    "tree": "leaf leaf leaf leaf leaf earth",
    "curtain": "dark dark grey paint",
}


def colour(rng: np.random.Generator, use: str) -> Vector:
    """A linear sRGB colour for one of `USES`, or of one named kind."""
    kinds = USES.get(use, use).split()
    hue, saturation, value = (rng.uniform(*span) for span in _HSV[kinds[rng.integers(len(kinds))]])
    return colorsys.hsv_to_rgb(hue / 360 % 1, saturation, value)


def material(rng: np.random.Generator, use: str, size: float = 2.0, picture_chance: float = 0.0) -> Material:
    """A textured surface. `size` is about how many metres the texture spans."""
    return Material(
        colour(rng, use),
        texture=int(rng.integers(1 << 24)),
        texture_size=size * rng.uniform(0.5, 3),
        grain=rng.uniform(0.5, 1.1) if use == "tree" else 0.8 * rng.random() ** 2,
        picture=rng.uniform(0.6, 1) if rng.random() < picture_chance else 0.25 * rng.random() ** 3,
        gloss=0 if use == "tree" else rng.random() ** 5,
    )


def facade(rng: np.random.Generator) -> Material:
    wall = material(rng, "facade", 6, picture_chance=0.2)
    if rng.random() < 0.75:
        wall.panel_srgb = colour(rng, "dark dark dark grey")
        wall.panel_period = (rng.uniform(1.8, 4.5), rng.uniform(2.6, 4))
        wall.panel_share = (rng.uniform(0.25, 0.75), rng.uniform(0.3, 0.65))
        wall.panels_lit = 0.6 * rng.random() ** 2
        wall.panel_frame = max(0, rng.uniform(-0.06, 0.07))
    return wall


def marked(rng: np.random.Generator, surface: Material, use: str, period: float) -> Material:
    """Give a surface stripes, dashes or tiles of another colour."""
    surface.panel_srgb = colour(rng, use)
    surface.panel_period = (period * rng.uniform(0.4, 2), period * rng.uniform(0.4, 3))
    surface.panel_share = (0.03 + 0.5 * rng.random() ** 3, rng.uniform(0.3, 1.2))
    return surface
