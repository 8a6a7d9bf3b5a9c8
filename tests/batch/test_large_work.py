"""More jobs than threads suit, and photos that need much of the memory."""

import json
import os

import dngs
import numpy as np
import psutil
import pytest
from conftest import QUICK, contents, nightcc, posix

from nightcc_cli.batch import local_pool, plan
from nightcc_cli.runtime import machine

LARGE_SHAPE, LARGE_BYTES = (1000, 1500), 21_000_000


def test_worker_processes_write_what_threads_write(tmp_path, monkeypatch):
    for seed in range(6):
        dngs.write(tmp_path / f"in/{seed}.dng", dngs.clutter(seed) * dngs.TUNGSTEN)
    command, others = ("correct", tmp_path / "in", "--sequence", "-o"), set(psutil.Process().children())
    nightcc(*command, tmp_path / "threads")
    monkeypatch.setattr(local_pool, "_THREADS", 0)
    monkeypatch.setattr(local_pool.Worker, "read", None)  # only another process can decode
    nightcc(*command, tmp_path / "processes", "--jobs", 1)
    assert contents(tmp_path / "threads") == contents(tmp_path / "processes")
    assert set(psutil.Process().children()) <= others


@pytest.mark.parametrize(("share", "status"), [(1.2, "done"), (0.8, "failed")])
def test_a_large_photo_waits_until_it_has_the_memory(raws, tmp_path, monkeypatch, share, status):
    dngs.write(raws / "0-large.dng", dngs.clutter(0, *LARGE_SHAPE))
    monkeypatch.setattr(local_pool, "_DECODER_BYTES", 0)
    monkeypatch.setattr(machine, "memory_for_photos", lambda: int(share * LARGE_BYTES))
    result = nightcc("correct", raws, "-o", tmp_path / "out", *QUICK, "--jobs", 2, "--json", status=int(share < 1))
    *small, large = map(json.loads, result.stdout.splitlines())
    assert [each["status"] for each in small] == ["done"] * 3
    assert (large["source"].endswith("large.dng"), large["status"]) == (True, status)
    assert ("of memory" in result.stderr) == (status == "failed")


def test_outputs_that_planning_left_unopened_are_still_passed_over(raws, tmp_path, monkeypatch):
    nightcc("correct", raws / "a.dng", "-o", raws / "z", *QUICK, "--format", "dng")
    nightcc("correct", raws, raws / "z", "-o", tmp_path / "exact", *QUICK)
    monkeypatch.setattr(plan, "_CHECKED_AT_ONCE", 1)
    assert "3 done" in nightcc("correct", raws / "trip/..", "-o", tmp_path / "deferred", *QUICK).stderr
    assert contents(tmp_path / "deferred") == contents(tmp_path / "exact")


@posix
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_frame_is_not_overwritten_by_the_next_even_in_a_forked_process(tmp_path, grey_world):
    dark, bright = (dngs.write(tmp_path / f"{n}.dng", np.full((1500, 1500, 3), n / 4, "f4")) for n in (1, 2))
    held = grey_world.read(dark)
    level = held.data.max()
    assert grey_world.read(bright).data.min() > level == held.data.max()
    wait, go = os.pipe()
    if not (pid := os.fork()):
        os.read(wait, 1)
        os._exit(int(held.data.max() != level))
    del held
    grey_world.read(bright)
    os.write(go, b"x")
    assert os.waitpid(pid, 0)[1] == 0
