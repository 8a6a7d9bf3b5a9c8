"""Exposure, the tone curve, highlights and resizing."""

import colorsys

import dngs
import numpy as np
import pytest
from dngs import DAYLIGHT, SODIUM, TUNGSTEN, chart, degrees, patches_of, seen
from scipy import ndimage

from nightcc_cli import Look
from nightcc_cli.colour.spaces import SRGB_CURVE


@pytest.fixture
def shown(tmp_path, grey_world):
    """The linear sRGB that a display gives for a scene, at the camera's balance."""

    def develop(linear_srgb, light=DAYLIGHT, cfa="RG GB", **look):
        path = dngs.write(tmp_path / "x.dng", seen(linear_srgb) / DAYLIGHT * light, cfa, neutral=light)
        return SRGB_CURVE.decode(grey_world.correct_file(path, Look(strength=0, **look)).photo / 65535)

    return develop


def hue(rgb):
    return 360 * colorsys.rgb_to_hsv(*rgb)[0]


@pytest.mark.parametrize("tone", ["camera", "neutral"])
@pytest.mark.parametrize("exposure", [0, 0.5, 3])
def test_greys_stay_grey_and_rise_to_white(shown, tone, exposure):
    ramp = np.geomspace(0.003, 1.3, 600)[:, None] * np.ones((32, 1, 3))
    photo = shown(ramp, tone=tone, exposure=exposure)[16, 4:-4]
    assert degrees(photo[150:], np.ones(3)).max() < 1
    assert (np.diff(photo[:500:10, 1]) > 0).all()
    assert photo[-1] == pytest.approx(1, abs=1e-3)


def test_the_neutral_tone_adds_no_contrast_and_the_default_half_a_stop(shown):
    greys = np.repeat([0.003, 0.04, 0.1, 0.3], 32)[:, None] * np.ones((32, 1, 3))
    neutral, camera = (np.log2(shown(greys, tone=tone) / greys)[16, 16::32, 1] for tone in ("neutral", "camera"))
    assert neutral == pytest.approx(0, abs=0.03)
    assert shown(greys, tone="neutral", exposure=2)[16, 48, 1] == pytest.approx(0.16, rel=0.01)
    assert camera[0] < -0.5
    assert camera[2] == pytest.approx(0, abs=0.25)
    assert 0.5 < camera[3] - camera[1] < 1


@pytest.mark.parametrize("tone", ["camera", "neutral"])
def test_no_hue_turns(shown, tone):
    colours = np.random.default_rng(0).uniform(0.01, 0.8, (40, 3))
    photo = shown(colours.repeat(4, 0) * np.ones((32, 1, 1)), cfa=None, tone=tone, exposure=2, denoise=0)[16, 2::4]
    assert list(map(hue, photo)) == pytest.approx(list(map(hue, colours)), abs=1)


@pytest.mark.parametrize("light", [DAYLIGHT, TUNGSTEN, SODIUM])
@pytest.mark.parametrize("colour", [(1, 0.45, 0.12), (1, 0.25, 0.04)])
def test_a_warm_lamp_keeps_its_hue_on_the_way_to_white(shown, light, colour):
    glow = 40 / (1 + np.square(np.hypot(*(np.indices((256, 256)) - 128)) / 12)) ** 1.5
    row = shown(glow[..., None] * colour, light)[128, 128:250]
    saturation = 1 - row.min(1) / row.max(1)
    assert saturation[0] < 0.02
    assert list(map(hue, row[saturation > 0.15])) == pytest.approx([hue(colour)] * (saturation > 0.15).sum(), abs=7)


@pytest.mark.parametrize("cfa", ["RG GB", dngs.XTRANS])
@pytest.mark.parametrize("light", [DAYLIGHT, SODIUM])
def test_a_hard_edged_lamp_has_no_coloured_rim(shown, cfa, light):
    lamp = np.hypot(*(np.indices((96, 96)) - 48.3)) < 20
    lamp[10:16, 11:80] = True
    photo = SRGB_CURVE.encode(shown(np.where(lamp, 20, 0.01)[..., None] * np.ones(3), light, cfa))
    assert np.ptp(photo, axis=2).max() < 0.15


@pytest.mark.parametrize("tone", ["camera", "neutral"])
def test_auto_exposure_evens_out_shots(shown, tone):
    bright, dark = (shown(dngs.clutter(0) / n, exposure="auto", tone=tone).mean() for n in (2, 16))
    assert dark == pytest.approx(bright, rel=0.02)


def test_auto_exposure_leaves_night_dark(shown):
    scene = np.geomspace(1e-4, 0.03, 300)[:, None] * np.ones((64, 1, 3))
    blacks, median, lights = np.percentile(255 * SRGB_CURVE.encode(shown(scene, exposure="auto")), (2, 50, 98))
    assert blacks < 5 < 25 < median < 60 < 170 < lights


def test_max_size_keeps_the_colour(tmp_path, as_shot):
    path = dngs.write(tmp_path / "x.dng", seen(chart(400, 600)))
    assert as_shot(path, max_size=100).shape == (67, 100, 3)
    assert patches_of(as_shot(path, max_size=100)) == pytest.approx(patches_of(as_shot(path)), abs=1e-4)
    assert as_shot(path, max_size=5000).shape == (400, 600, 3)


@pytest.mark.parametrize("size", [1, 37, 150, 599])
def test_max_size_keeps_the_light_of_stars(shown, size):
    stars = ndimage.gaussian_filter(3.0 * (np.random.default_rng(0).random((400, 600, 1)) > 0.998), (0.8, 0.8, 0))
    whole, small = (shown(stars * np.ones(3), max_size=each) for each in (None, size))
    assert small.mean() == pytest.approx(whole.mean(), rel=0.01)
