"""The model beside the best classical method on each kind of generated scene: scene_kinds.py SETS [MODEL]

SETS holds the recipe's `spectra` and `materials`. The scenes have seeds that no training run can have.
"""

import sys
from pathlib import Path

import numpy as np

from nightcc_cli.colour.chroma import angular_error, unit
from nightcc_cli.colour.spaces import REFERENCE, REFERENCE_DAYLIGHT
from nightcc_cli.data.scenes.layouts import LAYOUTS, street
from nightcc_cli.data.scenes.materials import restyle
from nightcc_cli.data.scenes.relight import relight
from nightcc_cli.data.scenes.render import noise_textures, render
from nightcc_cli.data.scenes.sensor import add_read_noise, expose
from nightcc_cli.estimate.estimator import Estimator
from nightcc_cli.estimate.light import enlarge
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import transform
from nightcc_cli.settings import CLASSICAL_METHODS, Estimation
from nightcc_cli.training.train import Sources

SCENES, SEED = 24, 2**41
WEAK_COLOUR = REFERENCE_DAYLIGHT[:, None] * (0.5 * np.eye(3) + [0.125, 0.25, 0.125]) / REFERENCE_DAYLIGHT
KINDS = {layout.__name__: (layout, np.eye(3), (-3.5, -2)) for layout in LAYOUTS}
KINDS |= {"weak colour": (street, WEAK_COLOUR, (-3.5, -2)), "mostly noise": (street, np.eye(3), (-0.9, -0.5))}


def main(sets: Path, model: Path | None = None) -> None:
    sources = Sources(spectra=sets / "spectra", materials=sets / "materials")
    lamps, scans = sources.lamps(), sources.scans()
    estimators = [Estimator(Estimation(model=model)), *(Estimator(Estimation(name)) for name in CLASSICAL_METHODS)]
    for kind, (layout, matrix, noise_decades) in KINDS.items():
        errors = []
        for number in range(SCENES):
            rng = np.random.default_rng([SEED, number])
            restyle(world := layout(rng), rng, lamps.swatches_srgb, scans)
            sample = relight(render(world, rng, noise_textures(rng), (80, 120), 1.5), rng, lamps)
            image = add_read_noise(expose(transform(sample.image, matrix), 0.2), rng, noise_decades)
            preview, truth = Preview(image, image.max(2) < 1, REFERENCE), unit(transform(sample.light, matrix))
            lights = (enlarge(estimator([preview])[0], preview).camera_rgb for estimator in estimators)
            errors.append([np.average(angular_error(light, truth), weights=sample.weight) for light in lights])
        ours, *others = np.mean(errors, 0)
        print(f"{kind:14} {ours:.2f}, against {min(others):.2f} for {CLASSICAL_METHODS[np.argmin(others)]}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
