"""What an evaluation found, as a summary, a table of images, or plots."""

import csv
import io
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from nightcc_cli.containers.table import as_text_cell
from nightcc_cli.data.sets.shot import Shot
from nightcc_cli.evaluation import plots
from nightcc_cli.evaluation.contenders import Contenders
from nightcc_cli.evaluation.scoring import Score
from nightcc_cli.evaluation.statistics import bootstrap_interval, calibration, paired_comparison, statistics
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.files import atomic, refuse_to_replace

_WORST_SHOWN = 6


@dataclass
class Evaluation:
    folder: Path
    contenders: Contenders
    scores: list[tuple[Shot, dict[str, Score]]] = field(default_factory=list, repr=False)
    failures: list[str] = field(default_factory=list)  # each names its shot

    def _column(self, name: str, measure: str = "error") -> Array:
        return np.array([getattr(scores[name], measure) for _, scores in self.scores])

    def _file(self, shot: Shot) -> str:
        return Path(os.path.relpath(shot.path, self.folder)).as_posix()

    @cached_property
    def summary(self) -> dict[str, dict[str, Any]]:
        """By model or method."""
        errors = {name: self._column(name) for name in self.contenders.names}
        table: dict[str, dict[str, Any]] = {}
        for name, own in errors.items():
            row: dict[str, Any] = statistics(own) | {"ci95": bootstrap_interval(own), "images": len(own)}
            table[name] = row | {"reproduction": statistics(self._column(name, "reproduction_error"))}
        for name in self.contenders.models:
            if best := min((other for other in table if other != name), key=lambda n: table[n]["mean"], default=None):
                table[name]["paired"] = {"against": best} | paired_comparison(errors[name], errors[best])
            table[name]["calibration"] = calibration(*np.hstack(list(self._column(name, "samples"))))
        return table

    @property
    def per_image(self) -> list[dict[str, Any]]:
        """A row for each image and each model or method."""
        return [
            {
                "file": self._file(shot),
                "method": name,
                "error": score.error,
                "reproduction_error": score.reproduction_error,
                "uncertainty": None if score.samples is None else float(score.samples[0].mean()),
            }
            for shot, scores in self.scores
            for name, score in scores.items()
        ]

    def write_csv(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        rows, text = self.per_image, io.StringIO()
        writer = csv.writer(text)
        writer.writerow(rows[0])
        for row in rows:
            writer.writerow(as_text_cell(v) if isinstance(v, str) else v and round(v, 5) for v in row.values())
        with atomic(Path(path), overwrite) as file:
            file.write(text.getvalue().encode(errors="backslashreplace"))

    def write_plots(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        if not overwrite:
            refuse_to_replace(plots.existing_plots(Path(folder)))
        models = list(self.contenders.models)
        figures = {plots.ERRORS: plots.distributions({name: self._column(name) for name in self.contenders.names})}
        for number, name in enumerate(models or self.contenders.names[:1], 1):
            worst = sorted(self.scores, key=lambda each: -each[1][name].error)[:_WORST_SHOWN]
            shots = {self._file(shot): shot for shot, _ in worst}
            figures[plots.worst_name(number)] = plots.worst_images(name, shots, self.contenders)
        if models:
            curves = {name: self.summary[name]["calibration"]["bins"] for name in models}
            means = {name: self._column(name, "samples").mean(2) for name in models}
            figures[plots.UNCERTAINTY] = plots.uncertainty_against_error(curves, means)
        for file_name, figure in figures.items():
            with atomic(Path(folder) / file_name, overwrite) as file:
                figure.savefig(file, format="png")
