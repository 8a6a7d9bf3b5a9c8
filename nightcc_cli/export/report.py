"""The contact sheet: one HTML file that needs no other."""

import base64
import html
import os
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

import imagecodecs
import numpy as np

from nightcc_cli.api import Correction
from nightcc_cli.arrays import Array, channel_max, fit_within, resize, transform
from nightcc_cli.colour.spaces import SRGB_CURVE
from nightcc_cli.develop.photo import develop
from nightcc_cli.files import AlreadyExists, atomic, sweep_drafts, tail
from nightcc_cli.raw.frame import frame_from_linear

_PHOTO_SIDE, _MAP_SIDE, _HOTTEST_DEGREES = 400, 160, 10
_HEAT_SRGB = np.array([(10, 8, 40), (85, 20, 110), (185, 55, 85), (245, 140, 20), (252, 250, 170)])
_END = b"<!-- nightcc report -->\n"


def _text(text: str) -> str:
    return html.escape(os.fsencode(text).decode(errors="replace"))


def _image(srgb: Array, label: str, attributes: str = "") -> str:
    data = base64.b64encode(imagecodecs.jpeg8_encode(np.ascontiguousarray(srgb, np.uint8), 75)).decode()
    size = f'width="{srgb.shape[1]}" height="{srgb.shape[0]}"'
    return f'<img {attributes} alt="{label}" title="{label}" {size} loading="lazy" src="data:image/jpeg;base64,{data}">'


def thumbnails(correction: Correction, long_side: int = _PHOTO_SIDE) -> tuple[Array, Array, Array]:
    """As shot, corrected, and the light as it would look by daylight: 8-bit sRGB, brightened for viewing."""
    frame, preview = correction.frame, correction.preview
    shape = fit_within(preview.usable.shape, long_side)
    small = frame_from_linear(
        resize(preview.camera_rgb, shape), frame.camera, as_shot_rgb=frame.as_shot_rgb, clip=min(frame.clip, 1)
    )
    look = replace(correction.look, exposure="auto", color_space="srgb", linear=False, bits=8, max_size=None)
    before, after = (
        develop(small, preview, correction.maps, each).whole() for each in (replace(look, strength=0, warmth=0), look)
    )
    light_srgb = transform(
        resize(correction.light, shape) / frame.camera.daylight_rgb, frame.camera.balanced_to()
    ).clip(0)
    return (
        before,
        after,
        (255 * SRGB_CURVE.encode(0.85 * light_srgb / channel_max(light_srgb)[..., None])).astype(np.uint8),
    )


def write_card(path: Path, correction: Correction, name: str, photo: Path) -> None:
    before, after, light = thumbnails(correction)
    shape = fit_within(light.shape, _MAP_SIDE)
    degrees, stops = resize(correction.uncertainty, shape), np.linspace(0, _HOTTEST_DEGREES, len(_HEAT_SRGB))
    heat = np.stack([np.interp(degrees, stops, channel) for channel in _HEAT_SRGB.T], -1)
    card = (
        f'<figure><div class="pair">{_image(after, "corrected")}{_image(before, "as shot", "class=before")}</div>'
        '<input type="range" aria-label="as shot on the left, corrected on the right">'
        f'<div class="maps">{_image(resize(light, shape), "light")}{_image(heat, "uncertainty")}</div>'
        f'<figcaption><a href="./{quote(os.fsencode(photo.as_posix()))}">{_text(name)}</a>'
        f"<span>{correction.uncertainty.mean():.1f}°</span></figcaption></figure>\n"
    )
    with atomic(path, overwrite=True) as file:
        file.write(card.encode())


def check_report(path: Path, overwrite: bool) -> None:
    """An earlier report is brought up to date; any other file of that name is left alone."""
    if not overwrite and os.path.lexists(path) and tail(path, len(_END)) != _END:
        raise AlreadyExists(path)


def write_report(path: Path, cards: Sequence[Path], failures: Sequence[str]) -> None:
    head = (files("nightcc_cli.export") / "report.html").read_text(encoding="utf-8")
    colours = ", ".join("rgb({} {} {})".format(*stop) for stop in _HEAT_SRGB)
    for name, value in {"COUNT": len(cards), "HEAT": colours, "HOTTEST": _HOTTEST_DEGREES}.items():
        head = head.replace(f"@{name}@", str(value))
    with atomic(path, overwrite=True) as file:
        file.write(
            (head + "".join(f'<p class="failed">Failed: {_text(line)}</p>' for line in failures) + "<main>\n").encode()
        )
        for card in cards:
            file.write(card.read_bytes())
        file.write(b"</main>\n" + _END)
    sweep_drafts([path])
