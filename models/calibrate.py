"""Refit a model's uncertainty on photos that it has not learned: calibrate.py MODEL SETS OUT

Training all but learns the real photos by heart, so the network expects too little error on new ones. This fits one
power law to the held-back daytime photos and to generated scenes, and folds it into the head.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import minimize

from nightcc_cli.data.photos import load_photos
from nightcc_cli.network.model_file import read_model, write_model
from nightcc_cli.network.weights import build_network
from nightcc_cli.training import losses, validation
from nightcc_cli.training.train import Sources

LOG_ERROR_OFFSET = 1  # that the network adds to its head's first channel


@torch.no_grad()
def main(start: Path, sets: Path, out: Path) -> None:
    model, sources = (
        read_model(start),
        Sources([sets / "daytime"], spectra=sets / "spectra", materials=sets / "materials"),
    )
    network, size = build_network(model).eval(), model.architecture.size
    with tempfile.TemporaryDirectory() as cache:
        held = load_photos(sources.labelled_shots(0)[1], size, Path(cache), print)
    scenes = validation.generated("rendered", held, size, sources.lamps(), sources.scans(), len(held))
    predicted = [(network(batch["image"]), batch) for batch in (validation.as_shot(held, size), scenes)]

    def loss(law: np.ndarray) -> float:
        total = 0.0
        for prediction, batch in predicted:
            refitted = prediction._replace(error=prediction.error.double() ** law[0] * np.exp(law[1]))
            total += float(losses.error_loss(refitted, batch["light"], batch["weight"]))
        return total

    power, log_scale = minimize(loss, [1, 0], method="Nelder-Mead").x.round(2).tolist()
    model.weights["head.weight"][0] *= power
    bias = model.weights["head.bias"]
    bias[0] = power * (bias[0] + LOG_ERROR_OFFSET) + log_scale - LOG_ERROR_OFFSET
    record = [*model.record, {"command": "calibrate", "power": power, "log_scale": log_scale}]
    write_model(replace(model, path=out, record=record), overwrite=True)
    print(record[-1])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
