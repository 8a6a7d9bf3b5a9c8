"""Generate night DNGs like those here with the scene generator that also feeds training: make_raws.py FOLDER"""

import sys
from pathlib import Path

import numpy as np

from nightcc_cli.colour.spaces import REFERENCE
from nightcc_cli.data.scenes import layouts
from nightcc_cli.data.scenes.lamps import Lamps
from nightcc_cli.data.scenes.relight import relight
from nightcc_cli.data.scenes.render import noise_textures, render
from nightcc_cli.data.scenes.sensor import expose, read_noise
from nightcc_cli.data.scenes.shoot import write_raw

SCENES = {"street": (layouts.street, 14), "square": (layouts.open_place, 12), "room": (layouts.room, 13)}

for name, (layout, seed) in SCENES.items():
    rng = np.random.default_rng(seed)
    image = relight(render(layout(rng), rng, noise_textures(rng), (320, 480), 1.5), rng, Lamps()).image
    write_raw(Path(sys.argv[1]) / f"{name}.dng", expose(image, 0.22) + read_noise(rng, image.shape, 3e-4), REFERENCE)
