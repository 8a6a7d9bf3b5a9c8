"""With the shipped model, a natural sky keeps its colour while the street below it is corrected."""

import colorsys

import nightscapes
import numpy as np
import pytest
import rawpy
import tifffile
from conftest import RELEASED, SHARED, needs_shared, nightcc
from dngs import degrees
from nightscapes import DOWN, NATURAL_SKIES, landscape, room, shoot
from scipy import ndimage

from nightcc_cli import Look, load_model

GREY, ROAD = np.ones(3), np.s_[250:310, 100:380]


def scene(path, sky, seed=0):
    rng = np.random.default_rng(seed)
    linear_srgb, land = landscape(sky(rng), rng)
    return shoot(path, linear_srgb, rng), land


def saturation(photo):
    return 1 - photo.min(-1) / (photo.max(-1) + 1e-9)


def assert_kept(photo, as_shot):
    assert saturation(photo).mean() > 0.7 * saturation(as_shot).mean()
    turn = colorsys.rgb_to_hsv(*photo.mean(0))[0] - colorsys.rgb_to_hsv(*as_shot.mean(0))[0]
    assert abs((turn + 0.5) % 1 - 0.5) < 10 / 360


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("sky", NATURAL_SKIES)
def test_a_natural_sky_keeps_its_colour(tmp_path, model, sky, seed):
    path, land = scene(tmp_path / "x.dng", sky, seed)
    photo, as_shot = (model.correct_file(path, Look(linear=True, strength=s)).photo + 1.0 for s in (1, 0))
    assert_kept(photo[land == 0], as_shot[land == 0])
    # No halo: beside roofs and twigs the sky is as it was, too.
    distance = ndimage.distance_transform_edt(land == 0)
    assert np.median(degrees(photo, as_shot)[(distance >= 2) & (distance < 8) & (DOWN < 0.5)]) < 2


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("sky", NATURAL_SKIES)
def test_the_street_below_it_is_corrected(tmp_path, model, sky, seed):
    path, _ = scene(tmp_path / "x.dng", sky, seed)
    road, as_shot = (model.correct_file(path, Look(linear=True, strength=s)).photo[ROAD].mean((0, 1)) for s in (1, 0))
    assert degrees(road, GREY) < 12 < 30 < degrees(as_shot, GREY)


@needs_shared
@pytest.mark.parametrize("name", ["aurora", "sunset"])
def test_a_sky_that_is_the_subject(model, name):
    path = SHARED / f"data/faults/{name}.dng"
    photo, as_shot = (model.correct_file(path, Look(strength=s)).photo[:170].reshape(-1, 3) + 1.0 for s in (1, 0))
    assert_kept(photo, as_shot)


def test_a_citys_glow_is_tamed(tmp_path, model):
    path, land = scene(tmp_path / "x.dng", nightscapes.city_glow)
    photo, as_shot = (model.correct_file(path, Look(strength=s)).photo[land == 0] + 1.0 for s in (1, 0))
    assert saturation(photo).mean() < 0.5 * saturation(as_shot).mean()


@pytest.mark.parametrize("paint", [(0.1, 0.2, 0.6), (0.3, 0.45, 0.7), (0.7, 0.3, 0.08)])
def test_a_painted_wall_is_no_sky(tmp_path, model, paint):
    rng = np.random.default_rng(0)
    path = shoot(tmp_path / "x.dng", room(np.array(paint), rng), rng)
    kept, corrected = (model.correct_file(path, Look(sky=sky)).photo + 1.0 for sky in ("keep", "correct"))
    assert degrees(kept, corrected).mean() < 0.5


def test_the_option_changes_every_format_and_not_the_maps(tmp_path):
    path, _ = scene(tmp_path / "in/x.dng", nightscapes.aurora)
    skies = {}
    for name, options in {"keep": (), "correct": ("--sky", "correct"), "sequence": ("--sequence",)}.items():
        nightcc("correct", path, "-o", tmp_path / name, "--linear", *options)
        nightcc("correct", path, "-o", tmp_path / name, "--format", "dng", *options)
        settings = {"use_camera_wb": True, "no_auto_bright": True, "gamma": (1, 1), "output_bps": 16}
        developed = rawpy.imread(str(tmp_path / name / "x.dng")).postprocess(**settings)
        skies[name] = tifffile.imread(tmp_path / name / "x.tif")[:60].mean((0, 1))
        assert degrees(developed[:60].mean((0, 1)), skies[name]) < 2
    assert degrees(skies["keep"], skies["sequence"]) < 0.1 < 3 < degrees(skies["keep"], skies["correct"])
    assert np.array_equal(*(tifffile.imread(tmp_path / name / "maps/x.illuminant.tif") for name in ("keep", "correct")))


def test_an_older_model_corrects_the_sky_like_anything_else(tmp_path):
    path, old = scene(tmp_path / "x.dng", nightscapes.sunset)[0], load_model(RELEASED / "model-2.safetensors")
    assert np.array_equal(*(old.correct_file(path, Look(sky=sky)).photo for sky in ("keep", "correct")))
