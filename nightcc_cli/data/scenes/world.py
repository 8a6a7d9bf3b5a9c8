"""What a scene is made of. Lengths are metres; y is up and the viewer looks roughly along +z."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from nightcc_cli.runtime.arrays import Array

Vector = tuple[float, float, float]


class Circuit(IntEnum):
    """Lights that share one lamp colour, which is chosen after rendering."""

    SKY = 0
    MAIN = 1
    SECOND = 2
    THIRD = 3
    ACCENT = 4
    SECOND_ACCENT = 5
    WINDOWS = 6


@dataclass
class Material:
    srgb: Vector  # linear
    use: str
    texture: int = 0  # picks a photograph, or if negative some noise
    scan: Array | None = None  # a real material, in balanced reference RGB, in place of that
    texture_size: float = 2.0
    grain: float = 0.3  # how much the texture's brightness shows
    picture: float = 0.0  # how much the texture's own colours replace `srgb`
    gloss: float = 0.0
    bumps: float = 0.0  # how far the texture tilts the surface
    glow: float = 0.0
    # A grid of panels in a second colour: windows, tiles or road marks.
    panel_srgb: Vector = (0.0, 0.0, 0.0)
    panel_period: tuple[float, float] = (1.0, 1.0)
    panel_share: tuple[float, float] = (0.0, 0.0)
    panels_lit: float = 0.0
    panel_variety: float = 0.0  # how much lit panels differ in warmth
    panel_frame: float = 0.0  # width of a pale border, as a share of the period


@dataclass
class Solid:
    centre: Vector
    half_size: Vector
    material: Material
    rounded: bool = False


@dataclass
class Light:
    position: Vector
    circuit: Circuit
    power: float
    aim: Vector = (0.0, -1.0, 0.0)
    focus: float = 0.0  # 0 shines every way; more narrows the beam
    bulb: float = 0.0  # radius; 0 hides the lamp itself


@dataclass
class World:
    eye: Vector
    yaw: float
    pitch: float
    half_width: float  # tangent of half the horizontal field of view
    ambient: float  # light from the sky or walls, as a share of the typical lamp light
    solids: list[Solid] = field(default_factory=list)
    lights: list[Light] = field(default_factory=list)

    def stand(
        self, x: float, z: float, size: Vector, material: Material, base: float = 0, rounded: bool = False
    ) -> None:
        """Add a box or ellipsoid of full `size` whose underside is at height `base`."""
        width, height, depth = np.divide(size, 2)
        self.solids.append(Solid((x, base + height, z), (width, height, depth), material, rounded))
