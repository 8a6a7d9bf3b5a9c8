"""Opening a model in the runtime that suits its device."""

from typing import Protocol

from nightcc_cli.network.architecture import Architecture
from nightcc_cli.network.devices import choose_device
from nightcc_cli.network.model_file import ModelFile
from nightcc_cli.runtime import machine
from nightcc_cli.runtime.arrays import Array

_MULTIPLIES_A_SECOND = 4e10  # on one core
_GPU_START_SECONDS = 10  # importing torch, starting CUDA and planning
# Under this, the network is a small part of a photo's time, and a GPU saves less than feeding it costs.
_MIN_SECONDS_A_PHOTO = 0.1


class Runner(Protocol):
    def __call__(self, views: list[Array]) -> Array: ...


def device_for(architecture: Architecture, name: str, photos: int) -> str:
    """`auto` takes a GPU only where this many photos would finish sooner on it."""
    seconds = architecture.min_multiplies / _MULTIPLIES_A_SECOND
    if name == "auto" and (
        seconds < _MIN_SECONDS_A_PHOTO or seconds * max(photos / machine.cores(), 1) < _GPU_START_SECONDS
    ):
        return "cpu"
    return choose_device(name)


def open_runner(model: ModelFile, paper_uncertainty: bool, device: str) -> Runner:
    if device == "cpu":
        from nightcc_cli.network.onnx_runner import OnnxRunner

        return OnnxRunner(model, paper_uncertainty)
    from nightcc_cli.network.torch_runner import TorchRunner

    return TorchRunner(model, paper_uncertainty, device)
