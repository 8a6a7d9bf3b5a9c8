"""Nothing is lost, whatever happens to a run."""

import json
import os
import signal
import threading
import time

import dngs
import numpy as np
import psutil
import pytest
from conftest import QUICK, contents, nightcc, spawn

from nightcc_cli import NightccError
from nightcc_cli.raw import reader
from nightcc_cli.raw.opcodes import parse_opcodes, shading_map

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
# Raise these for a longer search.
KILLS = int(os.environ.get("KILLS", "3"))
CORRUPTIONS = int(os.environ.get("CORRUPTIONS", "80"))


@pytest.fixture(scope="module")
def shoot(tmp_path_factory):
    """Enough work to interrupt, and what a clean run makes of it."""
    folder = tmp_path_factory.mktemp("shoot")
    for seed in range(12):
        dngs.write(folder / f"raws/{seed}.dng", dngs.clutter(seed, 600, 900) * dngs.TUNGSTEN)
    nightcc("correct", folder / "raws", "-o", folder / "clean", *QUICK)
    return folder / "raws", contents(folder / "clean")


def finals(folder):
    return {name: data for name, data in contents(folder).items() if not name.endswith(".part")}


@pytest.mark.parametrize("kind", ["tiff", "png", "jpeg", "dng"])
def test_a_second_run_makes_only_what_is_missing(raws, tmp_path, kind):
    command = ("correct", raws, "-o", tmp_path / "out", *QUICK, "--format", kind)
    nightcc(*command)
    first = contents(tmp_path / "out")
    (tmp_path / "out/maps/a.illuminant.tif").unlink()
    times = {path: path.stat().st_mtime_ns for path in (tmp_path / "out").rglob("*.*")}
    assert "1 done, 2 skipped" in nightcc(*command).stderr
    assert contents(tmp_path / "out") == first
    assert all(path.stat().st_mtime_ns == when for path, when in times.items())


@pytest.mark.parametrize("change", ["settings", "model", "source", "edited", "foreign"])
def test_other_files_are_neither_replaced_nor_called_current(raws, tmp_path, tiny_model, change):
    out, options = tmp_path / "out", QUICK
    nightcc("correct", raws / "a.dng", "-o", out, *(() if change == "model" else QUICK))
    if change == "source":
        dngs.write(raws / "a.dng", dngs.clutter(9))
    elif change in ("edited", "foreign"):
        (out / "a.tif").write_bytes((out / "a.tif").read_bytes()[:-999] if change == "edited" else b"mine")
    else:
        options = ("--model", tiny_model) if change == "model" else (*QUICK, "--warmth", 0.2)
    before = contents(out)
    assert "--overwrite" in nightcc("correct", raws / "a.dng", "-o", out, *options, status=1).stderr
    assert contents(out) == before
    nightcc("correct", raws / "a.dng", "-o", out, *options, "--overwrite")
    assert contents(out)["a.tif"] != before["a.tif"]


def test_a_second_format_shares_the_maps(raws, tmp_path):
    nightcc("correct", raws, "-o", tmp_path / "out", *QUICK)
    assert (
        "3 done" in nightcc("correct", raws, "-o", tmp_path / "out", *QUICK, "--format", "jpeg", "--warmth", 0.2).stderr
    )


def test_raws_are_never_replaced(raws, tmp_path):
    elsewhere, before = dngs.write(tmp_path / "card/a.dng", dngs.clutter(7)), contents(raws)
    for source in (raws / "a.dng", elsewhere):
        assert (
            "never replaced"
            in nightcc("correct", source, "-o", raws, *QUICK, "--format", "dng", "--overwrite", status=1).stderr
        )
    assert contents(raws) == before


@posix
@pytest.mark.parametrize("seed", range(KILLS))
def test_kill_at_a_random_moment(shoot, tmp_path, seed):
    (raws, clean), rng = shoot, np.random.default_rng(seed)
    process = spawn("correct", raws, "-o", tmp_path, *QUICK)
    for _ in range(rng.integers(1, 9)):
        process.stderr.readline()
    time.sleep(rng.uniform(0, 0.05))
    children = psutil.Process(process.pid).children()
    process.kill()
    process.communicate()
    assert finals(tmp_path).items() <= clean.items()
    nightcc("correct", raws, "-o", tmp_path, *QUICK)
    assert contents(tmp_path) == clean
    assert all(not child.is_running() or child.status() == psutil.STATUS_ZOMBIE for child in children)


@posix
def test_ctrl_c(shoot, tmp_path):
    raws, clean = shoot
    process = spawn("correct", raws, "-o", tmp_path, *QUICK, "--batch-size", 1, start_new_session=True)
    process.stderr.readline()
    os.killpg(process.pid, signal.SIGINT)
    messages = process.communicate()[1]
    assert process.returncode == 130
    assert [line for line in messages.splitlines() if " done " not in line] == ["interrupted"]
    assert contents(tmp_path).items() < clean.items()


@posix
def test_a_full_disk(shoot, tmp_path):
    import resource

    raws, clean = shoot
    process = spawn(
        "correct",
        raws,
        "-o",
        tmp_path,
        *QUICK,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6,) * 2),
    )
    assert "12 failed" in process.communicate()[1]
    assert (process.returncode, contents(tmp_path)) == (1, {})
    nightcc("correct", raws, "-o", tmp_path, *QUICK)
    assert contents(tmp_path) == clean


def test_two_runs_into_one_folder(shoot, tmp_path):
    raws, clean = shoot
    for process in [spawn("correct", raws, "-o", tmp_path, *QUICK) for _ in range(2)]:
        messages = process.communicate()[1]
        assert process.returncode == 0, messages
    assert contents(tmp_path) == clean


@posix
@pytest.mark.parametrize(("fate", "cause"), [("crash", "decoder crashed"), ("hang", "gave no answer")])
def test_a_lost_decoder_costs_one_file(raws, monkeypatch, fate, cause):
    others = set(psutil.Process().children())
    raw_reader = reader.RawReader(ready=1)
    (child,) = set(psutil.Process().children()) - others
    child.suspend()
    with monkeypatch.context() as patch:
        if fate == "crash":
            threading.Timer(0.3, child.kill).start()
        else:
            patch.setattr(reader, "PATIENCE_SECONDS", 0.3)
        with pytest.raises(NightccError, match=cause):
            raw_reader.read(raws / "a.dng")
    assert raw_reader.read(raws / "b.DNG").shape == (96, 144)
    raw_reader.close()


def corrupted(data, rng, reach):
    data = bytearray(data)
    for _ in range(rng.integers(1, 6)):
        at = rng.integers(min(reach, len(data)))
        data[at : at + 1] = bytes([rng.choice([0, 1, 127, 255, rng.integers(256)])])
    return bytes(data[: rng.integers(len(data))] if rng.random() < 0.15 else data)


def test_corrupted_files_among_sound_ones(tmp_path):
    rng, scene = np.random.default_rng(0), dngs.clutter(0, 48, 72)
    shading = [
        dngs.opcode_list(dngs.gain_map(np.ones((2, 2)), 0, 0, (48, 72))),
        (50719, "H", 2, (2, 2)),
        (50720, "H", 2, (64, 40)),
    ]
    kinds = [
        {},
        {"cfa": None},
        {"cfa": dngs.XTRANS},
        {"tags": shading},
        {"compression": 52546},
        {"dtype": "f4", "black": 0, "white": 1},
    ]
    sound = [dngs.write(tmp_path / f"in/{n}-sound.dng", scene, **kind).read_bytes() for n, kind in enumerate(kinds)]
    for number in range(CORRUPTIONS):
        (tmp_path / f"in/{number}.dng").write_bytes(corrupted(sound[number % len(sound)], rng, 800))
    process = spawn("correct", tmp_path / "in", "-o", tmp_path / "out", "--json", "--quiet")
    output, messages = process.communicate()
    lines = [json.loads(line) for line in output.splitlines()]
    assert (process.returncode, len(lines)) == (1, CORRUPTIONS + len(sound))
    assert all(line["status"] == "done" for line in lines if "sound" in line["source"])
    assert all(np.isfinite(line["light"]).all() for line in lines if line["status"] == "done")
    assert all(" failed " in message and "Error:" not in message for message in messages.splitlines()), messages


def test_fuzzed_opcode_lists_parse_or_are_refused():
    rng, refused = np.random.default_rng(0), 0
    sound = dngs.opcode_list(dngs.gain_map(np.ones((3, 3)), 0, 0, (8, 8)), dngs.polynomial([0, 1], (8, 8)))[3]
    for _ in range(2000):
        try:
            opcodes = parse_opcodes(corrupted(sound, rng, len(sound)))
        except NightccError:
            refused += 1
            continue
        gains = shading_map(opcodes, np.linspace(0, 1, 4), np.linspace(0, 1, 4), np.array([[0, 1], [1, 2]]))
        assert gains is None or np.isfinite(gains).all()
    assert 0 < refused < 2000
