from pathlib import Path
from typing import Any

import click

from nightcc_cli.commands.options import FILE, FOLDER, NEW_FILE, run_options, training_run
from nightcc_cli.settings import shipped_model


@click.command()
@click.option("--unlabeled", type=FOLDER, multiple=True, required=True, help="Your night shots. May be repeated.")
@click.option("--labeled", type=FOLDER, multiple=True, help="Labelled shots to learn from as well. May be repeated.")
@click.option("--model", "--init", type=FILE, help="Start from this model, in place of the shipped one.")
@click.option("-o", "--output", type=NEW_FILE, default="adapted.safetensors", help="The model file to write.")
@run_options
def adapt(
    unlabeled: tuple[Path, ...],
    labeled: tuple[Path, ...],
    model: Path | None,
    spectra: Path | None,
    materials: Path | None,
    **options: Any,
) -> None:
    """Fit the model to your own night shots, with no labels."""
    from nightcc_cli.training import adapt as adapting
    from nightcc_cli.training.train import Sources

    with training_run("adapting", options) as (run, changes):
        adapting.adapt(
            Sources(labeled, unlabeled, spectra=spectra, materials=materials), model or shipped_model(), changes, run
        )
