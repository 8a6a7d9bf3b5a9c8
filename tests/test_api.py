"""The Python API, and what the shipped model promises."""

import multiprocessing
import shutil
import subprocess
import sys

import dngs
import numpy as np
import psutil
import pytest
import tifffile
from conftest import RELEASED, nightcc, posix
from dngs import TUNGSTEN, XYZ_TO_CAMERA, degrees

from nightcc_cli import Look, NightccError, load_model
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
    assert np.array_equal(learned.photo, paper.photo)
    assert not np.allclose(learned.uncertainty, paper.uncertainty, atol=0.05)


def test_the_shipped_model_is_small():
    assert shipped_model().stat().st_size < 10**7


def test_a_replaced_model_file_is_read_again(tiny_model, tmp_path):
    lights = []
    for source in (tiny_model, RELEASED / "model-1.safetensors"):
        lights.append(load_model(shutil.copy(source, tmp_path / "m")).correct_array(SCENE).light)
        assert np.array_equal(lights[-1], load_model(source).correct_array(SCENE).light)
    assert not np.array_equal(*lights)


@posix
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_used_corrector_works_on_both_sides_of_a_fork(raws, model):
    before, context = model.correct_file(raws / "a.dng").photo, multiprocessing.get_context("fork")
    child = context.Process(target=lambda: sys.exit(int((model.correct_file(raws / "a.dng").photo != before).any())))
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
    assert np.array_equal(model.correct_file(raws / "a.dng").photo, before)


def test_leaving_the_block_ends_the_decoders(raws):
    others = set(psutil.Process().children())
    with load_model() as model:
        model.correct_file(raws / "a.dng")
        assert set(psutil.Process().children()) - others
    assert not set(psutil.Process().children()) - others


def test_a_script_ends_cleanly_without_closing_or_torch(raws):
    script = f"""import sys, nightcc_cli
model = nightcc_cli.load_model()
model.correct_file({str(raws / "a.dng")!r}).photo
sys.exit("torch" in sys.modules)"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


def test_a_device_beside_a_classical_method_is_named():
    with pytest.warns(UserWarning, match="device cuda has no effect"):
        load_model(method="grey-edge", device="cuda")
