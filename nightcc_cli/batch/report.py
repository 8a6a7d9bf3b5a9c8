"""The contact sheet: one HTML file that needs no other."""

import base64
import html
import itertools
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from string import Template
from urllib.parse import quote

import imagecodecs
import numpy as np

from nightcc_cli.api import Correction
from nightcc_cli.batch.controls import names_of
from nightcc_cli.batch.job import PHOTO, Job, Outcome, RunSettings
from nightcc_cli.colour.false_colour import HEAT_SRGB, MAX_DEGREES, degrees_as_srgb, light_as_srgb
from nightcc_cli.colour.spaces import SRGB_CURVE
from nightcc_cli.containers.blob import open_blob
from nightcc_cli.raw.picks_file import Pick
from nightcc_cli.runtime.arrays import Array, fit_within, resize
from nightcc_cli.runtime.files import atomic, sweep_drafts

_PHOTO_SIDE, _MAP_SIDE = 400, 160
_SKETCH_SCALE = 3
_END = b"<!-- nightcc report -->\n"


@dataclass
class Rerun:
    """How to run again with the picks that the page saves."""

    command: str
    picks: str  # the path that it reads them from
    spare: Sequence[Pick] = ()  # those in that file that are for other raws


def _text(text: str) -> str:
    return html.escape(os.fsencode(text).decode(errors="replace"))


def _image(srgb: Array, label: str, attributes: str = "") -> str:
    data = base64.b64encode(imagecodecs.jpeg8_encode(np.ascontiguousarray(srgb, np.uint8), 75)).decode()
    size = f'width="{srgb.shape[1]}" height="{srgb.shape[0]}"'
    return f'<img {attributes} alt="{label}" title="{label}" {size} loading="lazy" src="data:image/jpeg;base64,{data}">'


def thumbnails(correction: Correction, long_side: int = _PHOTO_SIDE) -> tuple[Array, Array, Array]:
    """As shot, as delivered, and the light as it would look by daylight: 8-bit sRGB."""
    look = replace(correction.look, color_space="srgb", bits=8, max_size=long_side)
    if look.linear:  # as a viewer that reads its profile shows it
        look = replace(look, bits=16)
    as_shot = replace(correction, look=replace(look, strength=0, warmth=0))
    if max(correction.frame.shape) > _SKETCH_SCALE * long_side:
        as_shot = as_shot.sketch(_SKETCH_SCALE * long_side)
    pictures = [each.picture(keep_alpha=False).whole() for each in (as_shot, replace(correction, look=look))]
    before, after = (
        (255 * SRGB_CURVE.encode(p / 65535) + 0.5).astype(np.uint8) if look.linear else p for p in pictures
    )
    return before, after, light_as_srgb(resize(correction.light, after.shape), correction.frame.camera)


def _card_path(job: Job, settings: RunSettings) -> Path:
    return settings.scratch / f"{job.number}.html"


def write_card(job: Job, correction: Correction, settings: RunSettings) -> None:
    """A photo's pictures, which wait in the scratch folder for the start of their tag."""
    before, after, light = thumbnails(correction)
    shape = fit_within(light.shape, _MAP_SIDE)
    heat = degrees_as_srgb(resize(correction.uncertainty, shape))
    card = (
        f'style="max-width:{min(100, 100 * after.shape[1] / after.shape[0]):.1f}%">'
        f"{_image(after, 'corrected')}{_image(before, 'as shot', 'class=before')}</div>"
        '<input type="range" aria-label="as shot on the left, corrected on the right">'
        f'<div class="maps">{_image(resize(light, shape), "light")}{_image(heat, "uncertainty")}</div>'
    )
    _card_path(job, settings).write_text(card, encoding="ascii")


def _opening(job: Job, name: str) -> str:
    picks = json.dumps([[pick.x, pick.y] for pick in job.picks])
    return (
        f'<figure><div class="pair" tabindex="0" role="application" aria-label="mark a grey spot in {_text(name)}" '
        f'data-file="{_text(name)}" data-picks="{picks}" '
    )


def _caption(outcome: Outcome, settings: RunSettings) -> str:
    assert outcome.summary
    photo = outcome.outputs[PHOTO].relative_to(settings.out)
    return (
        f'<figcaption><a href="./{quote(os.fsencode(photo.as_posix()))}">{_text(photo.with_suffix("").as_posix())}</a>'
        f"<span>{outcome.summary[3]:.1f}°</span></figcaption></figure>\n"
    )


def _is_ours(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with open_blob(path) as blob:
                return blob[-len(_END) :] == _END
    return False


def report_path(out: Path) -> Path:
    """An earlier report is brought up to date; any other file of that name is left alone."""
    paths = (out / ("report.html" if number == 1 else f"report.{number}.html") for number in itertools.count(1))
    return next(path for path in paths if not os.path.lexists(path) or _is_ours(path))


def _resource(name: str) -> str:
    return (files("nightcc_cli.batch") / name).read_text(encoding="utf-8")


def write_report(outcomes: Sequence[Outcome], settings: RunSettings, rerun: Rerun) -> None:
    path, names = report_path(settings.out), names_of([each.job for each in outcomes])
    ranked = sorted((-each.summary[3], each.job.number, index) for index, each in enumerate(outcomes) if each.summary)
    failures = [f"{each.job.source.name}: {each.message}" for each in outcomes if each.status == "failed"]
    unseen = [*rerun.spare, *(pick for each in outcomes if not each.summary for pick in each.job.picks)]
    run = {"file": Path(rerun.picks).name, "spare": [[pick.file, pick.x, pick.y] for pick in unseen]}
    head = Template(_resource("report.html")).substitute(
        count=len(ranked),
        heat=", ".join("rgb({} {} {})".format(*stop) for stop in HEAT_SRGB),
        hottest=MAX_DEGREES,
        command=_text(rerun.command),
        picks=_text(rerun.picks),
        picks_name=_text(Path(rerun.picks).name),
    )
    head += "".join(f'<p class="failed">Failed: {_text(line)}</p>' for line in failures)
    script = "const RUN = " + json.dumps(run).replace("<", "\\u003c") + ";\n" + _resource("report.js")
    with atomic(path, overwrite=True) as file:
        file.write(f"{head}<main>\n".encode())
        for *_, index in ranked:
            job, caption = outcomes[index].job, _caption(outcomes[index], settings)
            file.write(_opening(job, names.shortest(index)).encode() + _card_path(job, settings).read_bytes())
            file.write(caption.encode())
        file.write(f"</main>\n<script>\n{script}</script>\n".encode() + _END)
    sweep_drafts([path])
