"""Adapting a model to a user's own night shots, with picks or with nothing."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nightcc_cli.colour import chroma
from nightcc_cli.data.augment import tint_field
from nightcc_cli.data.photos import Photo, load_photos
from nightcc_cli.data.stream import Stream, to_tensor
from nightcc_cli.errors import NightccError
from nightcc_cli.estimate.picks import cell_of
from nightcc_cli.network.chroma import angular_error, unit
from nightcc_cli.network.model_file import read_model
from nightcc_cli.network.unet import UNet
from nightcc_cli.network.weights import build_network
from nightcc_cli.runtime.arrays import resize
from nightcc_cli.training import validation
from nightcc_cli.training.grey_peak import grey_peak_shift
from nightcc_cli.training.loop import Metrics, Run, fit, rank
from nightcc_cli.training.pick_labels import Grey, read_greys, with_greys
from nightcc_cli.training.recipe import ADAPTING, ADAPTING_WITH_LABELS, ADAPTING_WITH_PICKS, STEPS_A_SHOT, suited_to
from nightcc_cli.training.train import Sources, finish

Judge = Callable[[UNet], Metrics]
_SAME_VIEW = 0.995
_CHECKS = 32
_MAX_DRIFT_DEGREES = 2.5  # from the calibrated start: further is taken for a collapse
_MIN_PICKED = 2


def distinct(photos: Sequence[Photo]) -> list[Photo]:
    """Without repeats of a frame, which would sit on both sides of the held-back check."""
    looks = np.stack([np.sqrt(resize(photo.image, (12, 12))).ravel() for photo in photos])
    looks -= looks.mean(1, keepdims=True)
    looks /= np.linalg.norm(looks, axis=1, keepdims=True) + 1e-12
    kept = [0]
    for index in range(1, len(photos)):
        if (looks[kept] @ looks[index]).max() < _SAME_VIEW:
            kept.append(index)
    return [photos[index] for index in kept]


def _model_labelled(network: UNet, photos: Sequence[Photo]) -> list[Photo]:
    size = network.architecture.size
    lights, skies = validation.maps_for(network, to_tensor([resize(photo.image, (size, size)) for photo in photos]))
    return [
        replace(photo, light=resize(light, photo.image.shape), sky=resize(sky, photo.image.shape))
        for photo, light, sky in zip(photos, lights.permute(0, 2, 3, 1).numpy(), skies.numpy(), strict=True)
    ]


def _stability_judge(start: UNet, held: Sequence[Photo]) -> Judge:
    """With no truth: whether a tint moves an estimate by just that tint, while the estimate stays near `start`'s."""
    size, rng = start.architecture.size, np.random.default_rng(0)
    plain = to_tensor([resize(held[index % len(held)].image, (size, size)) for index in range(_CHECKS)])
    tints, at_start = to_tensor([tint_field(rng, size) for _ in plain]), validation.lights_for(start, plain)

    def judge(network: UNet) -> Metrics:
        lights = validation.lights_for(network, plain)
        tinted = float(angular_error(validation.lights_for(network, plain * tints), unit(lights * tints)).mean())
        drift = float(angular_error(lights, at_start).mean())
        return {"tinted": tinted, "drift": drift, "score": tinted + 100 * max(drift - _MAX_DRIFT_DEGREES, 0)}

    return judge


def _picks_judge(held: Sequence[Photo], greys: dict[Path, list[Grey]]) -> Judge:
    def judge(network: UNet) -> Metrics:
        errors = [
            chroma.angular_error(photo.light[cell_of(grey.pick, photo.light.shape)], grey.reference_rgb)
            for photo in _model_labelled(network, held)
            for grey in greys[photo.source]
        ]
        return validation.scored({"picks": float(np.mean(errors))})

    return judge


def _split(photos: list[Photo], greys: dict[Path, list[Grey]], picks: Path | None) -> tuple[list[Photo], list[Photo]]:
    """Those to learn from and those held back."""
    if not picks:
        return validation.hold_back(distinct(photos), 8)
    photos = distinct(sorted(photos, key=lambda photo: photo.source not in greys))
    picked = [photo for photo in photos if photo.source in greys]
    if len(picked) < _MIN_PICKED:
        raise NightccError(f"{picks} needs usable picks in {_MIN_PICKED} different shots, so that one can be held back")
    learned, held = validation.hold_back(picked, 4)
    return learned + photos[len(picked) :], held


def adapt(sources: Sources, picks: Path | None, start: Path, changes: dict[str, Any], run: Run) -> None:
    run.check(start)
    model = read_model(start)
    size, original = model.architecture.size, build_network(model)
    shots = (sources.unlabelled_shots(), *sources.labelled_shots(0))
    greys = read_greys(picks, shots[0], sources.unlabelled, run.say) if picks else {}
    run.say(f"reading {len(shots[0])} unlabelled and {len(shots[1]) + len(shots[2])} labelled shots")
    unlabelled, labelled, labelled_held = (load_photos(part, size, run.previews, run.say) for part in shots)
    nights, held = _split(unlabelled, greys, picks)
    recipe = ADAPTING_WITH_PICKS if picks else ADAPTING_WITH_LABELS if labelled else ADAPTING
    recipe = run.as_begun(suited_to(recipe, model.architecture), "steps", "tint")
    recipe = replace(replace(recipe, steps=min(recipe.steps, STEPS_A_SHOT * len(nights))), **changes)

    network = copy.deepcopy(original)
    if recipe.grey_peak:
        network.shift_lights(grey_peak_shift(_model_labelled(network, distinct(unlabelled))))
    own = _model_labelled(network, nights)
    if picks:
        own, shift = with_greys(own, greys)
        network.shift_lights(shift)
        judge = _picks_judge(held, greys)
    elif labelled:
        judge, held = validation.judge_on({"labelled": validation.as_shot(labelled_held, size)}), labelled_held
    else:
        judge = _stability_judge(network, held)

    examples = labelled + own if picks or not labelled else labelled
    stream = Stream(recipe, size, examples, [photo.image for photo in nights], sources.lamps(), sources.scans(), rank())
    network, history = fit(network, recipe, stream, judge, held, run)
    if rank():
        return
    if not (picks or labelled):
        if not finish(model.record, network, stream, history, "adapt", run)["step"]:
            run.say("the steps made the model less steady, so they are left out")
        run.say("without picks or labels, the gain is not measured")
        return
    before, after = judge(original), min(row["score"] for row in history)
    checked = f"{sum(len(greys[photo.source]) for photo in held)} held-back picks" if picks else "held-back shots"
    run.say(f"the error on {checked} went from {before['score']:.2f} to {after:.2f} degrees")
    if after >= before["score"]:
        network, history = original, [{"step": 0} | before]
        run.say(f"that is no better, so {run.output} keeps the starting model")
    finish(model.record, network, stream, history, "adapt", run)
