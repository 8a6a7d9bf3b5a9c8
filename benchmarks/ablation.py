"""The paper's Table 3 at compact size: ablation.py SETS WORK

SETS holds `daytime`, `streets-unlabeled` and `streets`. Every row continues one daytime model for the same number of
steps and is scored at its last step. As in the paper, no generated scene is used.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from nightcc_cli.data.photos import load_photos
from nightcc_cli.data.sets.loading import find_shots
from nightcc_cli.data.stream import Stream
from nightcc_cli.estimate.estimator import Estimator
from nightcc_cli.evaluation.metrics import evaluate
from nightcc_cli.network.architecture import Architecture
from nightcc_cli.network.devices import choose_device
from nightcc_cli.network.unet import UNet
from nightcc_cli.network.weights import save_network
from nightcc_cli.settings import Estimation
from nightcc_cli.training.mean_teacher import MeanTeacher
from nightcc_cli.training.recipe import Recipe

DAY = Recipe(steps=1500, batch_size=16, rendered=0, skies=0, relit=0, night_augmented=0.5)
NIGHT = replace(DAY, steps=400, optimiser="adam", learning_rate=2e-4, momentum=0.99)
ROWS = {
    "day only": replace(NIGHT, night_from=NIGHT.steps),
    "+ night": replace(NIGHT, uncertainty=False, masking=False, tint=False),
    "+ uncertainty": replace(NIGHT, uncertainty=True, masking=False, tint=False),
    "+ masking": replace(NIGHT, uncertainty=True, masking=True, tint=False),
    "+ tint (not in the paper)": replace(NIGHT, uncertainty=True, masking=True, tint=True),
}


def last_teacher(network: UNet, stream: Stream) -> UNet:
    learner = MeanTeacher(network, stream.sampling, torch.device(choose_device("auto")))
    for step in range(stream.sampling.steps):
        learner.step(step, stream[step])
    return learner.teacher


def main(sets: Path, work: Path) -> None:
    size = Architecture().size
    days = load_photos(find_shots(sets / "daytime", True), size, work / "previews", print)
    nights = [
        p.image for p in load_photos(find_shots(sets / "streets-unlabeled", False), size, work / "previews", print)
    ]
    errors: dict[str, list[float]] = {name: [] for name in ROWS}
    for seed in range(3):
        torch.manual_seed(seed)
        start = last_teacher(UNet(Architecture()), Stream(replace(DAY, seed=seed), size, days))
        for number, (name, recipe) in enumerate(ROWS.items()):
            path = work / f"ablation-{seed}-{number}.safetensors"
            teacher = last_teacher(start, Stream(replace(recipe, seed=seed + 3), size, days, nights))
            save_network(teacher, [], path, overwrite=True)
            table, _ = evaluate(sets / "streets", {name: Estimator(Estimation(model=path))}, print, lambda *_: None)
            errors[name].append(table[name]["mean"])
            print(f"seed {seed}, {name}: {errors[name][-1]:.2f}", file=sys.stderr, flush=True)
    print("| Row | Mean | Each seed |\n|---|---|---|")
    for name, means in errors.items():
        print(f"| {name} | {np.mean(means):.2f} | {', '.join(f'{mean:.2f}' for mean in means)} |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
