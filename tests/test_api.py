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
import torch
from conftest import RELEASED, nightcc, posix
from dngs import TUNGSTEN, XYZ_TO_CAMERA, degrees

from nightcc_cli import Look, NightccError, load_model, load_module, save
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


def test_a_batch_gives_what_each_gives_alone(raws, model):
    paths, arrays = [raws / "a.dng", raws / "trip/c.dng"] * 5, [SCENE, SCENE[:40, :70]]
    together = [*model.correct_files(paths), *model.correct_arrays(arrays, XYZ_TO_CAMERA)]
    alone = [*map(model.correct_file, paths), *(model.correct_array(each, XYZ_TO_CAMERA) for each in arrays)]
    assert all(np.array_equal(a.photo, b.photo) for a, b in zip(together, alone, strict=True))


@pytest.mark.parametrize("look", [{}, {"linear": True}, {"max_size": 50}])
def test_floats_are_the_same_photo_unrounded(grey_world, look):
    floats, codes = (grey_world.correct_array(SCENE, look=Look(bits=bits, **look)).photo for bits in (32, 16))
    assert floats.dtype == np.float32
    assert abs(floats - codes / 65535).max() < 1e-4


def test_linear_floats_keep_what_is_above_white(grey_world):
    plain, bright = (
        grey_world.correct_array(SCENE, look=Look(bits=32, linear=True, exposure=ev)).photo for ev in (0, 4)
    )
    assert bright.max() > 2
    assert np.allclose(bright, 16 * plain, atol=1e-3)


@pytest.mark.parametrize(("kind", "suffix"), [("tiff", "tif"), ("png", "png"), ("jpeg", "jpg"), ("dng", "dng")])
def test_a_saved_result_has_the_commands_pixels(raws, tmp_path, grey_world, kind, suffix):
    nightcc("correct", raws / "a.dng", "-o", tmp_path / "cli", "--format", kind, "--method", "grey-world")
    save(grey_world.correct_file(raws / "a.dng"), tmp_path / f"a.{suffix}", maps=True)
    saved, written = (grey_world.read(folder / f"a.{suffix}").data for folder in (tmp_path, tmp_path / "cli"))
    assert np.array_equal(saved, written)
    assert np.array_equal(*(tifffile.imread(tmp_path / place / "a.illuminant.tif") for place in (".", "cli/maps")))


def test_saving_replaces_nothing_unasked_and_never_the_source(raws, tmp_path, grey_world):
    result = grey_world.correct_file(raws / "a.dng", Look(bits=32))
    save(result, tmp_path / "a.tif")
    assert np.array_equal(tifffile.imread(tmp_path / "a.tif"), result.photo)
    with pytest.raises(NightccError, match="already exists"):
        save(result, tmp_path / "a.tif")
    with pytest.raises(NightccError, match="own source"):
        save(result, raws / "a.dng", overwrite=True)


def test_the_torch_module_agrees_and_is_differentiable(model):
    scene, module = SCENE.astype("f4"), load_module()
    scene[:20, :30], scene[-20:, -30:] = 0, 1
    image = torch.from_numpy(scene).permute(2, 0, 1)[None].requires_grad_()
    light = module(image, XYZ_TO_CAMERA).light
    expected = model.correct_array(scene, XYZ_TO_CAMERA).dominant_light
    assert degrees(light[0].mean((1, 2)).detach().numpy(), expected) < 1
    light[:, 0].mean().backward()
    assert image.grad.isfinite().all()
    assert image.grad[0, 0].sum() > 0  # a redder picture means a redder light
    assert module.unet.stem.weight.grad.any()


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
