"""Remake the README's picture from some raws: make_picture.py RAW..."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from nightcc_cli import Look, load_model
from nightcc_cli.batch.report import thumbnails

with load_model() as model:
    rows = [np.hstack(thumbnails(model.correct_file(raw, Look(exposure="auto")))) for raw in sys.argv[1:]]
Image.fromarray(np.vstack(rows)).save(Path(__file__).with_name("before-after.jpg"), quality=88)
