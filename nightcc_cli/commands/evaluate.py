import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from nightcc_cli.commands.options import FILE, FOLDER, NEW_FILE, device_option, encoding_option, warn_unused
from nightcc_cli.commands.terminal import progress_bar, say
from nightcc_cli.runtime.text import printable
from nightcc_cli.settings import METHODS

_COLUMNS = ("mean", "median", "trimean", "best25", "worst25", "worst5")


def _table(summary: dict[str, dict[str, Any]]) -> Iterator[str]:
    width = max(len(printable(name)) for name in (*summary, "degrees"))
    yield "degrees".ljust(width) + "".join(f"{name:>9}" for name in _COLUMNS) + f"{'95% of mean':>14}{'images':>9}"
    for name, row in summary.items():
        figures, interval = "".join(f"{row[column]:9.2f}" for column in _COLUMNS), "{:.2f}-{:.2f}".format(*row["ci95"])
        yield f"{printable(name):{width}}{figures}{interval:>14}{row['images']:9}"


@click.command()
@click.argument("folder", type=FOLDER)
@click.option(
    "--model", type=FILE, multiple=True, help="A model to judge. May be repeated.  [default: the shipped one]"
)
@click.option("--method", type=click.Choice(METHODS), multiple=True, help="Judge only these. May be repeated.")
@click.option("--per-image", type=NEW_FILE, help="Write a CSV with a row for each image and method.")
@click.option("--plots", type=click.Path(file_okay=False, path_type=Path), help="Draw figures into this folder.")
@click.option("--overwrite", is_flag=True, help="Replace an earlier CSV and figures.")
@device_option
@encoding_option
@click.option("--json", "as_json", is_flag=True, envvar="NIGHTCC_EVALUATE_JSON", help="Print one JSON object.")
def evaluate(
    folder: Path,
    model: tuple[Path, ...],
    method: tuple[str, ...],
    per_image: Path | None,
    plots: Path | None,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Print angular errors on a labelled folder, for models and classical methods."""
    from nightcc_cli.evaluation.evaluate import evaluate
    from nightcc_cli.evaluation.plots import existing_plots
    from nightcc_cli.runtime.files import refuse_to_replace

    if method and not (model or "model" in method) and options["device"] not in ("auto", "cpu"):
        warn_unused(["device"], "with classical methods alone")
    if not (per_image or plots):
        warn_unused(["overwrite"], "without --per-image or --plots")
    if per_image and per_image.name.lower() in ("labels.csv", "picks.csv"):
        raise click.UsageError(f"{per_image.name} is a name for labels; choose another for --per-image")
    if not overwrite:
        refuse_to_replace([*filter(None, [per_image]), *(existing_plots(plots) if plots else ())])
    with progress_bar("evaluating") as progress:
        evaluation = evaluate(folder, model, method, progress=progress, **options)
    for failure in evaluation.failures:
        say(f"failed {failure}")
    click.echo(json.dumps(evaluation.summary) if as_json else "\n".join(_table(evaluation.summary)))
    if per_image:
        evaluation.write_csv(per_image, overwrite=overwrite)
    if plots:
        evaluation.write_plots(plots, overwrite=overwrite)
    sys.exit(1 if evaluation.failures else 0)
