"""Linear RGB spaces: output spaces, cameras, and the reference sensor that the network sees."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nightcc_cli.errors import NightccError
from nightcc_cli.runtime.arrays import Array


def xy_to_xyz(x: float, y: float) -> Array:
    return np.array([x, y, 1 - x - y]) / y


D65_XYZ = xy_to_xyz(0.3127, 0.3290)
D50_XYZ = np.array([0.9642, 1.0, 0.8249])
_XYZ_TO_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])


def adapt_white(source_xyz: Array, target_xyz: Array) -> Array:
    """The Bradford matrix that takes XYZ under one white to XYZ under another."""
    cone_gains = (_XYZ_TO_BRADFORD @ target_xyz) / (_XYZ_TO_BRADFORD @ source_xyz)
    return np.linalg.solve(_XYZ_TO_BRADFORD, cone_gains[:, None] * _XYZ_TO_BRADFORD)


@dataclass(frozen=True)
class Curve:
    """A transfer curve as ICC's parametric type 3: linear = (a v + 1 - a) ** gamma, or slope * v below `knee`."""

    gamma: float
    a: float = 1
    slope: float = 0
    knee: float = 0

    def encode(self, linear: Array) -> Array:
        """Linear light in 0..1 to code values in 0..1."""
        power = (linear ** (1 / self.gamma) - 1 + self.a) / self.a
        return np.where(linear < self.knee * self.slope, linear / (self.slope or 1), power)

    def decode(self, encoded: Array) -> Array:
        """Code values in 0..1 to linear light in 0..1."""
        return np.where(encoded < self.knee, encoded * self.slope, (self.a * encoded + 1 - self.a) ** self.gamma)


@dataclass(frozen=True)
class OutputSpace:
    title: str
    primaries_xy: tuple[tuple[float, float], ...]
    curve: Curve
    white_xyz: tuple[float, ...] = tuple(D65_XYZ)

    def to_xyz(self, white_xyz: Array = D65_XYZ) -> Array:
        """The matrix from linear values to XYZ, with (1, 1, 1) landing on `white_xyz`."""
        primaries_xyz = np.stack([xy_to_xyz(*xy) for xy in self.primaries_xy], 1)
        own_white_xyz = np.array(self.white_xyz)
        return adapt_white(own_white_xyz, white_xyz) @ (primaries_xyz * np.linalg.solve(primaries_xyz, own_white_xyz))


LINEAR = Curve(1)
SRGB_CURVE = Curve(2.4, 1 / 1.055, 1 / 12.92, 0.04045)
OUTPUT_SPACES = {
    "srgb": OutputSpace("sRGB", ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06)), SRGB_CURVE),
    "display-p3": OutputSpace("Display P3", ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06)), SRGB_CURVE),
    "adobe-rgb": OutputSpace(
        "Adobe RGB (1998) compatible", ((0.64, 0.33), (0.21, 0.71), (0.15, 0.06)), Curve(563 / 256)
    ),
    "prophoto": OutputSpace(
        "ProPhoto RGB",
        ((0.7347, 0.2653), (0.1596, 0.8404), (0.0366, 0.0001)),
        Curve(1.8, 1, 1 / 16, 1 / 32),
        tuple(D50_XYZ),
    ),
    "rec2020": OutputSpace(
        "Rec. 2020", ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046)), Curve(1 / 0.45, 1 / 1.0993, 1 / 4.5, 0.08124)
    ),
}
SRGB_TO_XYZ = OUTPUT_SPACES["srgb"].to_xyz()
XYZ_TO_SRGB = np.linalg.inv(SRGB_TO_XYZ)

# A typical camera, a little wider so that red LEDs stay positive. Every model file depends on these numbers.
XYZ_TO_REFERENCE = np.array([[0.74, -0.19, -0.07], [-0.44, 1.22, 0.25], [-0.07, 0.19, 0.62]])


@dataclass(frozen=True, eq=False)
class Camera:
    """A three-channel sensor. Camera RGB is its linear signal, black subtracted and not white-balanced."""

    xyz_to_camera: Array

    @property
    def daylight_rgb(self) -> Array:
        """D65 in camera RGB, with the strongest channel at 1."""
        white_rgb = self.xyz_to_camera @ D65_XYZ
        return (white_rgb / white_rgb.max()).astype(np.float32)

    @property
    def to_reference(self) -> Array:
        return XYZ_TO_REFERENCE @ np.linalg.inv(self.xyz_to_camera)

    @property
    def from_reference(self) -> Array:
        return np.linalg.inv(self.to_reference)

    def balanced_to(self, space: OutputSpace = OUTPUT_SPACES["srgb"]) -> Array:
        """The matrix from white-balanced camera RGB to linear `space`. It keeps (1, 1, 1)."""
        space_to_camera = self.xyz_to_camera @ space.to_xyz()
        return np.linalg.inv(space_to_camera / space_to_camera.sum(1, keepdims=True))


REFERENCE = Camera(XYZ_TO_REFERENCE)
REFERENCE_DAYLIGHT = REFERENCE.daylight_rgb
SRGB_TO_BALANCED_REFERENCE = np.linalg.inv(REFERENCE.balanced_to()).astype(np.float32)
SRGB_CAMERA = Camera(XYZ_TO_SRGB)
_MAX_CONDITION = 1000  # real matrices are under 20


def is_usable(matrix: Array) -> bool:
    return bool(np.isfinite(matrix).all() and (matrix @ D65_XYZ).min() > 0 and np.linalg.cond(matrix) < _MAX_CONDITION)


def camera_for(xyz_to_camera: ArrayLike | None) -> Camera:
    """From a matrix that a program gives. With none, the camera is linear sRGB."""
    camera = SRGB_CAMERA if xyz_to_camera is None else Camera(np.asarray(xyz_to_camera, float))
    if camera.xyz_to_camera.shape != (3, 3) or not is_usable(camera.xyz_to_camera):
        raise NightccError("xyz_to_camera must be an invertible 3 x 3 matrix that keeps daylight positive")
    return camera
