import json
import os
import sys
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click
from click.core import ParameterSource

from nightcc_cli.commands.options import COUNT, FILE, device_option
from nightcc_cli.commands.terminal import progress_bar, say
from nightcc_cli.errors import NightccError
from nightcc_cli.helpers import Helpers
from nightcc_cli.settings import COLOR_SPACES, METHODS, SUFFIXES, UNCERTAINTIES, Estimation, Look, Output

if TYPE_CHECKING:
    from nightcc_cli.batch.work import Outcome

_RENDERED = ("tiff", "png", "jpeg")
_ONLY_FOR = {
    "quality": ("jpeg",),
    "compress": ("tiff",),
    "color_space": _RENDERED,
    "linear": _RENDERED,
    "max_size": _RENDERED,
}


def _exposure(text: str) -> float | str:
    return "auto" if text == "auto" else float(text)


def _settings(options: dict[str, Any]) -> tuple[Estimation, Look, Output]:
    chosen, source = options["format"], click.get_current_context().get_parameter_source
    for name, formats in _ONLY_FOR.items():
        if chosen not in formats and source(name) == ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name.replace('_', '-')} has no use with --format {chosen}")
    needed = {"jpeg": 8, "dng": 16}.get(chosen)
    if needed and options["bits"] != needed and source("bits") == ParameterSource.COMMANDLINE:
        raise click.UsageError(f"--format {chosen} is always {needed}-bit")
    options["bits"] = needed or options["bits"]
    try:
        estimation, look, output = (
            kind(**{f.name: options[f.name] for f in fields(kind)}) for kind in (Estimation, Look, Output)
        )
    except NightccError as error:
        raise click.UsageError(str(error)) from error
    return estimation, look, output  # type: ignore[return-value]


def _listed(stream: BinaryIO) -> list[Path]:
    data = stream.read().removeprefix(b"\xef\xbb\xbf")
    return [
        Path(os.fsdecode(name)) for name in (data.split(b"\0") if b"\0" in data else data.splitlines()) if name.strip()
    ]


def _as_json(outcome: "Outcome", output: Output) -> str:
    failed, summary = outcome.status == "failed", outcome.summary and [round(value, 5) for value in outcome.summary]
    return json.dumps(
        {
            "source": str(outcome.job.source),
            "status": outcome.status,
            "outputs": {} if failed else {kind: str(path) for kind, path in outcome.job.targets(output).items()},
            "light": summary and summary[:3],
            "uncertainty": summary and summary[3],
            "message": outcome.message,
        }
    )


def _tell(outcomes: Iterable["Outcome"], total: int, output: Output, as_json: bool, quiet: bool) -> Counter[str]:
    counts = Counter[str]()
    for number, outcome in enumerate(outcomes, 1):
        counts[outcome.status] += 1
        if as_json:
            click.echo(_as_json(outcome, output))
        if outcome.status == "failed":
            say(f"[{number}/{total}] failed {outcome.job.source}: {outcome.message}")
        elif not quiet and (outcome.message or outcome.status == "planned" or not sys.stderr.isatty()):
            note = f" ({outcome.message})" if outcome.message else ""
            photo = outcome.job.targets(output)["photo"]
            say(f"[{number}/{total}] {outcome.status} {outcome.job.source} -> {photo}{note}")
    return counts


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True))
@click.option(
    "-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path), help="Folder to write to."
)
@click.option("--format", type=click.Choice(list(SUFFIXES)), default="tiff")
@click.option("--bits", type=click.Choice([8, 16]), default=16, help="For TIFF and PNG.")
@click.option("--quality", type=click.IntRange(1, 100), default=Output.quality, help="For JPEG.")
@click.option("--compress", is_flag=True, help="Compress TIFFs, losslessly.")
@click.option("--color-space", type=click.Choice(COLOR_SPACES), default="srgb")
@click.option("--linear", is_flag=True, help="No transfer curve and no highlight roll-off.")
@click.option("--max-size", type=COUNT, metavar="PIXELS", help="Shrink so that the long side is at most this.")
@click.option("--strip-metadata", is_flag=True, help="Keep only the colour profile.")
@click.option("--maps/--no-maps", default=True, help="Write the illuminant and uncertainty maps.")
@click.option("--strength", type=float, default=1.0, help="0 is the camera's balance, 1 fully neutral.")
@click.option("--warmth", type=float, default=0.0, help="From -1 (cooler) to 1 (warmer).")
@click.option(
    "--global", "global_light", is_flag=True, envvar="NIGHTCC_CORRECT_GLOBAL", help="One light for each photo."
)
@click.option("--exposure", type=_exposure, default="0", metavar="EV|auto", help="Brighten or darken.")
@click.option("--sequence", is_flag=True, help="Treat each folder as a time-lapse, and steady its colour.")
@click.option("--report", is_flag=True, help="Also write report.html, a contact sheet.")
@click.option("--model", type=FILE, help="A model from `train` or `adapt`, in place of the shipped one.")
@click.option("--method", type=click.Choice(METHODS), default="model", help="How the light is estimated.")
@click.option(
    "--uncertainty", type=click.Choice(UNCERTAINTIES), default="learned", help="Expected error, or the paper's."
)
@device_option
@click.option("--batch-size", type=COUNT, default=8, help="Most photos in one batch.")
@click.option("--jobs", type=COUNT, help="Batches at a time.  [default: by cores and memory]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--overwrite", is_flag=True, help="Replace existing outputs. Raws are never replaced.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and write nothing.")
@click.option("--json", "as_json", is_flag=True, envvar="NIGHTCC_CORRECT_JSON", help="One JSON line a file on stdout.")
@click.option("--quiet", is_flag=True, help="Print only failures.")
def correct(inputs: tuple[str, ...], output: Path, jobs: int | None, scheduler: str | None, **options: Any) -> None:
    """White-balance raw files and folders of them. An input of - reads a list of paths from stdin."""
    started = time.monotonic()
    estimation, look, storage = _settings(options)
    paths = [path for name in inputs for path in (_listed(sys.stdin.buffer) if name == "-" else [Path(name)])]
    with ExitStack() as stack:
        if scheduler:  # the workers have other working folders
            paths, output = [path.absolute() for path in paths], output.absolute()
            estimation = replace(estimation, model=estimation.model and estimation.model.absolute())
        elif not options["dry_run"]:
            alone = len(paths) == 1 and paths[0].is_file()  # then LibRaw may as well use the idle cores
            threads = min(os.cpu_count() or 1, 4) if alone else 1
            helpers = stack.enter_context(closing(Helpers(estimation, decoders=1, threads=threads)))

        from nightcc_cli import machine
        from nightcc_cli.batch import pools, run
        from nightcc_cli.batch.plan import plan
        from nightcc_cli.batch.work import Order

        planned = plan(paths, output, storage)
        order = Order(estimation, look, storage, options["overwrite"], options["sequence"], options["report"])
        if options["dry_run"]:
            outcomes = run.dry_run(planned, order)
        else:
            if scheduler:
                pool = pools.cluster_pool(scheduler, options["batch_size"])
            else:
                pool = pools.local_pool(
                    estimation, helpers, min(jobs or machine.default_jobs(), len(planned)), options["batch_size"]
                )
            progress = (lambda *_: None) if options["quiet"] else stack.enter_context(progress_bar("correcting", None))
            outcomes = stack.enter_context(
                closing(run.run(planned, order, stack.enter_context(pool), bool(scheduler), progress))
            )
        counts = _tell(outcomes, len(planned), storage, options["as_json"], options["quiet"])
    if not options["quiet"]:
        tally = ", ".join(
            f"{counts[status]} {status}" for status in ("planned", "done", "skipped", "failed") if counts[status]
        )
        say(f"{tally} in {time.monotonic() - started:.1f} s")
    sys.exit(1 if counts["failed"] else 0)
