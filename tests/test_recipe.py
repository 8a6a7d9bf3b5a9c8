"""The scripts in models/ that prepare the training data, on a miniature of each publisher's layout."""

import importlib
import json

import dngs
import imagecodecs
import numpy as np
import OpenEXR
import pytest
import scipy.io
import tifffile
import torch
from conftest import ROOT, SHARED, TINY, needs_shared
from dngs import DAYLIGHT, SODIUM, TUNGSTEN, degrees
from PIL import Image

from nightcc_cli import evaluate
from nightcc_cli.colour.spaces import REFERENCE
from nightcc_cli.data.sets.materials import read_materials
from nightcc_cli.data.sets.spectra import read_measurements
from nightcc_cli.data.stream import Sampling, Stream
from nightcc_cli.network.chroma import angular_error
from nightcc_cli.network.unet import UNet
from nightcc_cli.training.losses import labelled_mean


@pytest.fixture
def prepare(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "models")
    return importlib.import_module("prepare")


def new(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def grey_world_errors(folder):
    return {row["file"]: row["error"] for row in evaluate(folder, methods="grey-world").per_image}


def test_published_photos_keep_their_labels(prepare, tmp_path):
    flat = np.ones((80, 120, 1))
    for scenes in ("field_1_cameras", "lab_printouts"):
        path = new(tmp_path / f"intel-tau/Sony_IMX135_BLCCSC/{scenes}/S_{scenes}_001.tiff")
        tifffile.imwrite(path, (flat * 4000 * TUNGSTEN).astype("u2"))
        path.with_suffix(".wp").write_text("{}\t{}\t{}\n".format(*TUNGSTEN))
    for number, light in enumerate((DAYLIGHT, SODIUM), 1):
        pixels = (2048 + flat * 4000 * light).astype("u2")
        new(tmp_path / f"cube+/PNG_1_200/{number}.PNG").write_bytes(imagecodecs.png_encode(pixels))
    np.savetxt(tmp_path / "cube+/cube+_gt.txt", [DAYLIGHT, SODIUM])
    prepare.write_photos(prepare.published, tmp_path, tmp_path / "out")
    expected = {"tau_S_field_1_cameras_001.dng": 0, "cube_1.dng": 0}
    assert grey_world_errors(tmp_path / "out") == pytest.approx(expected, abs=0.05)


def test_views_of_a_published_panorama_are_labelled_with_its_unclipped_light(prepare, tmp_path, monkeypatch):
    lamp, pixels = np.float32([1.5, 1, 0.5]), np.zeros((64, 128, 3), "f4")
    pixels[8, 8], pixels[32:] = 1e4 * lamp, 0.2 * lamp
    OpenEXR.File({"type": OpenEXR.scanlineimage}, {"RGB": pixels}).write(str(new(tmp_path / "polyhaven/x_1k.exr")))
    place = prepare.Place("x", *prepare.published.panorama(tmp_path, "x"), "day_nature")
    assert degrees(place.ground_light_srgb, lamp) < 0.1
    monkeypatch.setitem(importlib.import_module("places").VIEWS, "day_nature", 2)
    prepare.cut_views(place, None, [REFERENCE], tmp_path / "out")
    assert grey_world_errors(tmp_path / "out") == pytest.approx({"x_000.dng": 0, "x_001.dng": 0}, abs=0.5)


def test_published_spectra_and_materials(prepare, tmp_path):
    ramps = np.stack([np.arange(380, 781), *np.linspace([0.1] * 3, [0.5, 0.9, 0.2], 401).T])
    samples = {str(int(at)): rgb for at, *rgb in ramps.T[::5].tolist()}
    new(tmp_path / "rawtoaces-data/data/camera/a.json").write_text(
        json.dumps({"spectral_data": {"data": {"main": samples}}})
    )
    np.savetxt(new(tmp_path / "luxpy/data/spds/IESTM30_15_Sspds.dat"), ramps.T, delimiter=",")
    np.savez(new(tmp_path / "luxpy/data/rfls/IESTM30_15_R4880.npz"), _IESTM30_R4880=ramps)
    scipy.io.savemat(new(tmp_path / "ncc/gt.mat"), {"gts": [dngs.SODIUM, dngs.TUNGSTEN]})
    Image.new("RGB", (20, 10), (188, 188, 188)).save(new(tmp_path / "ambientcg/a/Gravel012_1K-JPG_Color.jpg"))
    prepare.write_spectra(prepare.published, tmp_path, tmp_path / "out")
    prepare.write_materials(prepare.published, tmp_path, tmp_path / "out")
    measured = read_measurements(tmp_path / "out")
    assert list(map(len, vars(measured).values())) == [1, 3, 2, 1]
    assert np.allclose([measured.sensors[0], measured.lamps], ramps[1:, ::5])
    assert read_materials(tmp_path / "out")["Gravel"][0] == pytest.approx(0.5, abs=0.01)


def test_calibrating_makes_the_uncertainty_the_real_error_and_keeps_the_light(prepare):
    torch.manual_seed(0)
    network, batch = UNet(TINY).eval(), Stream(Sampling(batch_size=24), TINY.size, [])[0]
    before = network(batch["image"])
    importlib.import_module("calibrate").refit(network, [batch])
    after = network(batch["image"])
    real = angular_error(after.light, batch["light"])
    assert after.light.equal(before.light)
    assert labelled_mean(real / before.error, batch["weight"]) > 2
    assert labelled_mean(real / after.error, batch["weight"]).item() == pytest.approx(1, abs=0.1)


@needs_shared
def test_the_packed_copy_gives_no_test_data(prepare):
    table = (SHARED / "data/panoramas/ground_light.csv").read_text().splitlines()
    test_places = {line.split("/")[1].split(".")[0] for line in table if line.endswith(",test")}
    assert test_places
    assert test_places.isdisjoint(" ".join(prepare.NAMES.values()).split())
    name, _, camera_rgb, light = next(prepare.packed.photos(SHARED / "data"))
    assert name.startswith("tau_")
    assert degrees(camera_rgb.mean((0, 1)), light) < 15
