"""Adapting a model to unlabelled night shots."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nightcc_cli.data.augment import tint_field
from nightcc_cli.data.photos import Photo, load_photos
from nightcc_cli.data.stream import Stream, to_tensor
from nightcc_cli.network.chroma import angular_error, unit
from nightcc_cli.network.model_file import read_model
from nightcc_cli.network.unet import UNet
from nightcc_cli.network.weights import build_network
from nightcc_cli.runtime.arrays import Array, resize
from nightcc_cli.training import validation
from nightcc_cli.training.loop import Metrics, Run, fit, rank
from nightcc_cli.training.recipe import ADAPTING, ADAPTING_WITH_LABELS, STEPS_A_SHOT, suited_to
from nightcc_cli.training.train import Sources, finish

_SAME_VIEW = 0.995
_CHECKS = 128


def distinct(images: Sequence[Array]) -> list[Array]:
    """Without repeats of a frame, which would sit on both sides of the held-back check."""
    looks = np.stack([np.sqrt(resize(image, (12, 12))).ravel() for image in images])
    looks -= looks.mean(1, keepdims=True)
    looks /= np.linalg.norm(looks, axis=1, keepdims=True) + 1e-12
    kept = [0]
    for index in range(1, len(images)):
        if (looks[kept] @ looks[index]).max() < _SAME_VIEW:
            kept.append(index)
    return [images[index] for index in kept]


def _model_labelled(network: UNet, images: Sequence[Array]) -> list[Photo]:
    size = network.architecture.size
    lights = validation.lights_for(network, to_tensor([resize(image, (size, size)) for image in images]))
    return [
        Photo(image, resize(light, image.shape))
        for image, light in zip(images, lights.permute(0, 2, 3, 1).numpy(), strict=True)
    ]


def adapt(sources: Sources, start: Path, changes: dict[str, Any], run: Run) -> None:
    run.check(start)
    model = read_model(start)
    network = build_network(model)
    size, lamps, scans = model.architecture.size, sources.lamps(), sources.scans()
    shots = (sources.unlabelled_shots(), *sources.labelled_shots(0))
    run.say(f"reading {len(shots[0])} unlabelled and {len(shots[1]) + len(shots[2])} labelled shots")
    unlabelled, labelled, labelled_held = (load_photos(part, size, run.previews, run.say) for part in shots)
    nights, held = validation.hold_back(distinct([photo.image for photo in unlabelled]), 8)
    recipe = run.as_begun(suited_to(ADAPTING_WITH_LABELS if labelled else ADAPTING, model.architecture))
    recipe = replace(replace(recipe, steps=min(recipe.steps, STEPS_A_SHOT * len(nights))), **changes)

    # With no truth, three things can be checked: scenes whose light is known, the held-back shots corrected and relit
    # with known lights, and whether tinting a held-back shot moves its estimate by just that tint.
    own_held = _model_labelled(network, held[:_CHECKS])
    batches = {
        "rendered": validation.generated("rendered", labelled_held or own_held, size, lamps, scans, _CHECKS),
        "relit": validation.generated("relit", own_held, size, lamps, scans, _CHECKS),
    }
    if labelled_held:
        batches["labelled"] = validation.as_shot(labelled_held, size)
    rng = np.random.default_rng(0)
    plain = to_tensor([resize(held[index % len(held)], (size, size)) for index in range(_CHECKS)])
    tints = to_tensor([tint_field(rng, size) for _ in plain])

    def judge(network: UNet) -> Metrics:
        expected = unit(validation.lights_for(network, plain) * tints)
        tinted = float(angular_error(validation.lights_for(network, plain * tints), expected).mean())
        return validation.scored(validation.errors(network, batches) | {"tinted": tinted})

    stream = Stream(recipe, size, labelled or _model_labelled(network, nights), nights, lamps, scans, rank())
    network, history = fit(network, recipe, stream, judge, run)
    if rank() == 0:
        best = finish(model.record, network, stream, history, "adapt", run)
        if best["step"]:
            run.say(f"the held-back check went from {history[0]['score']:.2f} to {best['score']:.2f} degrees")
        else:
            run.say(f"adapting made the held-back check worse, so {run.output} keeps the starting model")
