"""Between model files and torch networks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from nightcc_cli.network.model_file import ModelFile, write_model
from nightcc_cli.network.unet import UNet
from nightcc_cli.runtime.arrays import Array


def to_arrays(tensors: Mapping[str, Tensor]) -> dict[str, Array]:
    return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}


def to_tensors(arrays: Mapping[str, Array]) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}


def build_network(model: ModelFile) -> UNet:
    network = UNet(model.architecture)
    model.check_shapes({name: tuple(tensor.shape) for name, tensor in network.state_dict().items()})
    network.load_state_dict(to_tensors(model.weights))
    return network.eval()


def save_network(network: UNet, record: list[dict[str, Any]], path: Path, overwrite: bool = False) -> None:
    write_model(ModelFile(path, network.architecture, to_arrays(network.state_dict()), record), overwrite)
