"""Stars, keywords and the like, from a raw or its sidecar to every format."""

import json

import dngs
import pytest
from conftest import QUICK, exiftool, needs, nightcc

from nightcc_cli.settings import SOFTWARE, SUFFIXES

pytestmark = needs("exiftool")
SAID = {"Rating": 4, "Label": "Red", "Subject": ["nuit", "<a&b>"], "Title": "Pont d'Iéna", "Description": "夜 ]]>"}
WRITING = [f"-XMP:{name}={v}" for name, value in SAID.items() for v in (value if isinstance(value, list) else [value])]


@pytest.fixture
def raw(tmp_path):
    return dngs.write(tmp_path / "X.dng", dngs.clutter(0))


def corrected(raw, kind="tiff", *options):
    nightcc("correct", raw, "-o", raw.parent / "out", *QUICK, "--format", kind, "--overwrite", *options)
    return raw.parent / f"out/X{SUFFIXES[kind]}"


def said(path):
    (tags,) = json.loads(exiftool("-j", "-XMP:all", path))
    return {name: tags[name] for name in SAID if name in tags}


@pytest.mark.parametrize("kind", SUFFIXES)
@pytest.mark.parametrize("holder", ["X.dng", "X.xmp", "X.dng.xmp"])
def test_annotations_reach_every_format_unless_stripped(raw, kind, holder):
    exiftool("-overwrite_original", *WRITING, raw.with_name(holder))
    assert said(corrected(raw, kind)) == SAID
    assert said(corrected(raw, kind, "--strip-metadata")) == {}


def test_annotations_in_exif(raw):
    exiftool("-EXIF:Rating=2", "-EXIF:ImageDescription=Quai", "-XPTitle=Été", "-XPKeywords=a; b", raw)
    assert said(corrected(raw)) == {"Rating": 2, "Description": "Quai", "Title": "Été", "Subject": ["a", "b"]}


def test_a_cameras_own_words_are_no_caption(raw):
    exiftool("-EXIF:ImageDescription=OLYMPUS DIGITAL CAMERA", raw)
    assert said(corrected(raw)) == {}


def test_a_sidecar_outranks_the_raw(raw):
    exiftool(*WRITING, raw)
    exiftool("-XMP:Rating=1", raw.with_suffix(".xmp"))
    assert said(corrected(raw)) == SAID | {"Rating": 1}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_sidecar_as_an_editor_saves_it(raw, encoding):
    exiftool(*WRITING, sidecar := raw.with_suffix(".xmp"))
    sidecar.write_text(sidecar.read_text("utf-8"), encoding, newline="\r\n")
    result = nightcc("correct", raw, "-o", raw.parent / "out", *QUICK)
    if encoding == "utf-16":
        assert "X.xmp cannot be read (it holds no XMP in UTF-8)" in result.stderr
    else:
        assert said(raw.parent / "out/X.tif") == SAID


@pytest.mark.parametrize("kind", SUFFIXES)
def test_files_are_valid_and_say_how_they_were_made(raw, kind):
    exiftool(*WRITING, "-ISO=800", "-FNumber=2", "-ExposureCompensation=-1", "-GPSLatitude=4", "-GPSLatitudeRef=N", raw)
    path = corrected(raw, kind, "--warmth", 0.25)
    for each in (path, path.parent / "maps/X.illuminant.tif"):
        assert exiftool("-validate", "-warning", "-error", "-a", "-s3", each) == b"OK\n"
    software, settings = exiftool("-s3", "-Software", "-Settings", path).decode().splitlines()
    assert (software, "warmth=0.25" in settings) == (SOFTWARE, True)
