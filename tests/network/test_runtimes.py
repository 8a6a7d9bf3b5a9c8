"""ONNX Runtime on a CPU and torch on a GPU run one network."""

import os
import subprocess
import sys
from dataclasses import replace

import dngs
import numpy as np
import pytest
import torch
from conftest import COMMAND, RELEASED, TINY, TINY_WITH_ALL, contents, spawn

from nightcc_cli.network.layers import GroupNorm
from nightcc_cli.network.model_file import read_model
from nightcc_cli.network.onnx_runner import OnnxRunner
from nightcc_cli.network.runners import device_for
from nightcc_cli.network.torch_runner import TorchRunner
from nightcc_cli.network.unet import UNet
from nightcc_cli.network.weights import save_network
from nightcc_cli.settings import shipped_model
from nightcc_cli.training.recipe import PRESETS

PAPER_IN_SMALL = replace(PRESETS["paper"][0], size=32, widths=(8, 16, 32, 64))


def assert_runtimes_agree(path, paper_uncertainty):
    model = read_model(path)
    views = [
        np.float32([dngs.clutter(seed, side, side) * dngs.TUNGSTEN for seed in range(2)])
        for side in model.architecture.view_sizes
    ]
    views[0][:, :5, :9] = 0
    onnx = OnnxRunner(model, paper_uncertainty)(views).astype(float)
    with_torch = TorchRunner(model, paper_uncertainty, "cpu")(views).astype(float)
    assert dngs.degrees(onnx[..., :3], with_torch[..., :3]).max() < 0.01
    assert onnx[..., 3:] == pytest.approx(with_torch[..., 3:], abs=0.01)


@pytest.mark.parametrize("paper_uncertainty", [False, True])
def test_the_shipped_graphs_are_those_of_the_network(paper_uncertainty, monkeypatch):
    monkeypatch.delattr("nightcc_cli.network.graphs.Child")
    assert_runtimes_agree(shipped_model(), paper_uncertainty)


@pytest.mark.parametrize("version", [1, 2])
def test_released_models_run_alike(version):
    assert_runtimes_agree(RELEASED / f"model-{version}.safetensors", False)


@pytest.mark.parametrize("architecture", [PAPER_IN_SMALL, TINY_WITH_ALL])
def test_any_architecture_runs_alike(architecture, tmp_path):
    torch.manual_seed(0)
    network = UNet(architecture)
    for tensor in network.state_dict().values():
        tensor += 0.02 * torch.randn_like(tensor)  # many layers start at zero
    save_network(network, [], tmp_path / "m.safetensors")
    assert_runtimes_agree(tmp_path / "m.safetensors", True)


@pytest.mark.parametrize("command", ["correct . -o out --uncertainty paper", "evaluate .", "info", "info MODEL"])
def test_a_cpu_needs_no_torch(raws, tmp_path, command):
    (raws / "labels.csv").write_text("file,r,g,b\na.dng,1,1,1\n")
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    words = [shipped_model() if word == "MODEL" else word for word in command.split()]
    variables = os.environ | {"PYTHONPATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    result = subprocess.run([*COMMAND, *words], cwd=raws, env=variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="sets the cache folder as Linux does")
def test_a_graph_is_exported_by_parallel_runs_or_with_nowhere_to_keep_it(raws, tiny_model, tmp_path):
    caches = [tmp_path / "cache", tmp_path / "cache", raws / "a.dng"]
    runs = [
        spawn("correct", raws, "-o", tmp_path / str(n), "--model", tiny_model, env=os.environ | {"XDG_CACHE_HOME": c})
        for n, c in enumerate(map(str, caches))
    ]
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0, 0, 0]
    assert contents(tmp_path / "0") == contents(tmp_path / "1") == contents(tmp_path / "2")
    assert len(list(caches[0].glob("nightcc/*"))) == 1


@pytest.mark.parametrize(
    ("preset", "photos", "device"), [("compact", 10**6, "cpu"), ("paper", 1, "cpu"), ("paper", 500, "cuda")]
)
def test_auto_takes_a_gpu_only_for_much_work(monkeypatch, preset, photos, device):
    monkeypatch.setattr("nightcc_cli.network.devices.available_devices", lambda: ["cuda", "cpu"])
    monkeypatch.setattr("nightcc_cli.runtime.machine.cores", lambda: 16)
    assert device_for(PRESETS[preset][0], "auto", photos) == device
    assert device_for(PRESETS[preset][0], "cuda", photos) == "cuda"


def test_group_norm_from_moments_is_group_norm():
    torch.manual_seed(0)
    norm, x = GroupNorm(4, 12), 3 * torch.randn(2, 12, 5, 7) + torch.randn(2, 12, 1, 1)
    for weight in norm.requires_grad_(False).parameters():
        weight.normal_()
    torch.testing.assert_close(norm.from_moments(x), norm(x), atol=1e-4, rtol=0)


def test_running_out_of_memory_halves_the_batch(tiny_model):
    runner, sizes = TorchRunner(read_model(tiny_model), False, "cpu"), []

    def small_card(_network, inputs):
        sizes.append(len(inputs[0]))
        if sizes[-1] > 3:
            raise torch.OutOfMemoryError

    runner.ensemble.register_forward_pre_hook(small_card)
    assert runner([np.ones((10, side, side, 3), np.float32) for side in TINY.view_sizes]).shape[:3] == (10, 32, 32)
    assert sizes == [8, 4] + [2] * 5
