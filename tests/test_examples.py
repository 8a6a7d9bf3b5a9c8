"""The scripts in examples/ run as written."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, contents, needs

RAWS = ROOT / "examples/raws"
pytestmark = pytest.mark.skipif(os.name != "posix", reason="shell scripts")


def run(script, *arguments, **variables):
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [sys.executable if script.endswith(".py") else "sh", ROOT / "examples" / script, *arguments]
    return subprocess.check_output(command, env=os.environ | variables, text=True)


def test_import_card(tmp_path):
    first, second = (shutil.copytree(RAWS, tmp_path / name) for name in ("first", "second card"))
    shutil.copy(second / "room.dng", second / "street.dng")
    for card in (first, second, first, second):
        run("import_card.sh", card, tmp_path / "library")
    raws = contents(first) | {f"card-2/{name}": data for name, data in contents(second).items()}
    assert contents(tmp_path / "library/raws") == raws
    assert set(contents(tmp_path / "library/previews")) == {"report.html", *(name[:-3] + "jpg" for name in raws)}


def test_adapt_then_correct(tmp_path):
    run("adapt_then_correct.sh", RAWS, tmp_path, NIGHTCC_ADAPT_STEPS="2")
    assert {"shoot.safetensors", "street.tif"} <= set(contents(tmp_path))


@needs("ffmpeg")
def test_timelapse(tmp_path):
    run("timelapse.sh", RAWS, tmp_path)
    assert (tmp_path / "timelapse.mp4").read_bytes()[4:8] == b"ftyp"


def test_api_on_freshly_made_raws(tmp_path):
    run("make_raws.py", tmp_path)
    assert set(contents(tmp_path)) == set(contents(RAWS))
    assert "photo (320, 480, 3)" in run("api.py", tmp_path / "street.dng")
