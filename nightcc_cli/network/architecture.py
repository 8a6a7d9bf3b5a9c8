"""The shape of a network, as a model file states it. It needs no torch."""

import math
from dataclasses import dataclass

HEAD_WIDTH = 32  # of each attention head


@dataclass(frozen=True)
class Architecture:
    size: int = 64  # side of the square input and output
    widths: tuple[int, ...] = (32, 64, 96, 128)
    blocks: int = 1  # a level, on the way down and again on the way up
    patch: int = 2  # the first level works on patches of this side
    lights: int = 6  # colours that the map is mixed from; 0 predicts each pixel freely
    normalised: bool = False  # group normalisation, which wide networks need under Adam
    attention: int = 0  # transformer layers at the coarsest level, which compare distant surfaces
    backbone: bool = False  # frozen ImageNet features, also at the coarsest level
    mirror_size: int = 0  # side of the mirror image that `correct` also asks about; 0 is `size`
    sky: bool = False  # a head that finds what should keep its own colour

    def __post_init__(self) -> None:
        limits = [(self.size, 8, 1024), (len(self.widths), 1, 6), (self.blocks, 1, 8), (self.patch, 1, 8)]
        limits += [
            (self.mirror_size, 0, 1024),
            (self.lights, 0, 32),
            (self.attention, 0, 16),
            *((width, 1, 2048) for width in self.widths),
        ]
        if not all(isinstance(value, int) and low <= value <= high for value, low, high in limits):
            raise ValueError("a size is out of range")
        if math.gcd(self.size, self.mirror_size) % (self.patch << len(self.widths) - 1):
            raise ValueError("the input cannot be halved at every level")
        if self.attention and self.widths[-1] % HEAD_WIDTH:
            raise ValueError(f"attention needs a width that is a multiple of {HEAD_WIDTH}")

    @property
    def view_sizes(self) -> tuple[int, int]:
        return self.size, self.mirror_size or self.size

    @property
    def min_multiplies(self) -> int:
        """For both views of one photo, in the blocks alone."""
        per_pixel = sum(36 * self.blocks * (w / (self.patch << level)) ** 2 for level, w in enumerate(self.widths))
        return round(per_pixel * sum(side**2 for side in self.view_sizes))

    @property
    def min_weights(self) -> int:
        """Those of the blocks and attention layers alone."""
        return 36 * self.blocks * sum(w * w for w in self.widths) + 8 * self.attention * self.widths[-1] ** 2
