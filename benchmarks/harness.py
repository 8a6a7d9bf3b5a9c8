"""Timing whole commands, and making inputs for them."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

import dngs  # noqa: E402

NIGHTCC = [sys.executable, "-m", "nightcc_cli"]


@dataclass
class Timing:
    seconds: float
    peak_mb: float  # resident, summed over every process
    written_mb: float


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    return 0


def timed(commands: list[list], out: Path, one_thread: bool = False) -> Timing:
    """Run commands side by side into an empty `out`, until all is on the disk. `out` is then removed."""
    os.sync()
    out.mkdir(parents=True, exist_ok=True)
    environment = os.environ | ({"OMP_NUM_THREADS": "1"} if one_thread else {})
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    start, peak = time.perf_counter(), 0
    processes = [psutil.Popen(list(map(str, command)), env=environment, **quiet) for command in commands]
    for process in processes:
        for tick in range(10**9):
            if process.poll() is not None:
                break
            if tick % 20 == 0:
                peak = max(peak, sum(map(_resident, processes)))
            time.sleep(0.005)
    os.sync()
    seconds = time.perf_counter() - start
    written = sum(path.stat().st_size for path in out.iterdir() if path.is_file())
    shutil.rmtree(out)
    if any(process.returncode for process in processes):
        raise RuntimeError(f"failed: {commands[0][:6]}")
    return Timing(seconds, peak / 1e6, written / 1e6)


def copies(source: Path, count: int, folder: Path) -> list[Path]:
    folder.mkdir(parents=True)
    paths = [folder / f"{number:04}{source.suffix}" for number in range(count)]
    shutil.copyfile(source, paths[0])
    for path in paths[1:]:
        os.link(paths[0], path)
    return paths


def generated(path: Path, height: int, width: int, cfa: str | None = "RG GB", seed: int = 0) -> Path:
    return dngs.write(path, dngs.clutter(seed, height, width).astype("f4") * dngs.TUNGSTEN.astype("f4"), cfa)
