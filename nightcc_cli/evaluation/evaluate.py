"""Judging models and classical methods on a labelled folder."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from nightcc_cli.data.sets.loading import find_shots, map_shots, read_preview, read_truth
from nightcc_cli.data.sets.shot import Shot
from nightcc_cli.errors import NightccError
from nightcc_cli.evaluation.contenders import Contenders
from nightcc_cli.evaluation.results import Evaluation
from nightcc_cli.evaluation.scoring import Score, Target
from nightcc_cli.raw.reader import RawReader


def evaluate(
    folder: str | os.PathLike[str],
    models: Iterable[str | os.PathLike[str]] = (),
    methods: Iterable[str] = (),
    *,
    device: str = "auto",
    input_encoding: str = "auto",
    progress: Callable[[int, int], None] = lambda _done, _total: None,
) -> Evaluation:
    """By default, the shipped model and every classical method. A set with a test split is judged on that."""
    if not os.path.isdir(folder):
        raise NightccError(f"{folder} is not a folder")
    shots = find_shots(Path(folder), True, input_encoding)
    shots = [shot for shot in shots if shot.split == "test"] or shots
    paths, names = ([each] if isinstance(each, str | os.PathLike) else list(each) for each in (models, methods))
    evaluation = Evaluation(Path(folder), Contenders(paths, list(map(str, names)), device, len(shots)))

    def measure(shot: Shot, reader: RawReader) -> tuple[Shot, dict[str, Score]]:
        preview = read_preview(shot, reader)
        target = Target(read_truth(shot, preview), preview)
        return shot, {name: target.score(*maps) for name, maps in evaluation.contenders.lights(preview)}

    for done, result in enumerate(map_shots(measure, shots), 1):
        progress(done, len(shots))
        if isinstance(result, NightccError):
            evaluation.failures.append(str(result))
        else:
            evaluation.scores.append(result)
    if not evaluation.scores:
        raise NightccError(f"none of the {len(shots)} labelled shots could be used: {evaluation.failures[0]}")
    return evaluation
