"""Print each raw's dominant light and how mixed its light is: api.py RAW..."""

import sys

import numpy as np

from nightcc_cli import Look, load_model

model = load_model()
for path in sys.argv[1:]:
    result = model.correct_file(path, Look(strength=0.8, max_size=1024))
    spread = np.degrees(np.arccos(np.clip(result.light @ result.dominant_light, -1, 1))).mean()
    print(f"{path}: photo {result.photo.shape}, light {result.dominant_light.round(3)}, spread {spread:.1f} degrees")
