"""The `nightcc` command."""

import atexit
import gc
import logging
import os
from contextlib import suppress
from typing import Any

import click

from nightcc_cli.commands.adapt import adapt
from nightcc_cli.commands.correct import correct
from nightcc_cli.commands.evaluate import evaluate
from nightcc_cli.commands.info import info
from nightcc_cli.commands.terminal import say
from nightcc_cli.commands.train import train
from nightcc_cli.errors import NightccError
from nightcc_cli.runtime.signals import Stopped, stops_raised
from nightcc_cli.runtime.text import printable
from nightcc_cli.settings import VERSION


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with stops_raised():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (NightccError, OSError) as error:
            raise click.ClickException(printable(error)) from error
        except Stopped as stopped:
            with suppress(OSError):  # the terminal may be what has gone
                say("interrupted")
            ctx.exit(stopped.exit_status)


_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000  # importing makes many objects, none of them garbage
_SETTINGS = {"auto_envvar_prefix": "NIGHTCC", "help_option_names": ["-h", "--help"], "show_default": True}


@click.group("nightcc", cls=_Group, commands=[correct, adapt, train, evaluate, info], context_settings=_SETTINGS)
@click.version_option(VERSION)
def main() -> None:
    """Remove mixed colour casts from night photographs."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are 3 x 3; its idle threads would only spin
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or the interpreter spends its last moments collecting what it is about to lose
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
