"""A real Dask scheduler with two workers, on loopback."""

import json
import subprocess
import sys
import time

import dngs
import pytest
from conftest import contents, nightcc, spawn

pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    def dask(role, *options):
        command = [
            sys.executable,
            "-m",
            "dask",
            role,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        return subprocess.Popen([*command, "--scheduler-file", file, *options], cwd=tmp_path, stderr=subprocess.DEVNULL)

    file = tmp_path / "scheduler.json"
    processes = [dask("scheduler", "--port", "0"), *(dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2))]
    try:
        while not (file.exists() and file.read_text().endswith("}")):
            assert processes[0].poll() is None
            time.sleep(0.1)
        yield json.loads(file.read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_same_outputs_even_if_a_worker_dies(cluster, tmp_path):
    address, workers = cluster
    for seed in range(30):
        dngs.write(tmp_path / f"in/{seed}.dng", dngs.clutter(seed, 300, 450) * dngs.TUNGSTEN)
    options = ("--sequence", "--report", "--batch-size", 2)
    nightcc("correct", tmp_path / "in", "-o", tmp_path / "local", *options)
    process = spawn("correct", "in", "-o", "remote", *options, "--scheduler", address, cwd=tmp_path)
    assert " done " in process.stderr.readline()
    workers[0].kill()
    messages = process.communicate()[1]
    assert process.returncode == 0, messages
    remote, local = (contents(tmp_path / name) for name in ("remote", "local"))
    assert remote.pop("report.html").split(b"<main>")[1] == local.pop("report.html").split(b"<main>")[1]
    assert remote == local
