"""Model files: safetensors that carry their architecture, format version and training record. Needs no torch."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from nightcc_cli.errors import NightccError
from nightcc_cli.network.architecture import Architecture
from nightcc_cli.network.migrations import migrate
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.files import atomic, sweep_drafts

FORMAT_VERSION = 3
MAX_BYTES = 2 << 30


@dataclass
class ModelFile:
    path: Path
    architecture: Architecture
    weights: dict[str, Array]
    record: list[dict[str, Any]]  # one entry a training run, oldest first
    format_version: int = FORMAT_VERSION  # of the file that it was read from

    def check_shapes(self, needed: dict[str, tuple[int, ...]]) -> None:
        if {name: weight.shape for name, weight in self.weights.items()} != needed:
            raise _misfit(self.path)


def _misfit(path: Path) -> NightccError:
    return NightccError(f"{path} is damaged: its weights do not fit its architecture")


def write_tensors(path: Path, kind: str, tensors: dict[str, Array], facts: dict[str, Any], overwrite: bool) -> None:
    header = {"nightcc": json.dumps({"kind": kind, "format_version": FORMAT_VERSION, **facts})}
    with atomic(path, overwrite) as file:
        file.write(safetensors.numpy.save({name: np.asarray(t, order="C") for name, t in tensors.items()}, header))
    sweep_drafts([path])


def read_tensors(path: Path, kind: str) -> tuple[dict[str, Array], dict[str, Any]]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise NightccError(f"{path} is over the {MAX_BYTES >> 30} GB limit for a {kind} file")
        data = path.read_bytes()
        tensors = safetensors.numpy.load(data)
        facts = json.loads(json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]["nightcc"])
        if facts["format_version"] > FORMAT_VERSION:
            raise NightccError(f"{path} has format {facts['format_version']}, from a newer nightcc; upgrade to use it")
        if facts["kind"] != kind:
            raise NightccError(f"{path} is a {facts['kind']}, not a {kind}")
        return migrate(tensors, facts), facts
    except OSError as error:
        raise NightccError(f"{path} cannot be read: {error.strerror}") from error
    except safetensors.SafetensorError as error:
        raise NightccError(f"{path} is damaged or is not a safetensors file ({error})") from error
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise NightccError(f"{path} is not a nightcc {kind}; `nightcc train` and `nightcc adapt` make those") from error


def write_model(model: ModelFile, overwrite: bool = False) -> None:
    weights = {name: weight.astype(np.float16) for name, weight in model.weights.items()}
    facts = {"architecture": asdict(model.architecture), "record": model.record}
    write_tensors(model.path, "model", weights, facts, overwrite)


def read_model(path: Path) -> ModelFile:
    stored, facts = read_tensors(path, "model")
    try:
        architecture = Architecture(**{**facts["architecture"], "widths": tuple(facts["architecture"]["widths"])})
        record = list(facts["record"])
    except (KeyError, TypeError, ValueError) as error:
        raise NightccError(f"{path} is damaged: its architecture is not valid ({error})") from error
    # Nothing is allocated for what the file merely claims.
    if architecture.min_weights > sum(weight.size for weight in stored.values()):
        raise _misfit(path)
    weights = {name: weight.astype(np.float32) for name, weight in stored.items()}
    if not all(np.isfinite(weight).all() for weight in weights.values()):
        raise NightccError(f"{path} is damaged: some weights are not numbers")
    return ModelFile(path, architecture, weights, record, facts["format_version"])
