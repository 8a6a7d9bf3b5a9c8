"""Training on labelled folders, with or without unlabelled ones."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from nightcc_cli.data.photos import load_photos
from nightcc_cli.data.scenes.lamps import Lamps
from nightcc_cli.data.scenes.materials import Scans
from nightcc_cli.data.sets.loading import find_shots
from nightcc_cli.data.sets.materials import read_materials
from nightcc_cli.data.sets.shot import Shot
from nightcc_cli.data.sets.spectra import read_measurements
from nightcc_cli.data.stream import Stream
from nightcc_cli.errors import NightccError
from nightcc_cli.network.architecture import Architecture
from nightcc_cli.network.model_file import read_model
from nightcc_cli.network.unet import UNet
from nightcc_cli.network.weights import build_network, save_network
from nightcc_cli.training import validation
from nightcc_cli.training.curves import plot_curves
from nightcc_cli.training.loop import Metrics, Run, fit, rank
from nightcc_cli.training.recipe import Recipe, suited_to


@dataclass
class Sources:
    labelled: Sequence[Path] = ()
    unlabelled: Sequence[Path] = ()
    validation: Path | None = None
    labelled_fraction: float = 1.0
    spectra: Path | None = None
    materials: Path | None = None
    encoding: str = "auto"

    def scans(self) -> Scans:
        return read_materials(self.materials) if self.materials else {}

    def lamps(self) -> Lamps:
        return Lamps(read_measurements(self.spectra) if self.spectra else None)

    def unlabelled_shots(self) -> list[Shot]:
        return [
            shot
            for folder in self.unlabelled
            for shot in find_shots(folder, False, self.encoding)
            if shot.split not in ("val", "test")
        ]

    def labelled_shots(self, seed: int) -> tuple[list[Shot], list[Shot]]:
        """Those to learn from and those to validate on. A data set's own test split is in neither."""
        learn: list[Shot] = []
        held = find_shots(self.validation, True, self.encoding) if self.validation else []
        held = [shot for shot in held if shot.split == "val"] or [shot for shot in held if shot.split != "test"]
        if self.validation and not held:
            raise NightccError(f"{self.validation} holds only a test part, which is never used for validation")
        for folder in self.labelled:
            shots = find_shots(folder, True, self.encoding)
            own_validation = [shot for shot in shots if shot.split == "val"]
            shots = [shot for shot in shots if shot.split not in ("val", "test")]
            if not self.validation:
                shots, aside = (shots, own_validation) if own_validation else validation.hold_back(shots, 20)
                held += aside
            learn += shots
        chosen = np.random.default_rng(seed).permutation(len(learn))[
            : max(1, round(len(learn) * self.labelled_fraction))
        ]
        return [learn[index] for index in sorted(chosen)], held


def finish(
    record: list[dict[str, Any]], network: UNet, stream: Stream, history: list[Metrics], command: str, run: Run
) -> Metrics:
    """Save the model with this run added to its record, which holds no file names. Returns its validation."""
    best = min(history, key=lambda row: row["score"])
    counts = {"labelled": len(stream.labelled), "unlabelled": len(stream.unlabelled)}
    entry = {"command": command, "recipe": asdict(stream.sampling), "photos": counts, "validation": best}
    save_network(network, [*record, entry], run.output, run.overwrite)
    run.checkpoint.unlink(missing_ok=True)
    return best


def train(sources: Sources, start: Path | Architecture, recipe: Recipe, run: Run) -> None:
    run.check(start if isinstance(start, Path) else None)
    torch.manual_seed(recipe.seed)
    model = read_model(start) if isinstance(start, Path) else None
    network = build_network(model) if model else UNet(run.as_begun(cast(Architecture, start)))
    recipe = run.as_begun(suited_to(recipe, network.architecture))
    size, lamps, scans = network.architecture.size, sources.lamps(), sources.scans()
    shots = (*sources.labelled_shots(recipe.seed), sources.unlabelled_shots())
    run.say("reading {} labelled, {} validation and {} unlabelled shots".format(*map(len, shots)))
    photos, held, nights = (load_photos(part, size, run.previews, run.say) for part in shots)
    if nights and not model:  # a teacher must know something before it can teach
        recipe = replace(recipe, night_from=recipe.steps // 2)
    batches = {"held back": validation.as_shot(held, size)}
    for kind in ("rendered", "skies", "relit", "night_augmented"):
        if getattr(recipe, kind) >= 0.1:
            batches[kind.replace("_", " ")] = validation.generated(
                kind, held, size, lamps, scans, min(16 + len(held), 384)
            )
    stream = Stream(recipe, size, photos, [photo.image for photo in nights], lamps, scans, rank())
    network, history = fit(network, recipe, stream, validation.judge_on(batches), held, run)
    if rank() == 0:
        best = finish(model.record if model else [], network, stream, history, "train", run)
        plot_curves(history, run.curves)
        run.say(f"kept step {best['step']:.0f}, with {best['held back']:.2f} degrees on the held-back shots")
