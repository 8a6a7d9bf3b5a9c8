"""An evaluation's figures."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nightcc_cli.colour.chroma import angular_error
from nightcc_cli.colour.false_colour import MAX_DEGREES, as_by_daylight, light_as_srgb
from nightcc_cli.data.sets.loading import map_shots, read_preview, read_truth
from nightcc_cli.data.sets.shot import Shot
from nightcc_cli.errors import NightccError
from nightcc_cli.evaluation.contenders import Contenders
from nightcc_cli.evaluation.scoring import Target
from nightcc_cli.raw.reader import RawReader
from nightcc_cli.runtime.arrays import Array, resize
from nightcc_cli.runtime.charts import as_label, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ERRORS, UNCERTAINTY = "errors.png", "uncertainty.png"
_ERROR_AXIS = "angular error (degrees)"
_INPUT_LEVEL = 0.7  # of white, for the brightest twentieth


def worst_name(number: int) -> str:
    return "worst.png" if number == 1 else f"worst-{number}.png"


def existing_plots(folder: Path) -> list[Path]:
    return [path for name in (ERRORS, UNCERTAINTY, worst_name(1), "worst-[0-9]*.png") for path in folder.glob(name)]


def distributions(errors: dict[str, Array]) -> "Figure":
    figure = new_figure(12, 4.5)
    boxes, shares = figure.subplots(1, 2)
    names = list(map(as_label, errors))
    boxes.boxplot(list(errors.values()), orientation="horizontal", tick_labels=names, showmeans=True)
    boxes.set(xlabel=_ERROR_AXIS, xlim=(0, None))
    boxes.invert_yaxis()
    shares.legend([shares.ecdf(values) for values in errors.values()], names, loc="lower right")
    shares.set(xlabel=_ERROR_AXIS, ylabel="share of images with less", xlim=(0, None))
    return figure


def worst_images(name: str, shots: dict[str, Shot], contenders: Contenders) -> "Figure":
    def panels(shot: Shot, reader: RawReader) -> tuple[float, list[Array]]:
        preview = read_preview(shot, reader)
        target, camera, shape = Target(read_truth(shot, preview), preview), preview.camera, preview.usable.shape
        light = next(maps[0] for each, maps in contenders.lights(preview) if each == name)
        estimate, truth, known = (resize(values, shape) for values in (light, target.truth, target.weights))
        exposed = preview.camera_rgb * _INPUT_LEVEL / (np.percentile(preview.camera_rgb[..., 1], 95) + 1e-9)
        pictures = as_by_daylight(exposed, camera), light_as_srgb(estimate, camera), light_as_srgb(truth, camera)
        return target.score(light).error, [*pictures, np.where(known > 0, angular_error(estimate, truth), np.nan)]

    figure = new_figure(12, 0.8 + 2.1 * len(shots))
    grid = figure.subplots(len(shots), 4, squeeze=False, subplot_kw={"xticks": [], "yticks": [], "facecolor": "grey"})
    for file, result, row in zip(shots, map_shots(panels, list(shots.values())), grid, strict=True):
        if isinstance(result, NightccError):
            raise result
        titles = as_label(file), "estimate", "truth", f"error, {result[0]:.1f}° on average"
        for axes, title, panel in zip(row, titles, result[1], strict=True):
            shown = axes.imshow(
                panel, **({"cmap": "inferno", "vmin": 0, "vmax": MAX_DEGREES} if panel.ndim == 2 else {})
            )
            axes.set_title(title, fontsize="small")
    figure.colorbar(shown, ax=grid, label=_ERROR_AXIS, extend="max", shrink=min(1, 2 / len(shots)))
    figure.suptitle(f"The worst images for {as_label(name)}")
    return figure


def uncertainty_against_error(curves: dict[str, list[dict[str, float]]], image_means: dict[str, Array]) -> "Figure":
    figure = new_figure(11, 5)
    pixels, images = figure.subplots(1, 2)
    lines = [
        pixels.plot([each["uncertainty"] for each in bins], [each["error"] for each in bins], "o-")[0]
        for bins in curves.values()
    ]
    pixels.legend(lines, list(map(as_label, curves)))
    for means in image_means.values():
        images.plot(*means.T, ".", alpha=0.6)
    for axes, title in ((pixels, "Pixels, in tenths by uncertainty"), (images, "Images")):
        axes.axline((0, 0), slope=1, color="grey", linestyle=":")
        axes.set(title=title, xlabel="uncertainty (degrees)", ylabel=_ERROR_AXIS, xlim=(0, None), ylim=(0, None))
    return figure
