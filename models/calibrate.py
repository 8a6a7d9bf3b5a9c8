"""Refit a model's uncertainty on photos that it has not learned: calibrate.py MODEL SETS OUT

Training all but learns the real photos by heart, so the network expects too little error on new ones. This fits the
head's error channel afresh, to the held-back daytime photos and to each kind of generated scene.
"""

import sys
import tempfile
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from nightcc_cli.data.photos import load_photos
from nightcc_cli.network.chroma import angular_error
from nightcc_cli.network.model_file import read_model
from nightcc_cli.network.replay import Batch
from nightcc_cli.network.unet import UNet
from nightcc_cli.network.weights import build_network, save_network
from nightcc_cli.training import losses, validation
from nightcc_cli.training.train import Sources

LOG_ERROR_OFFSET = 1  # that the network adds to its head's first channel
CELLS, ITERATIONS = 16, 40


@torch.no_grad()
def measure(network: UNet, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """On a coarse grid: what the head reads (channels last), the real error, and the share that is labelled."""
    read: list[Tensor] = []
    with network.head.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0])):
        error = angular_error(validation.lights_for(network, batch["image"]), batch["light"])
    features, error, weight = (
        functional.adaptive_avg_pool2d(x, CELLS) for x in (torch.cat(read), error * batch["weight"], batch["weight"])
    )
    return features.movedim(1, 3), error / weight.clamp(min=1e-6), weight


def refit(network: UNet, batches: list[Batch]) -> None:
    measured = [measure(network, batch) for batch in batches]
    stored = network.head.weight.data[0, :, 0, 0], network.head.bias.data[0]
    slopes, bias = (tensor.clone().requires_grad_() for tensor in stored)
    optimiser = torch.optim.LBFGS([slopes, bias], max_iter=ITERATIONS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        total = sum(
            losses.exponential_nll((features @ slopes + bias + LOG_ERROR_OFFSET).exp(), error, weight)
            for features, error, weight in measured
        )
        total.backward()
        return total

    optimiser.step(loss)
    for tensor, fitted in zip(stored, (slopes, bias), strict=True):
        tensor.copy_(fitted.detach())


def main(start: Path, sets: Path, out: Path) -> None:
    model = read_model(start)
    sources = Sources([sets / "daytime"], spectra=sets / "spectra", materials=sets / "materials")
    network, size = build_network(model).eval(), model.architecture.size
    with tempfile.TemporaryDirectory() as cache:
        held = load_photos(sources.labelled_shots(0)[1], size, Path(cache), print)
    lamps, scans = sources.lamps(), sources.scans()
    scenes = [
        validation.generated(kind, held, size, lamps, scans, len(held)) for kind in ("rendered", "relit", "skies")
    ]
    refit(network, [validation.as_shot(held, size), *scenes])
    save_network(network, [*model.record, {"command": "calibrate"}], out, overwrite=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
