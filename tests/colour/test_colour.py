"""Known values and seeded properties of the colour maths."""

import numpy as np
import pytest
from dngs import SRGB_TO_XYZ, XYZ_TO_CAMERA

from nightcc_cli.colour import chroma, spaces, spectra

COLOURS = np.random.default_rng(0).uniform(0.02, 1, (4, 50, 3))


@pytest.mark.parametrize(
    ("other", "angle"), [((0, 1, 0), 90), ((1, 1, 0), 45), ((7, 0, 0), 0), ((1, 1e-5, 0), 5.7296e-4)]
)
def test_known_angles(other, angle):
    assert chroma.angular_error(np.array([1.0, 0, 0]), np.array(other, float)) == pytest.approx(angle, rel=1e-4)


def test_angles_are_symmetric_and_ignore_brightness():
    assert chroma.angular_error(COLOURS[0], COLOURS[1]) == pytest.approx(
        chroma.angular_error(9 * COLOURS[1], COLOURS[0])
    )


def test_log_chroma_round_trip():
    assert chroma.from_log_chroma(chroma.to_log_chroma(COLOURS)) == pytest.approx(chroma.unit(COLOURS))
    assert np.isfinite(chroma.to_log_chroma(np.zeros(3))).all()


def test_gains_neutralise_the_light_whatever_its_strength():
    gains = chroma.von_kries_gains(COLOURS, spaces.REFERENCE_DAYLIGHT)
    assert np.ptp(gains * COLOURS, axis=-1) == pytest.approx(0, abs=1e-9)
    assert chroma.von_kries_gains(5 * COLOURS, spaces.REFERENCE_DAYLIGHT) == pytest.approx(gains)
    assert gains.max(-1).min() >= 1


def test_srgb_is_the_standard():
    assert np.allclose(spaces.SRGB_TO_XYZ, SRGB_TO_XYZ, atol=2e-4)
    assert spaces.SRGB_CURVE.encode(np.array([0, 0.002, 0.18, 1])) == pytest.approx([0, 0.02584, 0.46136, 1], abs=1e-5)


@pytest.mark.parametrize("space", spaces.OUTPUT_SPACES.values())
def test_greys_stay_grey_and_curves_rise(space):
    assert spaces.Camera(XYZ_TO_CAMERA).balanced_to(space).sum(1) == pytest.approx(1)
    assert (np.diff(space.curve.encode(np.linspace(0, 1, 5000))) > 0).all()


def test_every_camera_sees_the_same_reference():
    camera = spaces.Camera(XYZ_TO_CAMERA)
    assert np.allclose(COLOURS @ XYZ_TO_CAMERA.T @ camera.to_reference.T, COLOURS @ spaces.XYZ_TO_REFERENCE.T)


def test_a_planckian_at_2856_kelvin_is_illuminant_a():
    xyz = spectra.OBSERVER_XYZ @ spectra.planckian(2856)
    assert xyz[:2] / xyz.sum() == pytest.approx([0.4476, 0.4074], abs=0.003)
