import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import dngs
import pytest
import torch
from click.testing import CliRunner

from nightcc_cli import Look, load_model
from nightcc_cli.commands.main import main
from nightcc_cli.network.architecture import Architecture
from nightcc_cli.network.unet import UNet
from nightcc_cli.network.weights import save_network

ROOT = Path(__file__).parents[1]
SHARED, RELEASED = ROOT.parent / "shared", ROOT / "tests/released"
COMMAND = [sys.executable, "-m", "nightcc_cli"]
QUICK = ("--method", "grey-world")  # for tests that are not about the estimate
TINY = Architecture(size=32, widths=(8, 16), lights=3)
TINY_WITH_ALL = Architecture(size=32, widths=(8, 32), lights=3, attention=1, backbone=True, mirror_size=48, sky=True)

# A background job ignores Ctrl-C, and nohup a hang-up. The commands that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if os.name == "posix":
    signal.signal(signal.SIGHUP, signal.SIG_DFL)

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, links or limits")
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the real files in ../shared")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def nightcc(*arguments, status=0, **options):
    """The real command, in this process."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def spawn(*arguments, **options):
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def photos(folder):
    return sorted(name for name in contents(folder) if not name.startswith("maps/"))


def corrupted(data, rng, reach):
    data = bytearray(data)
    for _ in range(rng.integers(1, 6)):
        at = rng.integers(min(reach, len(data)))
        data[at : at + 1] = bytes([rng.choice([0, 1, 127, 255, rng.integers(256)])])
    return bytes(data[: rng.integers(len(data))] if rng.random() < 0.15 else data)


def exiftool(*arguments):
    return subprocess.check_output(["exiftool", "-q", *map(str, arguments)])


@pytest.fixture(scope="session", autouse=True)
def graph_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def model():
    return load_model(device="cpu")


@pytest.fixture(scope="session")
def grey_world():
    return load_model(method="grey-world")


@pytest.fixture(scope="session")
def as_shot(grey_world):
    """Develops a file to linear sRGB with the camera's own balance."""
    return lambda path, **look: grey_world.correct_file(path, Look(strength=0, linear=True, **look)).photo / 65535


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    torch.manual_seed(0)
    path = tmp_path_factory.mktemp("model") / "tiny.safetensors"
    save_network(UNet(TINY), [], path)
    return path


@pytest.fixture
def raws(tmp_path):
    """Three shots under tungsten light."""
    for seed, name in enumerate(("a.dng", "b.DNG", "trip/c.dng")):
        dngs.write(tmp_path / "raws" / name, dngs.clutter(seed) * dngs.TUNGSTEN)
    return tmp_path / "raws"
