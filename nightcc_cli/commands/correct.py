import logging
import os
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, BinaryIO

import click

from nightcc_cli.batch.job import RunSettings
from nightcc_cli.commands.options import (
    COUNT,
    FILE,
    command_line,
    device_option,
    encoding_option,
    is_given,
    options_as_given,
    warn_unused,
)
from nightcc_cli.commands.outcomes import tell
from nightcc_cli.commands.terminal import progress_bar, say
from nightcc_cli.errors import NightccError
from nightcc_cli.raw.reader import RawReader
from nightcc_cli.settings import (
    COLOR_SPACES,
    FORMATS_FOR,
    METHODS,
    SKIES,
    SUFFIXES,
    TONES,
    UNCERTAINTIES,
    Estimation,
    Look,
    Output,
)

_FORMAT_ALIASES = {"tif": "tiff", "jpg": "jpeg"}
_FIXED_BITS = {"jpeg": 8, "dng": 16}
_MAX_THREADS_A_PHOTO = 4


def _exposure(text: str) -> float | str:
    return "auto" if text == "auto" else float(text)


class _PathOrDash(click.Path):
    """Unlike Click's own check, this lets a broken link or an unreadable file through, to fail by itself."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            os.lstat(os.curdir if value == "-" else value)
        except FileNotFoundError:
            self.fail(f"Path {click.format_filename(value)!r} does not exist.", param, ctx)
        except OSError:
            pass
        return value


def _say_what_has_no_effect(options: dict[str, Any]) -> None:
    if options["method"] != "model":
        is_unused = {
            "device": options["device"] not in ("auto", "cpu"),
            "uncertainty": options["uncertainty"] != "paper",
            "sky": options["sky"] == "keep",
        }
        warn_unused([name for name, unused in is_unused.items() if unused], f"with --method {options['method']}")
    if options["strength"] == 0:
        warn_unused(["global_light", "sky", "mask"], "with --strength 0")
    if options["same_balance"]:
        warn_unused(["global_light"], "beside --same-balance")
    if options["linear"] and options["exposure"] != "auto":
        warn_unused(["tone"], "with --linear")
    if options["format"] == "dng":
        warn_unused(["denoise"], "on a Bayer raw with --format dng, which leaves that to the editor")
    if options["scheduler"]:
        warn_unused(["jobs"], "with --scheduler, where the workers' threads set it")
    if options["overwrite"]:
        warn_unused(["update"], "beside --overwrite")


def _settings(options: dict[str, Any]) -> RunSettings:
    chosen = options["format"] = _FORMAT_ALIASES.get(options["format"], options["format"])
    for name, formats in FORMATS_FOR.items():
        if chosen not in formats and is_given(name):
            raise click.UsageError(f"--{name.replace('_', '-')} has no use with --format {chosen}")
    bits = _FIXED_BITS.get(chosen, options["bits"])
    if options["bits"] != bits and is_given("bits"):
        raise click.UsageError(f"--format {chosen} is always {bits}-bit")
    options["bits"] = bits
    try:
        parts = [kind(**{f.name: options[f.name] for f in fields(kind)}) for kind in (Estimation, Look, Output)]
    except NightccError as error:
        raise click.UsageError(str(error)) from error
    if options["sequence"] and options["same_balance"]:
        raise click.UsageError("--sequence follows the light as it changes, and --same-balance does not; choose one")
    _say_what_has_no_effect(options)
    flags = {name: options[name] for name in ("update", "overwrite", "sequence", "same_balance", "report")}
    return RunSettings(options["output"], *parts, **flags)  # type: ignore[arg-type]


def _listed(stream: BinaryIO) -> list[Path]:
    data = stream.read().removeprefix(b"\xef\xbb\xbf")
    return [
        Path(os.fsdecode(name)) for name in (data.split(b"\0") if b"\0" in data else data.splitlines()) if name.strip()
    ]


def _command_with_picks(paths: list[Path], picks: str) -> str:
    options = options_as_given(without=("picks", "update", "overwrite", "dry_run"))
    inputs = [os.path.join(os.curdir, path) if str(path).startswith("-") else str(path) for path in paths]
    return command_line(["nightcc", "correct", *inputs, *options, "--picks", picks, "--update"])


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=_PathOrDash())
@click.option(
    "-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path), help="Folder to write to."
)
@click.option("--images", is_flag=True, help="In folders, take TIFF, PNG, JPEG and EXR files too.")
@encoding_option
@click.option("--format", type=click.Choice([*SUFFIXES, *_FORMAT_ALIASES]), default="tiff")
@click.option("--bits", type=click.Choice([8, 16]), default=16, help="For TIFF and PNG.")
@click.option("--quality", type=click.IntRange(1, 100), default=Output.quality, help="For JPEG.")
@click.option("--compress", is_flag=True, help="Compress TIFFs and DNGs, losslessly.")
@click.option("--color-space", type=click.Choice(COLOR_SPACES), default="srgb")
@click.option("--linear", is_flag=True, help="No curve of any kind.")
@click.option("--max-size", type=COUNT, metavar="PIXELS", help="Shrink so that the long side is at most this.")
@click.option("--strip-metadata", is_flag=True, help="Leave out the EXIF, stars and keywords.")
@click.option("--maps/--no-maps", default=True, help="Write the illuminant and uncertainty maps.")
@click.option("--view-maps", is_flag=True, help="Also write both maps as PNGs to look at, with a scale.")
@click.option("--strength", type=float, default=1.0, help="0 is the camera's balance, 1 fully neutral.")
@click.option("--warmth", type=float, default=0.0, help="From -1 (cooler) to 1 (warmer).")
@click.option(
    "--global", "global_light", is_flag=True, envvar="NIGHTCC_CORRECT_GLOBAL", help="One light for each photo."
)
@click.option("--exposure", type=_exposure, default="0", metavar="EV|auto", help="Brighten or darken.")
@click.option(
    "--sky", type=click.Choice(SKIES), default=Look.sky, help="Keep a natural sky's colour, or neutralise it."
)
@click.option(
    "--denoise", type=float, default=Look.denoise, metavar="AMOUNT", help="Colour noise reduction; 0 is none."
)
@click.option("--repair/--no-repair", default=True, help="Remove hot and dead pixels, and even out the greens.")
@click.option("--tone", type=click.Choice(TONES), default=Look.tone, help="A camera's contrast, or none added.")
@click.option("--sequence", is_flag=True, help="Treat each folder as a time-lapse, and steady its colour.")
@click.option("--picks", type=FILE, help="A CSV of file,x,y: spots that are really grey.")
@click.option(
    "--mask",
    type=click.Path(exists=True, path_type=Path),
    help="Keep the camera's balance where this image is white; or a folder with one for each raw.",
)
@click.option("--same-balance", is_flag=True, help="One balance for all of these photos, as for a panorama.")
@click.option("--report", is_flag=True, help="Also write report.html, a contact sheet to pick greys in.")
@click.option("--model", type=FILE, help="A model from `train` or `adapt`, in place of the shipped one.")
@click.option("--method", type=click.Choice(METHODS), default="model", help="How the light is estimated.")
@click.option(
    "--uncertainty", type=click.Choice(UNCERTAINTIES), default="learned", help="Expected error, or the paper's."
)
@device_option
@click.option("--batch-size", type=COUNT, default=8, help="Most photos in one batch.")
@click.option("--jobs", type=COUNT, help="Batches at a time.  [default: by cores and memory]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--update", is_flag=True, help="Make again the outputs that other settings or another model made.")
@click.option("--overwrite", is_flag=True, help="Make again all of these raws' outputs, even edited ones.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and write nothing.")
@click.option("--json", "as_json", is_flag=True, envvar="NIGHTCC_CORRECT_JSON", help="One JSON line a file on stdout.")
@click.option("--quiet", is_flag=True, help="Print only the files that got no photo.")
def correct(inputs: tuple[str, ...], **options: Any) -> None:
    """White-balance raws, images and folders of them. An input of - reads a list of paths from stdin."""
    started, settings = time.monotonic(), _settings(options)
    logging.getLogger("nightcc").disabled = options["quiet"]
    scheduler, is_dry = options["scheduler"], options["dry_run"]
    paths = [path for name in inputs for path in (_listed(sys.stdin.buffer) if name == "-" else [Path(name)])]
    if scheduler:  # the workers have other working folders
        estimation = replace(settings.estimation, model=options["model"] and options["model"].absolute())
        settings = replace(settings, out=settings.out.absolute(), estimation=estimation)
        paths = [path.absolute() for path in paths]
    with ExitStack() as stack:
        alone = len(paths) == 1 and os.path.isfile(paths[0])  # then LibRaw may as well use the idle cores
        threads = min(os.cpu_count() or 1, _MAX_THREADS_A_PHOTO) if alone else 1
        # Started first, a decoder does its imports while this process does its own.
        reader = stack.enter_context(closing(RawReader(0 if scheduler or is_dry else 1, threads)))

        from nightcc_cli.api import Corrector
        from nightcc_cli.batch import controls, run
        from nightcc_cli.batch.local_pool import local_pool
        from nightcc_cli.batch.plan import plan
        from nightcc_cli.batch.report import Rerun, report_path
        from nightcc_cli.estimate.estimator import Estimator
        from nightcc_cli.runtime import machine

        jobs = plan(paths, settings, options["images"], is_exact=bool(options["picks"] or options["mask"]))
        picks = str(options["picks"] or "picks.csv")
        rerun = Rerun(_command_with_picks(paths, picks) if settings.report else "", picks)
        raws = [job for job in jobs if not job.passed_over]
        if options["picks"]:
            rerun.spare = controls.give_picks(raws, options["picks"])
        if options["mask"]:
            controls.give_masks(raws, options["mask"])
        if scheduler and not is_dry:
            from nightcc_cli.batch.cluster_pool import cluster_pool

            pool = cluster_pool(scheduler, options["batch_size"])
        else:
            width = 1 if alone else min(options["jobs"] or machine.default_jobs(), len(jobs))
            reader.threads = threads if alone else min(max(machine.cores() // width, 1), _MAX_THREADS_A_PHOTO)
            corrector = Corrector(Estimator(settings.estimation, len(raws)), reader)
            pool = local_pool(corrector, width, options["batch_size"], 0 if is_dry else len(raws))
        progress = (lambda *_: None) if options["quiet"] else stack.enter_context(progress_bar("correcting", None))
        parts = jobs, settings, pool, progress
        outcomes = stack.enter_context(
            closing(run.dry_run(*parts) if is_dry else run.run(*parts, bool(scheduler), rerun))
        )
        counts = tell(outcomes, len(jobs), options["as_json"], options["quiet"])
    if settings.report and not options["quiet"]:
        say(f"{'would write' if is_dry else 'wrote'} {report_path(settings.out)}")
    if not options["quiet"]:
        tally = ", ".join(
            f"{counts[status]} {status}" for status in ("planned", "done", "skipped", "failed") if counts[status]
        )
        say(f"{tally} in {time.monotonic() - started:.1f} s")
    sys.exit(1 if counts["failed"] else 0)
