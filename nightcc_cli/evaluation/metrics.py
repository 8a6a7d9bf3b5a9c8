"""Angular errors on a labelled folder, by the paper's protocol: the mean in each mask, then over an image's masks."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage

from nightcc_cli.colour.chroma import angular_error
from nightcc_cli.data.sets.loading import find_shots, map_shots, read_preview, read_truth
from nightcc_cli.data.sets.shot import Shot
from nightcc_cli.errors import NightccError
from nightcc_cli.estimate.estimator import Estimator
from nightcc_cli.estimate.light import enlarge
from nightcc_cli.raw.reader import RawReader
from nightcc_cli.runtime.arrays import Array, channel_max, resize

_ALWAYS_SPARSE, _NEVER_SPARSE, _ONE_COLOUR_DEGREES = 0.1, 0.5, 0.5


def statistics(errors: Sequence[float]) -> dict[str, float]:
    ordered, (low, median, high) = np.sort(errors), np.percentile(errors, (25, 50, 75))
    quarter = -(-len(ordered) // 4)
    found = ordered.mean(), median, (low + 2 * median + high) / 4, ordered[:quarter].mean(), ordered[-quarter:].mean()
    return dict(zip(("mean", "median", "trimean", "best25", "worst25"), map(float, found), strict=True))


def mask_weights(truth: Array) -> Array:
    """Each pixel's share of the image's error. Separate grey cards count equally; a dense map is one mask."""
    known = channel_max(truth) > 0
    if known.mean() < _NEVER_SPARSE:
        masks, count = ndimage.label(known, np.ones((3, 3)))
        sums = np.stack([np.bincount(masks.ravel(), truth[..., c].ravel()) for c in range(3)], -1)
        if known.mean() < _ALWAYS_SPARSE or angular_error(sums[masks], truth)[known].max() < _ONE_COLOUR_DEGREES:
            return known / np.bincount(masks.ravel())[masks] / count
    return known / known.sum()


def evaluate(
    folder: Path,
    estimators: dict[str, Estimator],
    say: Callable[[str], None],
    progress: Callable[[int, int], None],
    encoding: str = "auto",
) -> tuple[dict[str, dict[str, float]], int]:
    """Statistics for each estimator, and how many shots failed. A set with a test split is judged on that."""
    shots = find_shots(folder, True, encoding)
    shots = [shot for shot in shots if shot.split == "test"] or shots

    def measure(shot: Shot, reader: RawReader) -> list[float]:
        preview, truth = read_preview(shot, reader), read_truth(shot)
        if truth.size == 3:  # one light: it holds wherever the picture is not masked out
            shown = preview.camera_rgb.any(2)
            weights = (shown | ~shown.any()) / (shown.sum() or shown.size)
        else:
            weights = mask_weights(truth)
        lights = (enlarge(estimator([preview])[0], preview).camera_rgb for estimator in estimators.values())
        return [float((angular_error(resize(light, weights.shape), truth) * weights).sum()) for light in lights]

    rows = []
    for done, result in enumerate(map_shots(measure, shots), 1):
        progress(done, len(shots))
        if isinstance(result, NightccError):
            say(f"failed {result}")
        else:
            rows.append(result)
    if not rows:
        raise NightccError(f"none of the {len(shots)} labelled shots could be read")
    columns = zip(estimators, zip(*rows, strict=True), strict=True)
    return {name: statistics(errors) | {"images": len(rows)} for name, errors in columns}, len(shots) - len(rows)
