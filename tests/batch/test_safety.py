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
from conftest import QUICK, contents, corrupted, nightcc, posix, spawn

from nightcc_cli import NightccError
from nightcc_cli.raw import reader
from nightcc_cli.raw.dng.apply import apply_exactly
from nightcc_cli.raw.dng.opcodes import parse_opcodes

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
@pytest.mark.parametrize(("name", "jobs"), [("SIGINT", 2), ("SIGTERM", 3), ("SIGHUP", 2)])
def test_a_signal_leaves_no_drafts_or_scratch(shoot, tmp_path, name, jobs):
    (raws, clean), out, number = shoot, tmp_path / "out", getattr(signal, name)
    options = {"start_new_session": True, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    process = spawn("correct", raws, "-o", out, *QUICK, "--batch-size", 1, "--jobs", jobs, "--report", **options)
    process.stderr.readline()
    assert list(tmp_path.glob(".nightcc-*"))
    os.killpg(process.pid, number)
    messages = process.communicate()[1]
    assert process.returncode == 128 + number
    assert [line for line in messages.splitlines() if " done " not in line] == ["interrupted"]
    assert contents(out).items() < clean.items()
    assert list(tmp_path.iterdir()) == [out]


def test_a_file_is_on_the_disk_before_it_has_its_name(raws, tmp_path, monkeypatch):
    sync, synced = os.fsync, {}

    def watched(descriptor):
        sync(descriptor)
        stat = os.fstat(descriptor)
        synced[stat.st_ino] = stat.st_size, stat.st_ino in {path.stat().st_ino for path in tmp_path.rglob("*.tif")}

    monkeypatch.setattr(os, "fsync", watched)
    nightcc("correct", raws, "-o", tmp_path / "out", *QUICK)
    assert synced == {path.stat().st_ino: (path.stat().st_size, False) for path in tmp_path.rglob("*.tif")}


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
    (message,) = process.communicate()[1].splitlines()
    assert "the disk is full" in message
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
            patch.setattr(reader, "TIMEOUT_SECONDS", 0.3)
        with pytest.raises(NightccError, match=cause):
            raw_reader.read(raws / "a.dng")
    assert raw_reader.read(raws / "b.DNG").shape == (96, 144)
    raw_reader.close()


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
        apply_exactly(values := np.full((8, 8, 3), 0.5, np.float32), opcodes, 1)
        assert np.isfinite(values).all()
    assert 0 < refused < 2000
