"""Options that several commands share."""

import math
import os
import shlex
import subprocess
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from nightcc_cli.commands.terminal import progress_bar, say
from nightcc_cli.settings import DEVICES, INPUT_ENCODINGS

if TYPE_CHECKING:
    from nightcc_cli.training.loop import Run

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
COUNT = click.IntRange(min=1)


class _Share(click.FloatRange):
    """Click's own range lets NaN through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return self.fail(f"{value} is not a number.", param, ctx) if math.isnan(number) else number


SHARE = _Share(0, 1, min_open=True)

device_option = click.option("--device", type=click.Choice(DEVICES), default="auto", help="Where the network runs.")
encoding_option = click.option(
    "--input-encoding",
    type=click.Choice(INPUT_ENCODINGS),
    default="auto",
    help="Of images. auto follows the profile, or else takes integers for sRGB and floats for linear.",
)


def command_line(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def options_as_given(without: Collection[str]) -> list[str]:
    """The words that set this command's options as they are now, whether typed or set by a variable."""
    context, words = click.get_current_context(), list[str]()
    for option in context.command.params:
        is_set = option.name and context.get_parameter_source(option.name) != ParameterSource.DEFAULT
        if isinstance(option, click.Option) and is_set and option.name not in without:
            value = context.params[str(option.name)]
            if option.is_flag:
                words += (option.opts if value else option.secondary_opts)[-1:]
            else:
                words += [option.opts[-1], str(value)]
    return words


def is_given(name: str) -> bool:
    """On the command line. A variable sets a default for many runs, so it may go unused in some."""
    return click.get_current_context().get_parameter_source(name) == ParameterSource.COMMANDLINE


def warn_unused(names: Collection[str], when: str) -> None:
    """Tell the user of each of these options that they gave."""
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in names and option.name and is_given(option.name):
            is_negated = option.secondary_opts and not context.params[option.name]
            say(f"note: {(option.secondary_opts if is_negated else option.opts)[-1]} has no effect {when}")


def run_options[Command: Callable[..., Any]](command: Command) -> Command:
    """What `train` and `adapt` have in common."""
    options = [
        click.option("--steps", type=COUNT, help="Length of the run."),
        click.option("--batch-size", type=COUNT, help="Labelled images a step, in each process."),
        click.option("--learning-rate", type=SHARE, help="The peak rate."),
        click.option("--seed", type=click.IntRange(0, 2**32), default=0),
        click.option("--uncertainty/--no-uncertainty", default=None, help="Weight pseudo-labels by light uncertainty."),
        click.option("--masking/--no-masking", default=None, help="Adaptive channel masking."),
        click.option("--tint/--no-tint", default=None, help="Tint the student's input and its pseudo-label alike."),
        click.option("--spectra", type=FOLDER, help="Measured lamps, sensors and surfaces for the generated scenes."),
        click.option("--materials", type=FOLDER, help="Textures of real materials for the generated scenes."),
        click.option("--validate-every", type=COUNT, help="Steps between validations."),
        click.option("--cache", type=click.Path(file_okay=False, path_type=Path), help="Keep decoded previews here."),
        device_option,
        encoding_option,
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

    if options["overwrite"] and options["resume"] and not rank():
        say("note: with --resume, --overwrite replaces the model but does not restart the run")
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
    click.echo(command_line(["nightcc", "correct", "--model", click.format_filename(run.output), "RAWS", "-o", "OUT"]))
