"""Random surfaces with the colours that such things have."""

import colorsys

import numpy as np

from nightcc_cli.data.scenes.world import Material, Vector, World
from nightcc_cli.runtime.arrays import Array

# Hue in degrees, saturation and value of the linear sRGB colour, each as a range.
_HSV = {
    "asphalt": ((0, 360), (0.0, 0.09), (0.04, 0.18)),
    "stone": ((18, 50), (0.0, 0.36), (0.15, 0.55)),
    "grey": ((0, 360), (0.0, 0.1), (0.05, 0.6)),
    "white": ((0, 360), (0.0, 0.05), (0.6, 0.9)),
    "snow": ((200, 230), (0.0, 0.05), (0.7, 0.9)),
    "brick": ((5, 24), (0.45, 0.85), (0.15, 0.45)),
    "cream": ((20, 52), (0.15, 0.7), (0.35, 0.8)),
    "plaster": ((-15, 75), (0.15, 0.7), (0.2, 0.65)),
    "pastel": ((0, 360), (0.1, 0.5), (0.25, 0.75)),
    "leaf": ((55, 112), (0.5, 0.88), (0.05, 0.22)),
    "evergreen": ((75, 150), (0.35, 0.85), (0.04, 0.3)),
    "earth": ((18, 45), (0.35, 0.78), (0.06, 0.35)),
    "skin": ((10, 24), (0.4, 0.7), (0.15, 0.65)),
    "paint": ((-140, 130), (0.55, 0.97), (0.1, 0.75)),
    "azure": ((195, 250), (0.4, 0.92), (0.2, 0.75)),
    "ochre": ((5, 42), (0.55, 0.96), (0.3, 0.8)),
    "dark": ((0, 360), (0.0, 0.25), (0.015, 0.06)),
}
USES = {
    "road": "asphalt asphalt asphalt asphalt grey stone snow",
    "pavement": "stone stone grey grey grey asphalt brick leaf snow",
    "land": "leaf leaf leaf leaf earth stone stone asphalt snow snow brick",
    "facade": "stone brick plaster " * 3 + "cream white grey pastel " * 2,
    "wall": "white white white white cream cream pastel grey stone brick earth",
    "floor": "earth earth stone stone grey grey cream dark pastel",
    "thing": "paint paint paint paint white white grey grey dark earth pastel cream",
    "tree": "leaf leaf leaf leaf evergreen evergreen earth",
    "curtain": "dark dark grey paint",
}
# The classes of scanned material, by ambientCG's names, that suit each use.
SCANNED_USES = {
    "road": "Asphalt Asphalt Asphalt Road Concrete PavingStones PavingStones Gravel Snow",
    "pavement": "PavingStones PavingStones PavingStones Concrete Gravel Asphalt Tiles Granite Snow",
    "land": "Grass Grass Grass Ground Ground Gravel Gravel Snow Moss PavingStones PavingStones Rock",
    "facade": "Bricks Bricks Bricks Concrete Concrete Plaster Travertine WoodSiding Rock CorrugatedSteel",
    "wall": "Plaster Plaster Bricks Concrete Concrete Wallpaper Paint Tiles Wood",
    "floor": "WoodFloor WoodFloor Planks Tiles Tiles Marble Concrete Concrete Carpet Terrazzo Granite Travertine",
    "thing": "Wood Wood Fabric Fabric Metal Plastic Cardboard Paper",
    "tree": "Grass Moss",
    "curtain": "Fabric Carpet",
}
Scans = dict[str, list[Array]]  # albedo textures in balanced reference RGB, by class
# For uses that can take any colour: how readily, and from what share of the swatches, dullest first.
_PAINTABLE = {
    "facade": (1, 0.7),
    "wall": (0.6, 0.6),
    "floor": (0.6, 0.7),
    "thing": (1, 1),
    "curtain": (1, 1),
    "pavement": (0.5, 0.15),
    "road": (0.35, 0.06),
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
        use,
        texture=int(rng.integers(1 << 24)),
        texture_size=size * rng.uniform(0.5, 3),
        grain=rng.uniform(0.5, 1.1) if use == "tree" else 0.8 * rng.random() ** 2,
        picture=rng.uniform(0.6, 1) if rng.random() < picture_chance else 0.25 * rng.random() ** 3,
        gloss=0 if use == "tree" else rng.random() ** 5,
        bumps=rng.uniform(0.3, 2) if use == "tree" else 0.5 * rng.random() ** 4,
    )


def facade(rng: np.random.Generator) -> Material:
    wall = material(rng, "facade", 6, picture_chance=0.2)
    if rng.random() < 0.8:
        wall.panel_srgb = colour(rng, "dark dark dark grey")
        wall.panel_period = (rng.uniform(1.8, 4.5), rng.uniform(2.6, 4))
        wall.panel_share = (rng.uniform(0.25, 0.75), rng.uniform(0.3, 0.65))
        wall.panels_lit = 0.6 * rng.random() ** 2
        wall.panel_variety = max(0, rng.uniform(-0.4, 0.7))
        wall.panel_frame = max(0, rng.uniform(-0.04, 0.08))
    return wall


def marked(rng: np.random.Generator, surface: Material, use: str, period: float) -> Material:
    """Give a surface stripes, dashes or tiles of another colour."""
    surface.panel_srgb = colour(rng, use)
    surface.panel_period = (period * rng.uniform(0.4, 2), period * rng.uniform(0.4, 3))
    surface.panel_share = (0.03 + 0.5 * rng.random() ** 3, rng.uniform(0.3, 1.2))
    return surface


def scan_for(rng: np.random.Generator, scans: Scans, uses: str) -> Array:
    """A real material for any of these uses; or any material at all, if none suits."""
    kinds = [kind for use in uses.split() for kind in SCANNED_USES[use].split() if kind in scans] or list(scans)
    textures = scans[kinds[rng.integers(len(kinds))]]
    return textures[rng.integers(len(textures))].astype(np.float32)


def restyle(world: World, rng: np.random.Generator, swatches_srgb: Array, scans: Scans) -> None:
    """Give a place a character of its own, from drab to gaudy and from spotless to weathered.

    With one style everywhere, a network learns what colour walls are, not how to tell paint from light.
    `swatches_srgb` are linear colours, dullest first.
    """
    painted, boldness = rng.uniform(-0.3, 1.5), rng.uniform(0.2, 1.3)
    wear = float(np.clip(rng.uniform(-0.3, 1.8), 0, 1))
    glass = colour(rng, "dark") if rng.random() < 0.5 else None
    scanned, wet = rng.uniform(0.5, 1) * (bool(scans) and rng.random() < 0.35), rng.random() < 0.12
    for surface in {id(solid.material): solid.material for solid in world.solids}.values():
        chance, share = _PAINTABLE.get(surface.use, (0, 0))
        if rng.random() < min(painted, 1) * chance:
            swatch = swatches_srgb[int(rng.random() * min(1, share * boldness) * len(swatches_srgb))]
            keeps_level = surface.use in ("road", "pavement")
            surface.srgb = tuple(swatch * (max(surface.srgb) / swatch.max() if keeps_level else rng.uniform(0.6, 1)))
        if glass and surface.use == "facade":
            surface.panel_srgb = glass
        surface.grain *= 0.3 + 0.7 * wear
        if rng.random() > wear:
            # Real things are warm on the whole, but a surface that shows no material gives less ground to assume so.
            if chance and rng.random() < 0.35:
                surface.srgb = surface.srgb[::-1]
            surface.picture = surface.bumps = surface.panel_frame = 0
            surface.texture = -1 - surface.texture
        surface.gloss *= wear
        if surface.use in SCANNED_USES and not surface.glow and rng.random() < scanned:
            surface.scan, surface.picture = scan_for(rng, scans, surface.use), 1
        if wet and surface.use in ("road", "pavement"):
            surface.gloss, surface.bumps = rng.uniform(1, 5), rng.uniform(0, 0.3)
