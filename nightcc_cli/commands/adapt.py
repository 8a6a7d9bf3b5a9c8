from pathlib import Path
from typing import Any

import click

from nightcc_cli.commands.options import FILE, FOLDER, NEW_FILE, run_options, training_run
from nightcc_cli.settings import shipped_model


@click.command()
@click.option("--unlabeled", type=FOLDER, multiple=True, help="Your night shots. May be repeated.")
@click.option("--picks", type=FILE, help="Learn from these grey spots. The shots are by default those beside it.")
@click.option("--labeled", type=FOLDER, multiple=True, help="Labelled shots to learn from as well. May be repeated.")
@click.option("--model", "--init", type=FILE, help="Start from this model, in place of the shipped one.")
@click.option("-o", "--output", type=NEW_FILE, default="adapted.safetensors", help="The model file to write.")
@click.option("--grey-peak/--no-grey-peak", default=None, help="Take out the bias that the shots' greys show.")
@run_options
def adapt(
    unlabeled: tuple[Path, ...],
    labeled: tuple[Path, ...],
    picks: Path | None,
    model: Path | None,
    spectra: Path | None,
    materials: Path | None,
    input_encoding: str,
    **options: Any,
) -> None:
    """Fit the model to your own night shots, with picks or with no labels."""
    if not unlabeled:
        if not picks:
            raise click.UsageError("Missing option '--unlabeled', or '--picks'.")
        unlabeled = (picks.parent,)
    from nightcc_cli.training import adapt as adapting
    from nightcc_cli.training.train import Sources

    with training_run("adapting", options) as (run, changes):
        adapting.adapt(
            Sources(labeled, unlabeled, spectra=spectra, materials=materials, encoding=input_encoding),
            picks,
            model or shipped_model(),
            changes,
            run,
        )
