"""The contact sheet."""

import base64
import re
import shlex
import shutil

import dngs
import imagecodecs
import numpy as np
import pytest
import tifffile
from conftest import QUICK, needs, nightcc

NAME = "=<img src=x onerror=document.title='owned'> & \"$count\", #1"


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


def test_the_pictures_are_those_delivered(tmp_path):
    dngs.write(tmp_path / "in/x.dng", dngs.clutter(0) * dngs.TUNGSTEN / 8)
    nightcc("correct", tmp_path / "in", "-o", tmp_path, *QUICK, "--report", "--bits", 8, "--exposure", 1)
    data = re.search(r'"corrected".*?base64,(.*?)"', (tmp_path / "report.html").read_text())[1]
    shown, delivered = imagecodecs.jpeg8_decode(base64.b64decode(data)), tifffile.imread(tmp_path / "x.tif")
    assert shown.mean((0, 1)) == pytest.approx(delivered.mean((0, 1)), abs=1)


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(viewport={"width": 360, "height": 800}, offline=True)
        browser.close()


@needs("chromium")
def test_click_save_run_and_the_spot_is_grey(tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    scene = dngs.clutter(0) * dngs.TUNGSTEN * [1.25, 1, 0.85]  # warm paint, which grey-world takes for light
    scene[60:90, 100:136] = 0.2 * dngs.TUNGSTEN
    dngs.write(tmp_path / f"my raws/{NAME}.dng", scene, tags=[(274, "H", 1, 6)])
    dngs.write(tmp_path / "my raws/plain.dng", scene)
    nightcc("correct", "my raws", "-o", "out", *QUICK, "--linear", "--report")
    photo = tmp_path / f"out/{NAME}.tif"
    assert dngs.degrees(tifffile.imread(photo)[118, 21].astype(float), np.ones(3)) > 10

    page.goto((tmp_path / "out/report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    portrait, plain = (page.locator("figure", has_text=name).locator(".pair") for name in ("onerror", "plain"))
    box = portrait.bounding_box()
    assert box["height"] == pytest.approx(1.5 * box["width"], abs=2)
    for x, y in ((0.8, 0.2), (21 / 96, 118 / 144), (0.81, 0.21)):
        portrait.click(position={"x": x * box["width"], "y": y * box["height"]})
    for key in ("ArrowRight", "Enter"):
        plain.press(key)
    page.reload()
    assert page.locator(".mark").count() == 2
    for key in ("ArrowRight", "Enter"):
        plain.press(key)
    with page.expect_download() as download:
        page.get_by_role("button").press("Enter")
    download.value.save_as(download.value.suggested_filename)
    assert (tmp_path / "picks.csv").read_text("utf-8-sig").splitlines()[1].startswith('"./=')

    result = nightcc(*shlex.split(page.locator("pre").inner_text())[1:])
    assert "1 done, 1 skipped" in result.stderr
    assert dngs.degrees(tifffile.imread(photo)[118, 21].astype(float), np.ones(3)) < 1.5
    page.reload()
    assert (page.locator(".mark").count(), page.locator(".applied").count()) == (1, 1)
    assert (page.title(), page.get_by_role("link", name="onerror").inner_text()) == ("nightcc report", NAME)
    page.locator("figure", has_text="plain").get_by_role("slider").fill("80")
    assert plain.locator(".before").evaluate("e => getComputedStyle(e).clipPath") == "inset(0px 20% 0px 0px)"
