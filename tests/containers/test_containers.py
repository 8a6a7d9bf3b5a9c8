"""Seeded properties of the parsers for XMP and for files' layouts."""

import dngs
import numpy as np
import pytest
from conftest import QUICK, corrupted, nightcc

from nightcc_cli.batch.stamps import read_stamp
from nightcc_cli.containers import xmp
from nightcc_cli.containers.layout import digest_of, read_layout
from nightcc_cli.raw.annotations import embedded_annotations
from nightcc_cli.settings import SUFFIXES

LETTERS = [*"ab <>&\"';]é夜\n\r\t😀", "</rdf:li>", "&amp;", "<![CDATA["]


def test_any_text_survives_xmp():
    rng = np.random.default_rng(0)
    for _ in range(200):
        words = ["x" + "".join(rng.choice(LETTERS, 8)) + "x" for _ in range(4)]
        properties = {"xmp:Label": words[:1], "dc:title": words[1:2], "dc:subject": words[2:]}
        assert xmp.parse(xmp.serialise(properties)).items() >= properties.items()


def test_xmp_declares_no_entities():
    packet = xmp.serialise({"xmp:Label": ["x"]}).replace(b">x<", b">&big;<")
    with pytest.raises(ValueError, match="undefined entity"):
        xmp.parse(b'<!DOCTYPE x [<!ENTITY big "text">]>' + packet)


@pytest.mark.parametrize("kind", SUFFIXES)
def test_a_damaged_output_is_read_without_error(tmp_path, kind):
    raw, rng = dngs.write(tmp_path / "in/x.dng", dngs.clutter(0, 24, 36)), np.random.default_rng(0)
    nightcc("correct", raw, "-o", tmp_path, *QUICK, "--format", kind)
    sound, stamped = (tmp_path / f"x{SUFFIXES[kind]}").read_bytes(), 0
    for _ in range(400):
        (tmp_path / "damaged").write_bytes(data := corrupted(sound, rng, 2000))
        layout = read_layout(data)
        assert (len(digest_of(data, layout.pixels)), embedded_annotations(layout).get("xmp:Label")) == (32, None)
        stamped += bool(read_stamp(tmp_path / "damaged"))
    assert 0 < stamped < 400


@pytest.mark.parametrize(
    "start", [b"\0\0\0\x18ftypcrx ", b"FUJIFILM", b"II\x1a\0\0\0HEAPCCDR", b"\0MRM", b"IIU\0\x08\0\0\0", b"MM\0*"]
)
def test_any_bytes_after_a_raws_signature_have_a_layout(start):
    rng = np.random.default_rng(0)
    for _ in range(300):
        size = rng.integers(300)
        data = start + (rng.integers(256, size=size, dtype="u1") * (rng.random(size) < 0.3)).tobytes()
        assert all(0 <= begin <= end for begin, end in read_layout(data).pixels)
