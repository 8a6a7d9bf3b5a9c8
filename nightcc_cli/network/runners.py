"""Opening a model in the runtime that suits its device."""

from typing import Protocol

from nightcc_cli.network.devices import choose_device
from nightcc_cli.network.model_file import ModelFile
from nightcc_cli.runtime.arrays import Array

# Below this many weights times pixels, a GPU was slower than the CPU at any number of photos: its start takes seconds.
_MIN_GPU_WORK = 2e11


class Runner(Protocol):
    device: str

    def __call__(self, views: list[Array]) -> Array: ...


def open_runner(model: ModelFile, paper_uncertainty: bool, device: str) -> Runner:
    is_light = model.architecture.min_weights * model.architecture.size**2 < _MIN_GPU_WORK
    device = choose_device("cpu" if device == "auto" and is_light else device)
    if device == "cpu":
        from nightcc_cli.network.onnx_runner import OnnxRunner

        return OnnxRunner(model, paper_uncertainty)
    from nightcc_cli.network.torch_runner import TorchRunner

    return TorchRunner(model, paper_uncertainty, device)
