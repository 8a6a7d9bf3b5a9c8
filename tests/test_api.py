"""The Python API, and what the shipped model promises."""

import dngs
import numpy as np
import pytest
import tifffile
import torch
from conftest import TINY, nightcc
from dngs import TUNGSTEN, XYZ_TO_CAMERA, degrees

from nightcc_cli import Look, NightccError, load_model
from nightcc_cli.estimate.inference import Runner
from nightcc_cli.estimate.unet import UNet
from nightcc_cli.settings import shipped_model

SCENE = dngs.clutter(0) * TUNGSTEN


def test_the_api_and_the_command_agree(raws, tmp_path, model):
    nightcc("correct", raws, "-o", tmp_path, "--strength", 0.7, "--device", "cpu")
    result = model.correct_file(raws / "a.dng", Look(strength=0.7))
    for name, array in {
        "a": result.photo,
        "maps/a.illuminant": result.light,
        "maps/a.uncertainty": result.uncertainty,
    }.items():
        assert np.allclose(tifffile.imread(tmp_path / f"{name}.tif"), array, rtol=1e-3)


def test_an_array_gives_what_its_file_gives(tmp_path, model):
    from_file = model.correct_file(dngs.write(tmp_path / "x.dng", SCENE, None))
    assert degrees(model.correct_array(SCENE, XYZ_TO_CAMERA).light, from_file.light).max() < 0.1


@pytest.mark.parametrize("shape", [(1, 1), (2, 700), (65, 3)])
def test_any_array_shape(model, shape):
    assert model.correct_array(np.full((*shape, 3), 0.2)).photo.shape == (*shape, 3)


@pytest.mark.parametrize(
    "arguments", [(np.ones((4, 4)),), (np.ones((4, 4, 3), "u1"),), (SCENE * np.nan,), (SCENE, np.zeros((3, 3)))]
)
def test_bad_arrays_are_refused(model, arguments):
    with pytest.raises(NightccError, match="must be"):
        model.correct_array(*arguments)


def test_the_estimate_ignores_exposure(model):
    bright, dark = (model.correct_array(SCENE * scale, XYZ_TO_CAMERA).light for scale in (2, 1 / 8))
    assert degrees(bright, dark).max() < 0.1


def test_two_cameras_agree(model):
    other = np.array([[1.3426, -0.6334, -0.1177], [-0.4244, 1.2136, 0.2371], [-0.058, 0.1303, 0.598]])
    convert = other @ np.linalg.inv(XYZ_TO_CAMERA)
    first, second = model.correct_array(SCENE, XYZ_TO_CAMERA), model.correct_array(SCENE @ convert.T, other)
    assert degrees(first.light @ convert.T, second.light).mean() < 0.1


def test_one_light_gets_a_flat_map_and_two_are_told_apart(model):
    one = model.correct_array(SCENE, XYZ_TO_CAMERA)
    assert degrees(one.light, one.dominant_light).mean() < 1
    share = np.linspace(0, 1, 144)[:, None]
    truth = share * TUNGSTEN + (1 - share) * dngs.DAYLIGHT
    two = model.correct_array(dngs.clutter(0) * truth, XYZ_TO_CAMERA)
    assert degrees(two.light, truth).mean() < 0.7 * degrees(truth.mean(0), truth).mean()


def test_the_papers_uncertainty_changes_only_that_map(model):
    learned, paper = (
        c.correct_array(SCENE, XYZ_TO_CAMERA) for c in (model, load_model(device="cpu", uncertainty="paper"))
    )
    assert np.array_equal(learned.light, paper.light)
    assert not np.allclose(learned.uncertainty, paper.uncertainty, atol=0.05)


def test_the_shipped_model_is_small():
    assert shipped_model().stat().st_size < 10**7


def test_running_out_of_memory_halves_the_batch():
    runner, sizes = Runner(UNet(TINY), torch.device("cpu"), most=16), []

    def small_card(_network, inputs):
        sizes.append(len(inputs[0]))
        if sizes[-1] > 3:
            raise torch.OutOfMemoryError

    runner.network.register_forward_pre_hook(small_card)
    assert runner.predict(*(np.ones((10, n, n, 3), np.float32) for n in (32, 48)))[0].shape == (10, 48, 48, 3)
    assert sizes == [10, 5] + [2] * 10
