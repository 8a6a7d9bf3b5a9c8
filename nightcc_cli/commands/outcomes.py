"""Telling the user what became of each file."""

import json
import sys
from collections import Counter
from collections.abc import Iterable

import click

from nightcc_cli.batch.job import PHOTO, Outcome
from nightcc_cli.commands.terminal import say


def _as_json(outcome: Outcome) -> str:
    summary = outcome.summary and [round(value, 5) for value in outcome.summary]
    return json.dumps(
        {
            "source": str(outcome.job.source),
            "status": outcome.status,
            "outputs": {kind: str(path) for kind, path in outcome.outputs.items()},
            "light": summary and summary[:3],
            "uncertainty": summary and summary[3],
            "message": outcome.message,
        }
    )


def tell(outcomes: Iterable[Outcome], total: int, as_json: bool, quiet: bool) -> Counter[str]:
    counts = Counter[str]()
    for number, outcome in enumerate(outcomes, 1):
        counts[outcome.status] += 1
        if as_json:
            click.echo(_as_json(outcome))
        start = f"[{number}/{total}] {outcome.status} {outcome.job.source}"
        if not outcome.outputs:
            say(f"{start}: {outcome.message}")
        elif not quiet and (outcome.message or outcome.status == "planned" or not sys.stderr.isatty()):
            say(f"{start} -> {outcome.outputs[PHOTO]}" + (f" ({outcome.message})" if outcome.message else ""))
    return counts
