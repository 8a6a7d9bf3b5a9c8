"""One training example."""

from dataclasses import dataclass

import numpy as np

from nightcc_cli.runtime.arrays import Array

# A lit window or sign shines in a colour of its own, which the street's light does not explain.
GLOWING_KEEPS = 0.7
UNLIT_WEIGHT = 0.2  # of the light's label on skies and windows


@dataclass
class Sample:
    """All are H x W; `image` and `light` are x 3, in reference RGB. A single number stands for a flat map."""

    image: Array
    light: Array  # unit length
    weight: Array  # how much the light's label counts
    sky: Array | float = 0.0  # the share that is a natural sky or its reflection
    kept_cast: Array | float = 0.0  # elsewhere, how much of the cast belongs in the picture
    sky_weight: Array | float = 1.0  # how much those two labels count

    def planes(self) -> dict[str, Array]:
        sky, kept_cast, sky_weight = np.broadcast_arrays(self.sky, self.kept_cast, self.sky_weight, self.weight)[:3]
        return {
            "image": self.image,
            "light": np.broadcast_to(self.light, self.image.shape),
            "weight": self.weight,
            "sky": np.stack([sky, kept_cast], -1).clip(0, 1),
            "sky_weight": sky_weight.clip(0),
        }
