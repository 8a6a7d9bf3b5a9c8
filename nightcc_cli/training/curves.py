"""A picture of how a run is going."""

from collections.abc import Sequence
from pathlib import Path

from nightcc_cli.runtime.charts import new_figure
from nightcc_cli.runtime.files import atomic


def plot_curves(history: Sequence[dict[str, float]], path: Path) -> None:
    """`history` has a row for each validation, as metrics.jsonl does."""
    figure = new_figure(10, 4)
    losses, errors = figure.subplots(1, 2, sharex=True)
    for name in (name for name in history[-1] if name != "step"):
        rows = [row for row in history if name in row]
        axes = losses if name == "loss" else errors
        axes.plot([row["step"] for row in rows], [row[name] for row in rows], ".-", label=name)
    losses.set(title="Loss on one batch", xlabel="step")
    errors.set(title="Validation", xlabel="step", ylabel="degrees")
    errors.legend()
    with atomic(path, overwrite=True) as file:
        figure.savefig(file, format="png")
