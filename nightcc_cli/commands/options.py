"""Options that several commands share."""

import os
import shlex
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from nightcc_cli.commands.terminal import progress_bar, say
from nightcc_cli.settings import DEVICES

if TYPE_CHECKING:
    from nightcc_cli.training.loop import Run

Command = TypeVar("Command", bound=Callable[..., Any])
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
COUNT = click.IntRange(min=1)

device_option = click.option("--device", type=click.Choice(DEVICES), default="auto", help="Where the network runs.")


def run_options(command: Command) -> Command:
    """What `train` and `adapt` have in common."""
    options = [
        click.option("--steps", type=COUNT, help="Length of the run."),
        click.option("--batch-size", type=COUNT, help="Labelled images a step, in each process."),
        click.option("--learning-rate", type=click.FloatRange(0, 1, min_open=True), help="The peak rate."),
        click.option("--seed", type=click.IntRange(0, 2**32), default=0),
        click.option("--uncertainty/--no-uncertainty", default=None, help="Weight pseudo-labels by light uncertainty."),
        click.option("--masking/--no-masking", default=None, help="Adaptive channel masking."),
        click.option("--tint/--no-tint", default=None, help="Tint the student's input and its pseudo-label alike."),
        click.option("--spectra", type=FOLDER, help="Measured lamps, sensors and surfaces for the generated scenes."),
        click.option("--validate-every", type=COUNT, help="Steps between validations."),
        click.option("--cache", type=click.Path(file_okay=False, path_type=Path), help="Keep decoded previews here."),
        device_option,
        click.option("--resume", is_flag=True, help="Continue an interrupted run."),
        click.option("--overwrite", is_flag=True, help="Replace an existing model or unfinished run."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@contextmanager
def training_run(label: str, options: dict[str, Any]) -> Iterator[tuple["Run", dict[str, Any]]]:
    """The run, and the recipe settings that the user gave. Ends by printing the command that uses the model."""
    from nightcc_cli.training.loop import Run, rank

    run = Run(
        **{name: options.pop(name) for name in ("output", "resume", "overwrite", "device", "validate_every", "cache")}
    )
    changes = {name: value for name, value in options.items() if value is not None}
    if rank():
        yield run, changes
        return
    with progress_bar(label) as run.progress:
        run.say = say
        yield run, changes
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    click.echo(join(["nightcc", "correct", "--model", click.format_filename(run.output), "RAWS", "-o", "OUT"]))
