"""Model files: safetensors that carry their architecture, format version and training record."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from nightcc_cli.errors import NightccError
from nightcc_cli.estimate.unet import Architecture, UNet
from nightcc_cli.files import atomic, sweep_drafts

FORMAT_VERSION = 2
MOST_BYTES = 2 << 30


@dataclass
class Model:
    network: UNet
    record: list[dict[str, Any]]  # one entry a training run, oldest first
    format_version: int = FORMAT_VERSION  # of the file that it was read from


def write_tensors(path: Path, kind: str, tensors: dict[str, Tensor], facts: dict[str, Any], overwrite: bool) -> None:
    header = {"nightcc": json.dumps({"kind": kind, "format_version": FORMAT_VERSION, **facts})}
    with atomic(path, overwrite) as file:
        file.write(safetensors.torch.save({name: t.cpu().contiguous() for name, t in tensors.items()}, header))
    sweep_drafts([path])


def read_tensors(path: Path, kind: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise NightccError(f"{path} is over the {MOST_BYTES >> 30} GB limit for a {kind} file")
        data = path.read_bytes()
        tensors = safetensors.torch.load(data)
        facts = json.loads(json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]["nightcc"])
        if facts["format_version"] > FORMAT_VERSION:
            raise NightccError(f"{path} has format {facts['format_version']}, from a newer nightcc; upgrade to use it")
        if facts["kind"] != kind:
            raise NightccError(f"{path} is a {facts['kind']}, not a {kind}")
        if kind == "checkpoint" and facts["format_version"] == 1:
            facts["run"] |= {"attention": 0, "recogniser": False, "mirror_size": 0}
    except OSError as error:
        raise NightccError(f"{path} cannot be read: {error.strerror}") from error
    except safetensors.SafetensorError as error:
        raise NightccError(f"{path} is damaged or is not a safetensors file ({error})") from error
    except (KeyError, TypeError, ValueError) as error:
        raise NightccError(f"{path} is not a nightcc {kind}; `nightcc train` and `nightcc adapt` make those") from error
    return tensors, facts


def save_model(model: Model, path: Path, overwrite: bool = False) -> None:
    weights = {name: tensor.half() for name, tensor in model.network.state_dict().items()}
    facts = {"architecture": asdict(model.network.architecture), "record": model.record}
    write_tensors(path, "model", weights, facts, overwrite)


def read_model(path: Path) -> Model:
    weights, facts = read_tensors(path, "model")
    try:
        architecture = Architecture(**{**facts["architecture"], "widths": tuple(facts["architecture"]["widths"])})
        # Nothing is allocated for what the file merely claims.
        if architecture.least_weights > sum(tensor.numel() for tensor in weights.values()):
            raise RuntimeError("too few weights")
        network = UNet(architecture)
        network.load_state_dict(weights)
        record = list(facts["record"])
    except (KeyError, TypeError, ValueError) as error:
        raise NightccError(f"{path} is damaged: its architecture is not valid ({error})") from error
    except RuntimeError as error:
        raise NightccError(f"{path} is damaged: its weights do not fit its architecture") from error
    if not all(weight.isfinite().all() for weight in network.state_dict().values()):
        raise NightccError(f"{path} is damaged: some weights are not numbers")
    return Model(network.eval(), record, facts["format_version"])
