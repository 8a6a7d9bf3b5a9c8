"""The contact sheet."""

import os
import re
import subprocess

import dngs
from conftest import QUICK, needs, nightcc

NAME = "<img src=x onerror=document.title='owned'> & #1"


def test_least_certain_first_and_nothing_from_outside(raws, tmp_path):
    (raws / "<b>.dng").write_bytes(b"x")
    for _ in range(2):  # the second run skips every photo, and still shows it
        nightcc("correct", raws, "-o", tmp_path / "out", "--report", status=1)
        page = (tmp_path / "out/report.html").read_text()
        degrees = [float(value) for value in re.findall(r"<span>([\d.]+)°", page)]
        assert (len(degrees), degrees) == (3, sorted(degrees, reverse=True))
    assert set(re.findall(r'src="(.{11})', page)) == {"data:image/"}
    assert "Failed: &lt;b&gt;.dng" in page


def test_a_foreign_report_is_left_alone(raws, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    for options in (["--dry-run"], [], ["--overwrite"]):
        assert "report.2.html" in nightcc("correct", raws, "-o", tmp_path, *QUICK, "--report", *options).stderr
    assert sorted(path.name for path in tmp_path.glob("*.html")) == ["report.2.html", "report.html"]
    assert (tmp_path / "report.html").read_text() == "mine"


@needs("chromium")
def test_in_a_browser(tmp_path):
    dngs.write(tmp_path / f"in/{NAME}.dng", dngs.clutter(0))
    nightcc("correct", tmp_path / "in", "-o", tmp_path, *QUICK, "--report")
    drag = """<script>const slider = document.querySelector("input"); slider.value = 80;
        slider.dispatchEvent(new Event("input", {bubbles: true}));
        document.body.append("clip: " + getComputedStyle(document.querySelector(".before")).clipPath)</script>"""
    (tmp_path / "dragged.html").write_text((tmp_path / "report.html").read_text() + drag)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        "chromium",
        *flags.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        (tmp_path / "dragged.html").as_uri(),
    ]
    page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert "<title>nightcc report</title>" in page
    assert "&lt;img src=x onerror=document.title='owned'&gt; &amp; #1</a>" in page
    assert "clip: inset(0px 20% 0px 0px)" in page
