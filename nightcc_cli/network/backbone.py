"""Features that say what things are: MobileNetV3-Small (Howard et al., 2019), learned on ImageNet and kept frozen.

A few thousand labelled photos are too few to learn grass, brick and skin from; a network learns them by heart instead.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional


class BlockShape(NamedTuple):
    kernel: int
    expanded: int
    outputs: int
    squeezed: int  # 0 for no squeeze-and-excitation
    stride: int


FEATURE_WIDTHS = (48, 576)
_BLOCKS = (
    BlockShape(3, 16, 16, 8, 2),
    BlockShape(3, 72, 24, 0, 2),
    BlockShape(3, 88, 24, 0, 1),
    BlockShape(5, 96, 40, 24, 2),
    BlockShape(5, 240, 40, 64, 1),
    BlockShape(5, 240, 40, 64, 1),
    BlockShape(5, 120, 48, 32, 1),
    BlockShape(5, 144, 48, 40, 1),
    BlockShape(5, 288, 96, 72, 2),
    BlockShape(5, 576, 96, 144, 1),
    BlockShape(5, 576, 96, 144, 1),
)
_INPUT_SIDE, _STEM_WIDTH, _RELU_BLOCKS, _STRIDE_16_BLOCKS = 128, 16, 3, 8
_IMAGENET_MEAN, _IMAGENET_STD = 0.45, 0.225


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


class SqueezeExcite(nn.Module):
    def __init__(self, width: int, squeezed: int) -> None:
        super().__init__()
        self.conv_reduce, self.conv_expand = FrozenConv(width, squeezed), FrozenConv(squeezed, width)

    def forward(self, x: Tensor) -> Tensor:
        gates = functional.hardsigmoid(self.conv_expand(self.conv_reduce(x.mean((2, 3), keepdim=True)).relu_()))
        return x * gates if x.requires_grad else x.mul_(gates)


class InvertedResidual(nn.Module):
    def __init__(self, inputs: int, shape: BlockShape, act: nn.Module) -> None:
        super().__init__()
        self.act, self.has_skip = act, shape.stride == 1 and inputs == shape.outputs
        self.conv_pw = FrozenConv(inputs, shape.expanded) if shape.expanded > inputs else None
        self.conv_dw = FrozenConv(shape.expanded, shape.expanded, shape.kernel, shape.stride, shape.expanded)
        self.se = SqueezeExcite(shape.expanded, shape.squeezed) if shape.squeezed else nn.Identity()
        self.conv_pwl = FrozenConv(shape.expanded, shape.outputs)

    def forward(self, x: Tensor) -> Tensor:
        expanded = self.act(self.conv_pw(x)) if self.conv_pw else x
        y = self.conv_pwl(self.se(self.act(self.conv_dw(expanded))))
        return y.add_(x) if self.has_skip else y


class MobileNetV3(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        widths = [_STEM_WIDTH, *(shape.outputs for shape in _BLOCKS)]
        self.conv_stem = FrozenConv(3, _STEM_WIDTH, 3, 2)
        self.blocks = nn.Sequential(
            *(
                InvertedResidual(widths[number], shape, nn.ReLU(True) if number < _RELU_BLOCKS else nn.Hardswish(True))
                for number, shape in enumerate(_BLOCKS)
            )
        )
        self.conv_head = FrozenConv(widths[-1], FEATURE_WIDTHS[1])

    def forward(self, encoded_srgb: Tensor) -> list[Tensor]:
        """From N x 3 x H x W code values in 0..1, maps of 8 x 8 and 4 x 4, channels last, normalised in each cell."""
        x = ((encoded_srgb - _IMAGENET_MEAN) / _IMAGENET_STD).contiguous(memory_format=torch.channels_last)
        x = functional.hardswish(self.conv_stem(functional.interpolate(x, _INPUT_SIDE, mode="bilinear")), True)
        fine = self.blocks[:_STRIDE_16_BLOCKS](x)
        coarse = functional.hardswish(self.conv_head(self.blocks[_STRIDE_16_BLOCKS:](fine)), True)
        maps = zip((fine, coarse), FEATURE_WIDTHS, strict=True)
        return [functional.layer_norm(features.permute(0, 2, 3, 1), (width,)) for features, width in maps]
