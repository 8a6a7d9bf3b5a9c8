"""`train` and `adapt`, on a tiny network."""

import json
import re
import shlex
import shutil
import signal
import subprocess
import sys

import dngs
import numpy as np
import pytest
import safetensors.numpy
import torch
from conftest import RELEASED, TINY, TINY_WITH_ALL, contents, nightcc, posix, spawn

from nightcc_cli import load_model
from nightcc_cli.colour.chroma import from_log_chroma
from nightcc_cli.data.photos import Photo
from nightcc_cli.data.stream import Stream
from nightcc_cli.network.architecture import Architecture
from nightcc_cli.network.model_file import read_model, read_tensors
from nightcc_cli.network.unet import UNet
from nightcc_cli.network.weights import build_network, save_network
from nightcc_cli.settings import shipped_model
from nightcc_cli.training import train as training
from nightcc_cli.training.grey_peak import grey_peak_shift
from nightcc_cli.training.mean_teacher import MeanTeacher

WALL = np.array([1.5, 1, 0.6])  # every scene is this colour, which misleads grey-world but can be learned


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder, rng, rows = tmp_path_factory.mktemp("labelled"), np.random.default_rng(0), ["file,r,g,b"]
    for seed in range(16):
        light = dngs.DAYLIGHT + rng.random() * (dngs.TUNGSTEN - dngs.DAYLIGHT)
        dngs.write(folder / f"{seed}.dng", dngs.clutter(seed, 48, 72) * WALL * light, None)
        rows.append(f"{seed}.dng,{light[0]},{light[1]},{light[2]}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


def same_weights(first, second):
    a, b = (read_model(path).weights for path in (first, second))
    return all(np.array_equal(a[name], b[name]) for name in a)


def metrics(model):
    return [json.loads(line) for line in (model.with_suffix(".run") / "metrics.jsonl").read_text().splitlines()]


def test_training_learns_and_keeps_the_best(labelled, tiny_model, tmp_path):
    out = tmp_path / "my model.safetensors"
    options = ("--steps", 120, "--batch-size", 8, "--learning-rate", 0.005, "--validate-every", 30)
    result = nightcc("train", "--labeled", labelled, "--init", tiny_model, "-o", out, *options)
    assert shlex.split(result.stdout)[:4] == ["nightcc", "correct", "--model", str(out)]
    assert [row["step"] for row in metrics(out)] == [0, 30, 60, 90, 120]
    assert read_model(out).record[0]["validation"] == min(metrics(out), key=lambda row: row["score"])
    assert (out.with_suffix(".run") / "curves.png").read_bytes().startswith(b"\x89PNG")
    table = json.loads(nightcc("evaluate", labelled, "--model", out, "--method", "grey-world", "--json").stdout)
    assert table[str(out)]["mean"] < 0.5 * table["grey-world"]["mean"]


def test_from_scratch_with_a_labelled_fraction(labelled, tmp_path):
    out = tmp_path / "m.safetensors"
    nightcc(
        "train",
        "--labeled",
        labelled,
        "--labeled-fraction",
        0.2,
        "--unlabeled",
        labelled,
        "-o",
        out,
        "--steps",
        2,
        "--batch-size",
        2,
    )
    (record,) = read_model(out).record
    assert (record["photos"], record["recipe"]["night_from"]) == ({"labelled": 3, "unlabelled": 16}, 1)
    assert str(labelled) not in json.dumps(record)


@posix
def test_resume_is_exact_after_ctrl_c_and_a_kill(labelled, tmp_path):
    network, start = UNet(TINY_WITH_ALL), tmp_path / "start.safetensors"
    network.backbone = build_network(read_model(shipped_model())).backbone
    save_network(network, [], start)

    def command(name):
        sources = ("--labeled", labelled, "--unlabeled", labelled, "--init", start)
        return "train", *sources, "-o", tmp_path / name, "--steps", 18, "--batch-size", 4, "--validate-every", 3

    assert spawn(*command("whole.safetensors")).wait() == 0
    for stop, status in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        process = spawn(*command("parts.safetensors"), "--resume")
        validations = (line for line in process.stderr if line.startswith("step"))
        next(validations), next(validations)
        process.send_signal(stop)
        process.communicate()
        assert process.returncode == status
    assert "--resume" in nightcc(*command("parts.safetensors"), status=1).stderr
    assert "other seed" in nightcc(*command("parts.safetensors"), "--resume", "--seed", 1, status=1).stderr
    assert "resuming from step" in spawn(*command("parts.safetensors"), "--resume").communicate()[1]
    assert same_weights(tmp_path / "whole.safetensors", tmp_path / "parts.safetensors")
    assert metrics(tmp_path / "whole.safetensors") == metrics(tmp_path / "parts.safetensors")
    trained = build_network(read_model(tmp_path / "whole.safetensors"))
    assert not same_weights(start, tmp_path / "whole.safetensors")
    assert all(a.equal(b) for a, b in zip(trained.buffers(), network.buffers(), strict=True))


@pytest.mark.parametrize(
    ("version", "architecture", "options"),
    [
        (1, TINY, ("--batch-size", 8, "--masking")),
        (2, Architecture(8, (32,), lights=3, attention=1), ("--batch-size", 4)),
    ],
)
def test_a_run_begun_by_an_earlier_release_goes_on(labelled, tmp_path, monkeypatch, version, architecture, options):
    released, start, out = RELEASED / f"checkpoint-{version}.safetensors", tmp_path / "start", tmp_path / "m"
    with safetensors.safe_open(released, "numpy") as file:
        facts = json.loads(file.metadata()["nightcc"])
    facts |= {"step": 37, "history": [{"step": 0, "score": 99}]}
    (tmp_path / "m.run").mkdir()
    tensors, checkpoint = safetensors.numpy.load_file(released), tmp_path / "m.run/checkpoint.safetensors"
    safetensors.numpy.save_file(tensors, checkpoint, {"nightcc": json.dumps(facts)})
    monkeypatch.setattr(Stream, "fingerprints", lambda _: {"data": facts["run"]["data"]})
    save_network(UNet(architecture), [], start)
    options += ("--steps", 40, "--learning-rate", 0.005, "--resume")
    assert "from step 37" in nightcc("train", "--labeled", labelled, "--init", start, "-o", out, *options).stderr
    model, before = read_model(out), read_tensors(released, "checkpoint")[0]
    assert (model.record[0]["validation"]["step"], model.record[0]["recipe"]["rendered"]) == (40, 0.5)
    moves = [abs(weight - before[f"teacher.{name}"].astype("f2")).max() for name, weight in model.weights.items()]
    assert 1e-5 < max(moves) < 0.02


def test_a_run_does_not_resume_on_changed_data(labelled, tiny_model, tmp_path, monkeypatch):
    learn, held = (shutil.copytree(labelled, tmp_path / name) for name in ("learn", "held"))
    (tmp_path / "lights.csv").write_text("x,y,z\n0.3,0.6,0.1\n")
    command = "train", "--labeled", learn, "--validation", held, "--spectra", tmp_path, "--init", tiny_model, "--resume"
    command += "-o", tmp_path / "m.safetensors", "--steps", 1, "--batch-size", 2
    with monkeypatch.context() as patch:
        patch.setattr(training, "save_network", lambda *_: sys.exit(3))
        nightcc(*command, status=3)
    for path, name in (
        (learn / "labels.csv", "data"),
        (held / "labels.csv", "validation data"),
        ("lights.csv", "spectra"),
    ):
        (tmp_path / path).write_text((text := (tmp_path / path).read_text()).replace(",0.", ",0.1"))
        assert f"made with other {name};" in nightcc(*command, status=1).stderr
        (tmp_path / path).write_text(text)
    assert "resuming" in nightcc(*command).stderr


def test_two_ranks_under_torchrun(labelled, tiny_model, tmp_path):
    command = [
        "train",
        "--labeled",
        labelled,
        "--init",
        tiny_model,
        "--steps",
        "12",
        "--batch-size",
        "4",
        "--device",
        "cpu",
    ]
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        "--master-port=29617",
    ]
    printed = subprocess.check_output(
        [*launcher, "-m", "nightcc_cli", *command, "-o", tmp_path / "two.safetensors"], text=True
    )
    nightcc(*command, "-o", tmp_path / "one.safetensors")
    two, one = metrics(tmp_path / "two.safetensors"), metrics(tmp_path / "one.safetensors")
    assert len(printed.splitlines()) == 1
    assert two[-1]["score"] < two[0]["score"]
    assert abs(two[-1]["score"] - one[-1]["score"]) > 1e-4  # the second rank's batches counted


def test_models_are_not_replaced_unasked(labelled, tiny_model, raws, tmp_path):
    (tmp_path / "m.safetensors").write_bytes(b"mine")
    before = contents(tmp_path) | contents(tiny_model.parent)
    assert "--overwrite" in nightcc("train", "--labeled", labelled, "-o", tmp_path / "m.safetensors", status=1).stderr
    for precious in (tiny_model, raws / "a.dng"):
        nightcc("adapt", "--unlabeled", raws, "--model", tiny_model, "-o", precious, "--overwrite", status=1)
    assert contents(tmp_path) | contents(tiny_model.parent) == before


def test_adapt_needs_only_the_shots(raws, tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (raws / "broken.dng").write_bytes(b"x")
    result = nightcc("adapt", "--unlabeled", raws, "--model", tiny_model, "--learning-rate", 0.002, "--steps", 60)
    assert all(part in result.stderr for part in ("left out", "broken.dng", "the gain is not measured"))
    assert not same_weights(tiny_model, tmp_path / "adapted.safetensors")
    nightcc(*[raws if word == "RAWS" else word for word in shlex.split(result.stdout)[1:]], status=1)
    assert (tmp_path / "OUT/a.tif").exists()


def test_adapt_does_not_collapse_on_one_repeated_frame(tmp_path, model):
    for number in range(4):
        path = dngs.write(tmp_path / f"in/{number}.dng", dngs.clutter(0) * dngs.TUNGSTEN)
    out = tmp_path / "m.safetensors"
    result = nightcc("adapt", "--unlabeled", tmp_path / "in", "-o", out, "--steps", 6, "--learning-rate", 0.03)
    assert "they are left out" in result.stderr
    before, after = (build_network(read_model(each)).state_dict() for each in (shipped_model(), out))
    assert all(before[name].allclose(after[name], atol=1e-3) for name in before)
    assert dngs.degrees(model.correct_file(path).dominant_light, dngs.TUNGSTEN) < 5


@pytest.mark.parametrize("bias", [(0.04, -0.03), (-0.02, 0.03)])
def test_the_grey_peak_finds_a_bias(bias):
    rng, photos = np.random.default_rng(0), []
    for _ in range(60):
        surfaces = np.exp(rng.normal([-2, -2.2, -2.5], 0.3, (32, 32, 3)))
        surfaces[rng.random((32, 32)) < 0.1] = 0.7
        light = from_log_chroma(rng.normal([0.3, -0.5], 0.2))
        estimate = light * from_log_chroma(rng.normal(np.negative(bias), 0.025, (32, 32, 2)))
        photos.append(Photo(surfaces * light, estimate))
    shift = grey_peak_shift(photos)
    assert shift / np.hypot(*shift) == pytest.approx(bias / np.hypot(*bias), abs=0.25)
    assert np.hypot(*grey_peak_shift(photos[:5])) < 0.005 < np.hypot(*shift) < 1.2 * np.hypot(*bias)


def test_photos_with_no_greys_give_no_shift():
    surfaces = np.exp(np.random.default_rng(0).normal([-2, -2.2, -2.5], 0.3, (60, 32, 32, 3))).astype("f4")
    assert not grey_peak_shift([Photo(each, np.ones_like(each)) for each in surfaces]).any()


@pytest.mark.parametrize("held_back_pick_agrees", [True, False])
def test_adapt_learns_from_picks_unless_they_show_no_gain(tmp_path, tiny_model, held_back_pick_agrees):
    start, rows, out = load_model(tiny_model), ["file,x,y"], tmp_path / "m.safetensors"
    for number in range(4):
        scene = dngs.clutter(number) * dngs.TUNGSTEN
        estimate = start.correct_file(dngs.write(tmp_path / f"{number}.dng", scene)).light[24, 36]
        scene[42:54, 66:78] = (
            0.3 * estimate * np.array([1.15, 1, 0.9]) ** (1 if held_back_pick_agrees or number < 3 else -1)
        )
        dngs.write(tmp_path / f"{number}.dng", scene)
        rows.append(f"{number}.dng,0.5,0.5")
    (tmp_path / "picks.csv").write_text("\n".join(rows))
    result = nightcc("adapt", "--picks", tmp_path / "picks.csv", "--model", tiny_model, "-o", out, "--steps", 10)
    before, after = map(float, re.search(r"1 held-back picks went from (\S+) to (\S+)", result.stderr).groups())
    assert (after < 0.5 * before) == held_back_pick_agrees
    assert ("keeps the starting model" in result.stderr) == same_weights(tiny_model, out) == (not held_back_pick_agrees)


def test_a_diverged_run_still_writes_its_best_model(labelled, tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr(MeanTeacher, "step", lambda *_: torch.tensor(float("nan")))
    result = nightcc(
        "train", "--labeled", labelled, "--init", tiny_model, "-o", tmp_path / "m.safetensors", "--steps", 2
    )
    assert "diverged by step 2" in result.stderr
    assert same_weights(tiny_model, tmp_path / "m.safetensors")


def test_bad_options_caches_and_folders(labelled, tiny_model, tmp_path):
    command = "train", "--labeled", labelled, "--init", tiny_model, "-o", tmp_path / "m.safetensors", "--steps", 1
    for option in ("--learning-rate", "--labeled-fraction"):
        nightcc(*command, option, "nan", status=2)
    (tmp_path / "m.run").mkdir()
    (tmp_path / "m.run/notes.txt").write_text("mine")
    assert "holds other files" in nightcc(*command, status=1).stderr
    (tmp_path / "m.run/notes.txt").unlink()
    nightcc(*command)
    next((tmp_path / "m.run/previews").iterdir()).write_bytes(b"")
    assert "left out" not in nightcc(*command, "--overwrite").stderr
