"""The look of the output: brightness, blown lamps, gamut, demosaic and the map's edges."""

from dataclasses import replace

import dngs
import numpy as np
import pytest
import rawpy
from dngs import DAYLIGHT, TUNGSTEN, chart, degrees, patches_of, seen
from scipy import ndimage

from nightcc_cli import Look, load_model
from nightcc_cli.colour.chroma import unit
from nightcc_cli.colour.spaces import REFERENCE
from nightcc_cli.develop import rows
from nightcc_cli.estimate.light import LightMap, enlarge
from nightcc_cli.raw.preview import Preview


def test_brightness_ignores_the_brightest_pixel(tmp_path, as_shot):
    scene = seen(chart())
    plain = as_shot(dngs.write(tmp_path / "a.dng", scene))
    scene[2, 2] = 0.8
    assert np.array_equal(as_shot(dngs.write(tmp_path / "b.dng", scene))[12:], plain[12:])


def test_strength_zero_is_libraws_rendering(tmp_path, as_shot):
    path = dngs.write(tmp_path / "x.dng", seen(chart()) * [1.6, 1, 0.6], neutral=TUNGSTEN)
    with rawpy.imread(str(path)) as raw:
        theirs = raw.postprocess(use_camera_wb=True, no_auto_bright=True, gamma=(1, 1), output_bps=16)
    assert patches_of(as_shot(path)) == pytest.approx(patches_of(theirs) / 65535, abs=0.002)


def test_correction_keeps_brightness(tmp_path, grey_world):
    path = dngs.write(tmp_path / "x.dng", dngs.clutter(0) * TUNGSTEN)
    before, after = (grey_world.correct_file(path, Look(strength=s, linear=True)).photo.mean((0, 1)) for s in (0, 1))
    assert degrees(after, np.ones(3)) < 0.5
    assert after[1] == pytest.approx(before @ [0.2126, 0.7152, 0.0722], rel=0.02)


@pytest.mark.parametrize("cfa", ["RG GB", dngs.XTRANS, None])
@pytest.mark.parametrize("saturation", [1, 0.85])
@pytest.mark.parametrize("exposure", [0, -2])
def test_blown_lamps_are_white(tmp_path, grey_world, cfa, saturation, exposure):
    glow = 9 * np.exp(-(np.hypot(*(np.indices((96, 144)) - 48)) ** 2) / 300)[..., None]
    path = dngs.write(tmp_path / "x.dng", np.minimum((0.1 + glow) * TUNGSTEN, saturation), cfa)
    photo = grey_world.correct_file(path, Look(exposure=exposure, linear=True)).photo.astype(float)
    assert np.percentile(degrees(photo[20:76, 20:76], np.ones(3)), 90) < 3
    assert degrees(photo[44:52, 44:52], np.ones(3)).max() < 0.1
    assert exposure or photo[44:52, 44:52].min() == 65535


@pytest.mark.parametrize("level", [0.1, 0.6, 1.6])
def test_a_blue_led_stays_blue_and_never_black(tmp_path, as_shot, level):
    led = as_shot(dngs.write(tmp_path / "x.dng", np.full((48, 48, 3), level) * [0.01, 0.1, 1]))[24, 24]
    assert led.argmax() == 2
    assert led[2] > 0.5 * min(level, 1)


def test_gains_are_bounded_under_one_colour_light(tmp_path, grey_world):
    noisy = np.array([0.3, 0.2, 0]) + np.random.default_rng(0).normal(0, 0.001, (64, 64, 3))
    assert (
        grey_world.correct_file(dngs.write(tmp_path / "x.dng", noisy), Look(linear=True)).photo[..., 2].std()
        < 0.03 * 65535
    )


def test_what_is_left_of_a_bounded_cast_keeps_its_hue(tmp_path, grey_world):
    path = dngs.write(tmp_path / "x.dng", np.full((48, 48, 3), 0.3) * DAYLIGHT * [0.04, 0.2, 1])
    red, green, blue = grey_world.correct_file(path).photo[24, 24]
    assert red < green < blue


@pytest.mark.parametrize("seed", range(3))
def test_demosaic_is_as_good_as_ahd(tmp_path, as_shot, seed):
    rng = np.random.default_rng(seed)
    cells = ndimage.distance_transform_edt(rng.random((400, 600)) > 0.004, return_distances=False, return_indices=True)
    colours = rng.uniform(0.05, 0.5, (400, 600, 1)) * rng.uniform(0.75, 1.25, (400, 600, 3))
    truth = ndimage.gaussian_filter(colours[tuple(cells)] * rng.uniform(0.7, 1.3, (400, 600, 1)), (1, 1, 0))[::2, ::2]
    path = dngs.write(tmp_path / "x.dng", seen(truth))
    ahd = rawpy.imread(str(path)).postprocess(
        use_camera_wb=True, no_auto_bright=True, gamma=(1, 1), output_bps=16, adjust_maximum_thr=0
    )
    ours, theirs = (np.square(np.sqrt(x) - np.sqrt(truth))[8:-8, 8:-8].mean() for x in (as_shot(path), ahd / 65535))
    assert ours < theirs


def test_unequal_greens_and_noise_draw_no_maze(tmp_path, as_shot):
    flat = 0.1 * DAYLIGHT + np.random.default_rng(0).normal(0, 0.004, (256, 256, 3))
    green = as_shot(dngs.write(tmp_path / "x.dng", flat))[..., 1]
    # A maze is made of runs along rows or columns, which make the steps along one far smaller than along the other.
    along, down = (ndimage.uniform_filter(np.square(np.diff(green, axis=a))[:255, :255], 5) for a in (0, 1))
    assert np.log(along / down).std() < 0.75


def test_no_seam_between_bands(tmp_path, as_shot):
    tile = seen(dngs.clutter(1, 48, 72))
    photo = as_shot(dngs.write(tmp_path / "x.dng", np.tile(tile, (7, 1, 1))))
    assert np.array_equal(photo[48:96], photo[96:144])
    assert np.array_equal(photo[48:96], photo[240:288])


def test_the_map_follows_edges_without_halo():
    warm_side = np.arange(480) < 243
    light = unit(np.where(warm_side[:, None], TUNGSTEN, DAYLIGHT) * np.ones((320, 1, 1))).astype(np.float32)
    coarse = LightMap(unit(light.reshape(32, 10, 48, 10, 3).mean((1, 3))), np.ones((32, 48), np.float32))
    fine = enlarge(coarse, Preview(0.2 * light, np.ones((320, 480), bool), REFERENCE))
    assert degrees(fine.camera_rgb, light).max() < 0.25 * degrees(TUNGSTEN, DAYLIGHT)
    assert degrees(fine.camera_rgb, light).mean() < 0.15


def test_mood(tmp_path):
    lights = np.where(np.arange(144)[:, None] < 72, TUNGSTEN, DAYLIGHT)
    path, local = (
        dngs.write(tmp_path / "x.dng", np.full((96, 144, 3), 0.2) * lights),
        load_model(method="local-grey-world"),
    )

    def left_and_right(**look):
        photo = local.correct_file(path, Look(linear=True, **look)).photo.astype(float)
        return np.log(photo[48, [5, -5], 0] / photo[48, [5, -5], 2])

    assert left_and_right() == pytest.approx(0, abs=0.03)
    assert left_and_right(strength=0)[0] > left_and_right(strength=0.5)[0] > 0.3
    assert left_and_right(strength=0)[1] == pytest.approx(0, abs=0.01)
    assert (left_and_right(warmth=0.3) > 0.2).all()
    assert (left_and_right(warmth=-0.3) < -0.2).all()
    assert left_and_right(global_light=True)[0] > 0.3 > -0.3 > left_and_right(global_light=True)[1]


def test_x_trans_is_demosaiced_at_the_estimated_balance(tmp_path, grey_world):
    down, across = np.indices((240, 360))
    pattern = np.where(np.sin(0.4 * across + 0.13 * down) * np.sin(0.3 * down - 0.1 * across) > 0, 0.3, 0.04)
    false_colour = []
    for light in (DAYLIGHT, dngs.SODIUM):
        path = dngs.write(tmp_path / "x.dng", pattern[..., None] * light, dngs.XTRANS)
        false_colour.append(degrees(grey_world.correct_file(path, Look(linear=True)).photo + 1.0, np.ones(3)).mean())
    assert false_colour[1] < 1.05 * false_colour[0] < 9


@pytest.mark.parametrize("cfa", ["RG GB", dngs.XTRANS, None])
def test_several_threads_develop_the_same_pixels(tmp_path, grey_world, monkeypatch, cfa):
    monkeypatch.setattr(rows, "_MIN_PIPELINED_PIXELS", 0)
    scene = dngs.noisy(4 * dngs.clutter(0, 330, 204) * dngs.TUNGSTEN, np.random.default_rng(0))
    result = grey_world.correct_file(dngs.write(tmp_path / "x.dng", scene, cfa))
    assert np.array_equal(replace(result, threads=1).photo, replace(result, threads=4).photo)
