from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from nightcc_cli.commands.options import FILE, FOLDER, NEW_FILE, SHARE, is_given, run_options, training_run, warn_unused
from nightcc_cli.commands.terminal import say


@click.command()
@click.option("--labeled", type=FOLDER, multiple=True, required=True, help="A labelled folder. May be repeated.")
@click.option("--unlabeled", type=FOLDER, multiple=True, help="Shots to learn from without labels. May be repeated.")
@click.option("--labeled-fraction", type=SHARE, default=1.0, help="Use only this share.")
@click.option("--validation", type=FOLDER, help="Choose the best model on this folder, not on held-back shots.")
@click.option("--init", type=FILE, help="Fine-tune this model.")
@click.option("--preset", type=click.Choice(["compact", "paper"]), default="compact", help="Network and schedule.")
@click.option("-o", "--output", type=NEW_FILE, default="trained.safetensors", help="The model file to write.")
@run_options
def train(
    labeled: tuple[Path, ...],
    unlabeled: tuple[Path, ...],
    labeled_fraction: float,
    validation: Path | None,
    spectra: Path | None,
    materials: Path | None,
    init: Path | None,
    preset: str,
    input_encoding: str,
    **options: Any,
) -> None:
    """Train a model on labelled shots."""
    from nightcc_cli.training import train as training
    from nightcc_cli.training.recipe import FINE_TUNING_SLOWDOWN, PRESETS

    architecture, recipe = PRESETS[preset]
    if not unlabeled:
        warn_unused(("uncertainty", "masking", "tint"), "without --unlabeled")
    if not recipe.rendered:
        warn_unused(["materials"], f"with --preset {preset}, which generates no scenes")
    if init and is_given("preset"):
        say("note: with --init, --preset chooses only the schedule; the network is that model's")
    if init and preset == "compact":
        recipe = replace(recipe, learning_rate=recipe.learning_rate / FINE_TUNING_SLOWDOWN)
    sources = training.Sources(labeled, unlabeled, validation, labeled_fraction, spectra, materials, input_encoding)
    with training_run("training", options) as (run, changes):
        training.train(sources, init or architecture, replace(recipe, **changes), run)
