"""The one loop behind `train` and `adapt`: steps, validation, the metrics log and checkpoints."""

import copy
import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import distributed

from nightcc_cli.data.photos import Photo
from nightcc_cli.data.stream import Stream, fingerprint
from nightcc_cli.errors import NightccError
from nightcc_cli.network.architecture import Architecture
from nightcc_cli.network.devices import choose_device
from nightcc_cli.network.model_file import read_tensors, write_tensors
from nightcc_cli.network.unet import UNet
from nightcc_cli.network.weights import to_arrays, to_tensors
from nightcc_cli.runtime import machine
from nightcc_cli.runtime.files import AlreadyExists, atomic
from nightcc_cli.runtime.signals import Stopped, on_stop
from nightcc_cli.training.curves import plot_curves
from nightcc_cli.training.mean_teacher import MeanTeacher, section
from nightcc_cli.training.recipe import Recipe

Metrics = dict[str, float]
_OWN_FILES = ("checkpoint.safetensors", "metrics.jsonl", "curves.png", "previews", ".")
_CHECKPOINT_SECONDS = 30
_SET_BY_THE_RELEASE = ("rendered", "skies", "relit", "night_augmented", "sky", "grey_peak")


@dataclass
class Run:
    """Where a run keeps its files, and how it reports."""

    output: Path
    resume: bool = False
    overwrite: bool = False
    device: str = "auto"
    validate_every: int | None = None
    cache: Path | None = None
    say: Callable[[str], None] = lambda _message: None
    progress: Callable[[int, int], None] = lambda _done, _total: None

    @property
    def folder(self) -> Path:
        return self.output.with_name(f"{self.output.name.removesuffix('.safetensors')}.run")

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.safetensors"

    @property
    def curves(self) -> Path:
        return self.folder / "curves.png"

    @property
    def previews(self) -> Path:
        return self.cache or self.folder / "previews"

    def as_begun[Settings: (Recipe, Architecture)](self, preset: Settings, *also: str) -> Settings:
        """A run that is resumed keeps those of its settings that no option gives and an upgrade may have changed."""
        if not (self.resume and self.checkpoint.exists()):
            return preset
        begun = read_tensors(self.checkpoint, "checkpoint")[1]["run"]
        names = (name for name in (*_SET_BY_THE_RELEASE, *also) if hasattr(preset, name))
        return replace(preset, **{name: begun[name] for name in names})

    def check(self, start: Path | None) -> None:
        """Refuse, before any work, to lose a model or an unfinished run."""
        if self.output.exists():
            if self.output.suffix != ".safetensors" or (start and self.output.samefile(start)):
                raise NightccError(f"{self.output} is the starting model or not a model file; choose another --output")
            if not self.overwrite:
                raise AlreadyExists(self.output)
        if self.checkpoint.exists() and not (self.resume or self.overwrite):
            raise NightccError(
                f"{self.folder} holds an unfinished run; pass --resume to continue it or --overwrite to restart"
            )
        is_ours = self.folder.is_dir() and all(path.name.startswith(_OWN_FILES) for path in self.folder.iterdir())
        if os.path.lexists(self.folder) and not (is_ours or self.checkpoint.exists() or self.overwrite):
            raise NightccError(f"{self.folder} holds other files than a run's; choose another --output")
        choose_device(self.device)
        self.folder.mkdir(parents=True, exist_ok=True)


def rank() -> int:
    """This process's number under torchrun."""
    return int(os.environ.get("RANK", "0")) if distributed.is_torchelastic_launched() else 0


@contextmanager
def _joined(device_name: str) -> Iterator[torch.device]:
    device = torch.device(choose_device(device_name))
    if not distributed.is_torchelastic_launched():
        yield device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield device
    finally:
        distributed.destroy_process_group()


class _Progress:
    """All that a checkpoint holds."""

    def __init__(self, learner: MeanTeacher, identity: dict[str, Any]) -> None:
        self.learner, self.identity = learner, json.loads(json.dumps(identity))
        self.step, self.history, self.best = 0, list[Metrics](), copy.deepcopy(learner.teacher)

    def record(self, metrics: Metrics) -> None:
        if all(metrics["score"] < earlier["score"] for earlier in self.history):
            self.best.load_state_dict(self.learner.teacher.state_dict())
        self.history.append({"step": self.step} | metrics)

    def save(self, run: Run) -> None:
        tensors = self.learner.state() | {f"best.{name}": tensor for name, tensor in self.best.state_dict().items()}
        write_tensors(
            run.checkpoint,
            "checkpoint",
            to_arrays(tensors),
            {"run": self.identity, "step": self.step, "history": self.history},
            True,
        )
        with atomic(run.folder / "metrics.jsonl", overwrite=True) as log:
            log.write("".join(json.dumps(row) + "\n" for row in self.history).encode())

    def restore(self, path: Path) -> None:
        arrays, facts = read_tensors(path, "checkpoint")
        tensors = to_tensors(arrays)
        if changed := [name for name, value in self.identity.items() if facts["run"].get(name, value) != value]:
            raise NightccError(
                f"{path} was made with other {', '.join(changed)}; repeat the first command, or use --overwrite"
            )
        self.learner.restore(tensors)
        self.best.load_state_dict(section(tensors, "best"))
        self.step, self.history = facts["step"], facts["history"]


def fit(
    network: UNet, recipe: Recipe, stream: Stream, judge: Callable[[UNet], Metrics], held: Sequence[Photo], run: Run
) -> tuple[UNet, list[Metrics]]:
    """The teacher with the lowest `score` from `judge`, which may be `network` unchanged, and every validation.

    `held` are the photos that it judges on.
    """
    leader = rank() == 0
    every = run.validate_every or max(min(recipe.steps // 10, 1000), min(recipe.steps, 50))
    interrupted: list[int] = []  # a step that stops halfway cannot be saved, so a signal only asks
    with _joined(run.device) as device, on_stop(interrupted.append):
        learner = MeanTeacher(network, recipe, device)
        data = stream.fingerprints() | {"validation data": fingerprint(a for p in held for a in (p.image, p.light))}
        progress = _Progress(learner, asdict(recipe) | asdict(network.architecture) | data)
        if run.resume and run.checkpoint.exists():
            progress.restore(run.checkpoint)
            run.say(f"resuming from step {progress.step}")
        elif leader:
            progress.record(judge(learner.teacher))
        cuda = device.type == "cuda"
        workers = min(machine.cores() // int(os.environ.get("LOCAL_WORLD_SIZE", "1")) - 1, 16) if cuda else 0
        stream.lanes = max(workers, 1)
        # Forked workers share the photos, where each would otherwise be sent a copy of them all.
        start = "fork" if workers and sys.platform == "linux" else None
        steps = range(progress.step, recipe.steps)
        batches = torch.utils.data.DataLoader(
            stream, None, sampler=steps, num_workers=workers, pin_memory=cuda, multiprocessing_context=start
        )
        saved = plotted = time.monotonic()
        for batch in batches:
            loss = learner.step(progress.step, batch)
            progress.step += 1
            validate = progress.step % every == 0 or progress.step == recipe.steps
            if leader and validate:
                metrics = {"loss": float(loss)} | judge(learner.teacher)
                if not all(map(math.isfinite, metrics.values())):
                    run.say(f"training diverged by step {progress.step}, so it ends with the best model before that")
                    run.say("a lower --learning-rate may do better")
                    break
                progress.record(metrics)
                run.say(f"step {progress.step}: " + ", ".join(f"{name} {value:.2f}" for name, value in metrics.items()))
                if time.monotonic() - plotted > _CHECKPOINT_SECONDS:
                    plot_curves(progress.history, run.curves)
                    plotted = time.monotonic()
            if leader and (validate or interrupted or time.monotonic() - saved > _CHECKPOINT_SECONDS):
                progress.save(run)
                saved = time.monotonic()
            if interrupted:
                run.say(f"stopped at step {progress.step}; add --resume to continue")
                raise Stopped(interrupted[0])
            run.progress(progress.step, recipe.steps)
    return progress.best.cpu(), progress.history
