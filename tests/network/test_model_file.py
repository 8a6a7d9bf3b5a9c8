"""Model files: bad ones are refused by name, and released formats keep opening."""

import json
import pickle

import dngs
import numpy as np
import pytest
import safetensors
import safetensors.numpy
import torch
from conftest import RELEASED, TINY, contents, nightcc

from nightcc_cli import NightccError, load_model
from nightcc_cli.network.architecture import Architecture
from nightcc_cli.network.model_file import FORMAT_VERSION, read_tensors
from nightcc_cli.network.unet import UNet
from nightcc_cli.network.weights import to_tensors
from nightcc_cli.training.mean_teacher import MeanTeacher
from nightcc_cli.training.recipe import Recipe


def altered(model, weights=None, architecture=None, **facts):
    with safetensors.safe_open(model, "numpy") as file:
        header = json.loads(file.metadata()["nightcc"]) | facts
    header["architecture"] |= architecture or {}
    return safetensors.numpy.save(safetensors.numpy.load_file(model) | (weights or {}), {"nightcc": json.dumps(header)})


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda model: model.read_bytes()[:-50], "damaged"),
        (lambda model: pickle.dumps({"weights": 1}), "not a safetensors file"),
        (lambda model: (1 << 60).to_bytes(8, "little") + b"{}", "damaged"),
        (lambda model: safetensors.numpy.save({"w": np.ones(2)}), "not a nightcc model"),
        (lambda model: altered(model, format_version=FORMAT_VERSION + 1), "newer nightcc"),
        (lambda model: altered(model, kind="checkpoint"), "is a checkpoint"),
        (lambda model: altered(model, architecture={"size": 1 << 20}), "out of range"),
        (lambda model: altered(model, architecture={"blocks": 10**9}), "out of range"),
        (lambda model: altered(model, architecture={"widths": [2048] * 4, "blocks": 8}), "do not fit"),
        (lambda model: altered(model, architecture={"attention": 1}), "multiple of 32"),
        (lambda model: altered(model, architecture={"mirror_size": 34}), "cannot be halved"),
        (lambda model: altered(model, architecture={"backbone": True}), "do not fit"),
        (lambda model: altered(model, {"stem.bias": np.full(8, np.nan, "f2")}), "not numbers"),
    ],
)
def test_bad_models_are_refused(tiny_model, tmp_path, spoil, cause):
    (tmp_path / "bad.safetensors").write_bytes(spoil(tiny_model))
    with pytest.raises(NightccError, match=rf"bad\.safetensors .*{cause}"):
        load_model(tmp_path / "bad.safetensors")


def test_a_bad_model_stops_the_run_with_one_message(raws, tmp_path):
    result = nightcc("correct", raws, "-o", tmp_path / "out", "--model", raws / "a.dng", status=1)
    assert (len(result.stderr.splitlines()), contents(tmp_path / "out")) == (1, {})


@pytest.mark.parametrize("version", [1, 2, 3])
def test_released_models_give_the_same_light(version):
    path = RELEASED / f"model-{version}.safetensors"
    result = load_model(path, device="cpu").correct_array(dngs.seen(dngs.chart()), dngs.XYZ_TO_CAMERA)
    assert json.loads(nightcc("info", path, "--json").stdout)["format_version"] == version
    assert result.light[[10, 80], [20, 120]] == pytest.approx(
        np.load(RELEASED / f"model-{version}-light.npy"), abs=1e-3
    )


@pytest.mark.parametrize(
    ("version", "architecture"),
    [
        (1, TINY),
        (2, Architecture(8, (32,), lights=3, attention=1)),
        (3, Architecture(8, (32,), lights=3, attention=1, sky=True)),
    ],
)
def test_released_checkpoints_open_whole(version, architecture):
    arrays, facts = read_tensors(RELEASED / f"checkpoint-{version}.safetensors", "checkpoint")
    tensors = to_tensors(arrays)
    learner = MeanTeacher(UNet(architecture), Recipe(), torch.device("cpu"))
    learner.restore(tensors)
    restored = learner.state()
    assert all(restored[name].equal(tensor) for name, tensor in tensors.items() if not name.startswith("best."))
    assert facts["step"] == facts["history"][-1]["step"] > 0
