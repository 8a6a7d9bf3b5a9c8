"""The paper's Table 3 and what we added to it, with the shipped network: ablation.py SETS WORK [MODEL]

Each row is `adapt` with some of its parts on. `town` is adapted on `town-unlabeled`, and `places` on its own photos
without their labels.
"""

import sys
from pathlib import Path

import numpy as np

from nightcc_cli import evaluate
from nightcc_cli.settings import shipped_model
from nightcc_cli.training.adapt import adapt
from nightcc_cli.training.loop import Run
from nightcc_cli.training.train import Sources

SETS = {"town": "town-unlabeled", "places": "places"}
PARTS = ("uncertainty", "masking", "tint", "grey_peak")
ROWS = {
    "Mean teacher": (),
    "+ uncertainty": ("uncertainty",),
    "+ masking": ("uncertainty", "masking"),
    "+ tint, no masking": ("uncertainty", "tint"),
    "+ grey peak": ("uncertainty", "tint", "grey_peak"),
    "+ grey peak, no tint": ("uncertainty", "grey_peak"),
}


def error(model: Path, folder: Path) -> float:
    return evaluate(folder, [model], ["model"]).summary[str(model)]["mean"]


def main(sets: Path, work: Path, start: Path | None = None) -> None:
    start = start or shipped_model()
    print("| Row |", " | ".join(SETS), "|\n|---|---|---|")
    print("| Before |", " | ".join(f"{error(start, sets / name):.2f}" for name in SETS), "|", flush=True)
    for row, parts in ROWS.items():
        cells = []
        for name, unlabelled in SETS.items():
            errors = []
            for seed in range(3):
                run = Run(work / "ablation.safetensors", overwrite=True, cache=work / "previews")
                changes = {part: part in parts for part in PARTS} | {"seed": seed}
                adapt(Sources(unlabelled=[sets / unlabelled]), None, start, changes, run)
                errors.append(error(run.output, sets / name))
            cells.append(f"{np.mean(errors):.2f} ({', '.join(f'{each:.2f}' for each in errors)})")
        print(f"| {row} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
