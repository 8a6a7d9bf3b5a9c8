"""`train` and `adapt`, on a tiny network."""

import json
import os
import shlex
import signal
import subprocess
import sys

import dngs
import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
from conftest import TINY_RECOGNISING, contents, nightcc, spawn

from nightcc_cli.estimate.model_file import Model, read_model, read_tensors, save_model
from nightcc_cli.estimate.unet import UNet
from nightcc_cli.settings import shipped_model
from nightcc_cli.training.recipe import Recipe
from nightcc_cli.training.stream import Photo, Stream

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
    a, b = (safetensors.numpy.load_file(path) for path in (first, second))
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


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_resume_is_exact_after_ctrl_c_and_a_kill(labelled, tmp_path):
    network, start = UNet(TINY_RECOGNISING), tmp_path / "start.safetensors"
    network.recogniser = read_model(shipped_model()).network.recogniser
    save_model(Model(network, []), start)

    def command(name):
        sources = ("--labeled", labelled, "--unlabeled", labelled, "--init", start)
        return "train", *sources, "-o", tmp_path / name, "--steps", 60, "--batch-size", 4, "--validate-every", 5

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
    trained = read_model(tmp_path / "whole.safetensors").network
    assert not same_weights(start, tmp_path / "whole.safetensors")
    assert all(a.equal(b) for a, b in zip(trained.buffers(), network.buffers(), strict=True))


def test_a_run_begun_at_format_1_resumes(labelled, tiny_model, tmp_path, monkeypatch):
    command = ("train", "--labeled", labelled, "--init", tiny_model, "--steps", 3, "-o", tmp_path / "m.safetensors")
    with monkeypatch.context() as patch:
        patch.setattr("nightcc_cli.training.train.finish", lambda *_: sys.exit(9))
        nightcc(*command, status=9)
    checkpoint = tmp_path / "m.run/checkpoint.safetensors"
    tensors, facts = read_tensors(checkpoint, "checkpoint")
    for field in ("attention", "recogniser", "mirror_size"):
        del facts["run"][field]
    checkpoint.write_bytes(safetensors.torch.save(tensors, {"nightcc": json.dumps(facts | {"format_version": 1})}))
    assert "resuming from step 3" in nightcc(*command, "--resume").stderr


def test_two_ranks_under_torchrun(labelled, tiny_model, tmp_path):
    command = [
        "train",
        "--labeled",
        labelled,
        "--init",
        tiny_model,
        "--steps",
        "20",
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
    assert all(part in result.stderr for part in ("left out", "broken.dng", "held-back check went from"))
    assert not same_weights(tiny_model, "adapted.safetensors")
    nightcc(*[raws if word == "RAWS" else word for word in shlex.split(result.stdout)[1:]], status=1)
    assert (tmp_path / "OUT/a.tif").exists()


def test_adapt_keeps_the_starting_model_if_it_got_worse(tmp_path):
    for number in range(4):
        dngs.write(tmp_path / f"in/{number}.dng", dngs.clutter(0) * dngs.TUNGSTEN)
    out = tmp_path / "m.safetensors"
    result = nightcc("adapt", "--unlabeled", tmp_path / "in", "-o", out, "--steps", 12, "--learning-rate", 0.03)
    assert "keeps the starting model" in result.stderr
    assert same_weights(shipped_model(), out)
    assert read_model(out).record[-1]["photos"]["unlabelled"] == 1


def test_loader_processes_do_not_render_the_same_scenes(monkeypatch):
    from nightcc_cli.training import stream as module

    render, eyes = module.render, []
    monkeypatch.setattr(module, "render", lambda world, *rest: eyes.append(world.eye) or render(world, *rest))
    for lane in range(3):
        stream = Stream(Recipe(steps=30, batch_size=8), 16, [])
        stream.lanes = 3
        for step in range(lane, 30, 3):
            stream[step]
    assert len(set(eyes)) == len(eyes) < 30 * 8 / 2


def test_remixed_photos_keep_their_label():
    light = np.float32([[[0.8, 0.57, 0.19]]])
    other = np.float32([[[0.3, 0.7, 0.65]]])
    greys = [Photo(np.ones((32, 32, 1), "f4") * colour, colour) for colour in (light, other)]
    batch = Stream(Recipe(batch_size=200, rendered=0, relit=1e-9, night_augmented=0), 32, greys)[0]
    known = batch["image"][:, 1].numpy() > 0
    errors = dngs.degrees(*(batch[name].movedim(1, -1).numpy()[known] for name in ("image", "light")))
    assert 0.03 < (errors > 0.1).mean() < 0.25  # only what was painted over is not grey


@pytest.mark.parametrize(
    "photos", [[], [Photo(dngs.clutter(0, 40, 40).astype("f4"), np.float32([[[0.6, 0.8, 0.01]]]))]]
)
def test_generated_batches_are_sound_and_repeatable(photos):
    stream = Stream(Recipe(batch_size=16, seed=3), 32, photos)
    batches = [stream[step] for step in range(6)]
    for batch in batches:
        assert all(tensor.isfinite().all() and tensor.min() >= 0 for tensor in batch.values())
        assert batch["light"].norm(dim=1).numpy() == pytest.approx(1, abs=1e-4)
    assert Stream(Recipe(batch_size=16, seed=3), 32, photos)[5]["image"].equal(batches[5]["image"])
