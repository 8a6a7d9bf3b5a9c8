"""Summaries of angular errors, which are all in degrees."""

from typing import Any

import numpy as np

from nightcc_cli.runtime.arrays import Array

_RESAMPLES, _CALIBRATION_BINS = 2000, 10


def _worst(ordered: Array, one_in: int) -> Array:
    return ordered[-len(ordered) // one_in :]


def statistics(errors: Array) -> dict[str, float]:
    ordered, (low, median, high) = np.sort(errors), np.percentile(errors, (25, 50, 75))
    found = {
        "mean": ordered.mean(),
        "median": median,
        "trimean": (low + 2 * median + high) / 4,
        "best25": _worst(ordered[::-1], 4).mean(),
        "worst25": _worst(ordered, 4).mean(),
        "worst5": _worst(ordered, 20).mean(),
    }
    return {name: float(value) for name, value in found.items()}


def bootstrap_interval(values: Array) -> list[float]:
    """The 95% percentile interval of the mean. It is seeded, so a rerun prints the same."""
    rng = np.random.default_rng(0)
    means = [values[rng.integers(len(values), size=len(values))].mean() for _ in range(_RESAMPLES)]
    return np.percentile(means, (2.5, 97.5)).tolist()


def paired_comparison(errors: Array, other_errors: Array) -> dict[str, Any]:
    """Image by image. A negative difference means that the first is better."""
    differences = errors - other_errors
    return {
        "mean_difference": float(differences.mean()),
        "ci95": bootstrap_interval(differences),
        "wins": int((differences < 0).sum()),
        "losses": int((differences > 0).sum()),
    }


def calibration(uncertainties: Array, errors: Array) -> dict[str, Any]:
    """From a sample of pixels. The bins are equal shares of them, surest first."""
    order = np.argsort(uncertainties, kind="stable")
    bins = np.array_split(order, min(_CALIBRATION_BINS, len(order)))
    return {
        "mean_uncertainty": float(uncertainties.mean()),
        "mean_error": float(errors.mean()),
        "surest25": float(_worst(errors[order[::-1]], 4).mean()),
        "least_sure25": float(_worst(errors[order], 4).mean()),
        "bins": [{"uncertainty": float(uncertainties[b].mean()), "error": float(errors[b].mean())} for b in bins],
    }
