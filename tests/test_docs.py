"""The manual's commands run as written, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess

import dngs
import pytest
from conftest import ROOT, nightcc

PAGES = [ROOT / "README.md", ROOT / "models/README.md", *sorted(ROOT.glob("docs/*.md"))]
FOLDERS = ("raws", "card", "frames", "panorama", "my_nights", "day", "grey_cards", "galaxy_512", "labelled")
NOT_RUNNABLE = ("INPUT...", "--scheduler")  # a synopsis, and what tests/batch/test_cluster.py sets up


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.fixture
def desk(tmp_path, monkeypatch, tiny_model):
    """All that the manual's examples name."""
    for folder in FOLDERS:
        for seed in range(2):
            scene = dngs.clutter(seed, 48, 72)
            scene[16:32, 24:48] = 0.2
            dngs.write(tmp_path / folder / f"{seed}.dng", scene * dngs.TUNGSTEN)
        (tmp_path / folder / "labels.csv").write_text("file,r,g,b\n0.dng,0.72,1,0.36\n1.dng,0.72,1,0.36\n")
    (tmp_path / "picks.csv").write_text("file,x,y\n0.dng,0.5,0.5\n1.dng,0.5,0.5\n")
    shutil.copy(tmp_path / "raws/0.dng", tmp_path / "shot.ARW")
    monkeypatch.chdir(tmp_path)
    for command in ("TRAIN", "ADAPT"):
        monkeypatch.setenv(f"NIGHTCC_{command}_STEPS", "1")
        monkeypatch.setenv(f"NIGHTCC_{command}_BATCH_SIZE", "2")
    monkeypatch.setenv("NIGHTCC_ADAPT_MODEL", str(tiny_model))
    return tmp_path


@pytest.mark.parametrize("name", ["README", "docs/commands", "docs/picks", "docs/recipes", "docs/training"])
def test_commands(desk, tiny_model, name):
    if name == "docs/commands":
        shutil.copy(tiny_model, "adapted.safetensors")
    lines = [line for block in blocks(ROOT / f"{name}.md", "sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True) for line in lines if not any(word in line for word in NOT_RUNNABLE)]
    assert any(words[0] == "nightcc" for words in commands)
    for program, *words in commands:
        if program == "nightcc":
            nightcc(*words)
        elif program == "ffmpeg" and shutil.which(program):
            subprocess.run([program, *words], check=True, capture_output=True)


def test_python(desk):
    exec("".join(blocks(ROOT / "docs/python.md", "python")), {})
    assert all((desk / name).exists() for name in ("shot.jpg", "scores.csv", "plots/worst.png"))


def test_links():
    for page in PAGES:
        for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if heading else []
            assert not heading or heading in [title.lower().replace(" ", "-") for title in titles], (page, heading)
