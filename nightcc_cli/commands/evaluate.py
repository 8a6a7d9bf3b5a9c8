import json
import sys
from pathlib import Path

import click

from nightcc_cli.commands.options import FILE, FOLDER, device_option, encoding_option, warn_unused
from nightcc_cli.commands.terminal import printable, progress_bar, say
from nightcc_cli.settings import CLASSICAL_METHODS, METHODS, Estimation


@click.command()
@click.argument("folder", type=FOLDER)
@click.option(
    "--model", type=FILE, multiple=True, help="A model to judge. May be repeated.  [default: the shipped one]"
)
@click.option("--method", type=click.Choice(METHODS), multiple=True, help="Judge only these. May be repeated.")
@device_option
@encoding_option
@click.option("--json", "as_json", is_flag=True, envvar="NIGHTCC_EVALUATE_JSON", help="Print one JSON object.")
def evaluate(
    folder: Path, model: tuple[Path, ...], method: tuple[str, ...], device: str, input_encoding: str, as_json: bool
) -> None:
    """Print angular errors on a labelled folder, for models and classical methods."""
    wanted = {str(path): Estimation(model=path, device=device) for path in model}
    if not model and (not method or "model" in method):
        wanted["nightcc"] = Estimation(device=device)
    if not wanted and device not in ("auto", "cpu"):
        warn_unused(["device"], "with classical methods alone")
    wanted |= {name: Estimation(name) for name in CLASSICAL_METHODS if not method or name in method}

    from nightcc_cli.estimate.estimator import Estimator
    from nightcc_cli.evaluation import metrics

    estimators = {name: Estimator(estimation) for name, estimation in wanted.items()}
    for estimator in estimators.values():
        estimator.load()
    with progress_bar("evaluating") as progress:
        table, failures = metrics.evaluate(folder, estimators, say, progress, input_encoding)
    if as_json:
        click.echo(json.dumps(table))
    else:
        width, first = max(len(printable(name)) for name in (*table, "degrees")), next(iter(table.values()))
        click.echo("degrees".ljust(width) + "".join(f"{name:>9}" for name in first))
        for name, row in table.items():
            click.echo(
                printable(name).ljust(width)
                + "".join(f"{v:9}" if k == "images" else f"{v:9.2f}" for k, v in row.items())
            )
    sys.exit(1 if failures else 0)
