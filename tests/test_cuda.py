"""Run with `make bench-gpu`."""

import dngs
import numpy as np
import pytest
import tifffile
import torch
from conftest import ROOT, nightcc

from nightcc_cli.estimate.model_file import read_model

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")]


def test_the_gpu_agrees_with_the_cpu(tmp_path):
    for device in ("cpu", "cuda"):
        nightcc("correct", ROOT / "examples/raws", "-o", tmp_path / device, "--device", device)
    paths = list((tmp_path / "cpu/maps").glob("*.illuminant.tif"))
    assert paths
    for path in paths:
        cpu, gpu = (tifffile.imread(p).astype(float) for p in (path, tmp_path / "cuda/maps" / path.name))
        assert dngs.degrees(cpu, gpu).mean() < 0.1


def test_adapting_on_the_gpu(raws, tiny_model, tmp_path):
    out = tmp_path / "m.safetensors"
    nightcc(
        "adapt",
        "--unlabeled",
        raws,
        "--model",
        tiny_model,
        "-o",
        out,
        "--device",
        "cuda",
        "--steps",
        60,
        "--learning-rate",
        0.002,
    )
    validation = read_model(out).record[-1]["validation"]
    assert validation["step"] > 0
    assert np.isfinite(validation["loss"])
