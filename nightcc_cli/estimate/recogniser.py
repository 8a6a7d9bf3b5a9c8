"""Features that say what things are: MobileNetV3-Small (Howard et al., 2019), learned on ImageNet and kept frozen.

A few thousand labelled photos are too few to learn grass, brick and skin from; a network learns them by heart instead.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTHS = (48, 576)
# Kernel, inner width, output width, squeezed width and stride of each block.
BLOCKS = (
    (3, 16, 16, 8, 2),
    (3, 72, 24, 0, 2),
    (3, 88, 24, 0, 1),
    (5, 96, 40, 24, 2),
    (5, 240, 40, 64, 1),
    (5, 240, 40, 64, 1),
    (5, 120, 48, 32, 1),
    (5, 144, 48, 40, 1),
    (5, 288, 96, 72, 2),
    (5, 576, 96, 144, 1),
    (5, 576, 96, 144, 1),
)
_SIDE, _RELU_BLOCKS, _FINER_BLOCKS = 128, 3, 8


class FrozenConv(nn.Module):
    """Its weights are buffers, which no optimiser or teacher touches. Batch normalisation is folded into them."""

    weight: Tensor
    bias: Tensor

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> None:
        super().__init__()
        self.settings = (stride, kernel // 2, 1, groups)
        self.register_buffer("weight", torch.zeros(outputs, inputs // groups, kernel, kernel))
        self.register_buffer("bias", torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return functional.conv2d(x, self.weight, self.bias, *self.settings)


class Block(nn.Module):
    def __init__(self, number: int) -> None:
        super().__init__()
        inputs, (kernel, inner, outputs, squeezed, stride) = BLOCKS[max(number - 1, 0)][2], BLOCKS[number]
        bend = nn.ReLU(True) if number < _RELU_BLOCKS else nn.Hardswish(True)
        widen = [FrozenConv(inputs, inner), bend] if inner > inputs else []
        self.spread = nn.Sequential(*widen, FrozenConv(inner, inner, kernel, stride, inner), bend)
        self.gate = (
            nn.Sequential(FrozenConv(inner, squeezed), nn.ReLU(True), FrozenConv(squeezed, inner), nn.Hardsigmoid())
            if squeezed
            else None
        )
        self.narrow = FrozenConv(inner, outputs)

    def forward(self, x: Tensor) -> Tensor:
        y = self.spread(x)
        y = self.narrow(y.mul_(self.gate(y.mean((2, 3), keepdim=True))) if self.gate else y)
        return y.add_(x) if y.shape == x.shape else y


class Recogniser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        blocks = [Block(number) for number in range(len(BLOCKS))]
        self.finer = nn.Sequential(FrozenConv(3, 16, 3, 2), nn.Hardswish(True), *blocks[:_FINER_BLOCKS])
        self.coarser = nn.Sequential(*blocks[_FINER_BLOCKS:], FrozenConv(96, WIDTHS[1]), nn.Hardswish(True))

    @torch.no_grad()
    def forward(self, picture_srgb: Tensor) -> list[Tensor]:
        """From N x 3 x H x W code values in 0..1, maps of 8 x 8 and 4 x 4, channels last, normalised in each cell."""
        centred = ((picture_srgb - 0.45) / 0.225).contiguous(memory_format=torch.channels_last)
        finer = self.finer(functional.interpolate(centred, _SIDE, mode="bilinear"))
        return [functional.layer_norm(x.movedim(1, -1), x.shape[1:2]) for x in (finer, self.coarser(finer))]
