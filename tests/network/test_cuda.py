"""Run with `make bench-gpu`."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import dngs
import numpy as np
import pytest
import tifffile
import torch
from conftest import ROOT, TINY, TINY_WITH_ALL, nightcc

from nightcc_cli.data.stream import Stream
from nightcc_cli.network import replay
from nightcc_cli.network.model_file import read_model
from nightcc_cli.network.torch_runner import TorchRunner
from nightcc_cli.network.unet import UNet
from nightcc_cli.network.weights import save_network
from nightcc_cli.training.mean_teacher import MeanTeacher
from nightcc_cli.training.recipe import PRESETS, Recipe

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")]


def test_the_gpu_agrees_with_the_cpu(tmp_path):
    for device in ("cpu", "cuda"):
        nightcc("correct", ROOT / "examples/raws", "-o", tmp_path / device, "--device", device)
    paths = list((tmp_path / "cpu/maps").glob("*.illuminant.tif"))
    assert paths
    for path in paths:
        cpu, gpu = (tifffile.imread(p).astype(float) for p in (path, tmp_path / "cuda/maps" / path.name))
        assert dngs.degrees(cpu, gpu).mean() < 0.1


@pytest.mark.parametrize("architecture", [replace(PRESETS["paper"][0], size=64, widths=(32, 64)), TINY_WITH_ALL])
def test_padded_batches_from_any_thread_agree_with_the_cpu(architecture, tmp_path):
    torch.manual_seed(0)
    network = UNet(architecture)
    for tensor in network.state_dict().values():
        tensor += 0.02 * torch.randn_like(tensor)  # many layers start at zero
    save_network(network, [], tmp_path / "m.safetensors")
    cpu, gpu = (TorchRunner(read_model(tmp_path / "m.safetensors"), True, device) for device in ("cpu", "cuda"))
    batches = [
        [np.float32([dngs.clutter(count + n, side, side) for n in range(count)]) for side in architecture.view_sizes]
        for count in (1, 11, 3)
    ]
    with ThreadPoolExecutor(3) as pool:
        for views, planes in zip(batches, list(pool.map(gpu, batches)), strict=True):
            assert dngs.degrees(cpu(views)[..., :3].astype(float), planes[..., :3].astype(float)).mean() < 0.1


def test_adapting_on_the_gpu(raws, tiny_model, tmp_path):
    out = tmp_path / "m.safetensors"
    # Steps are kept only if they steady the model under a tint, which an untrained one learns only from tints.
    options = ["--tint", "--steps", 60, "--learning-rate", 0.002]
    nightcc("adapt", "--unlabeled", raws, "--model", tiny_model, "-o", out, "--device", "cuda", *options)
    validation = read_model(out).record[-1]["validation"]
    assert validation["step"] > 0
    assert np.isfinite(validation["loss"])


def test_replayed_steps_learn_what_plain_steps_do(monkeypatch):
    recipe, start = Recipe(steps=24, batch_size=8, night_from=12), UNet(TINY)
    stream = Stream(recipe, 32, [], [dngs.clutter(0, 32, 32).astype("f4")])

    def teacher_change():
        learner = MeanTeacher(start, recipe, torch.device("cuda"))
        for step in range(recipe.steps):
            learner.step(step, stream[step])
        pairs = zip(learner.teacher.cpu().parameters(), start.parameters(), strict=True)
        return torch.cat([(after - before).detach().flatten() for after, before in pairs])

    replayed = teacher_change()
    monkeypatch.setattr(replay, "_WARM_UP_CALLS", recipe.steps)
    plain = teacher_change()
    assert (replayed - plain).norm() < 0.2 * plain.norm()
