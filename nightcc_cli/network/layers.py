"""The U-Net's blocks. Feature maps are N x C x H x W."""

import math
from collections import OrderedDict

import torch
from torch import Tensor, nn

from nightcc_cli.network.architecture import HEAD_WIDTH


class GroupNorm(nn.GroupNorm):
    """On a GPU, torch's own would copy a half-precision, channels-last map three times over."""

    def forward(self, x: Tensor) -> Tensor:
        return self.from_moments(x) if x.dtype == torch.float16 else super().forward(x)

    def from_moments(self, x: Tensor) -> Tensor:
        cells, groups = x.permute(0, 2, 3, 1).flatten(1, 2), (len(x), self.num_groups, -1)
        with torch.autocast(x.device.type, enabled=False):
            mean = cells.mean(1, dtype=torch.float32).view(groups).mean(2, keepdim=True)
            norms = torch.linalg.vector_norm(cells, dim=1, dtype=torch.float32).view(groups)
            variance = (norms.square().mean(2, keepdim=True) / cells.shape[1] - mean.square()).clamp(min=0)
            scale = self.weight.view(groups[1:]) * (variance + self.eps).rsqrt()
            shift = self.bias.view(groups[1:]) - mean * scale
            return torch.addcmul(shift.view(len(x), -1, 1, 1).to(x.dtype), x, scale.view(len(x), -1, 1, 1).to(x.dtype))


def norm_layer(width: int, normalised: bool) -> nn.Module:
    """Never batch normalisation: an image's result must not depend on its neighbours."""
    return GroupNorm(math.gcd(width, 32), width) if normalised else nn.Identity()


class ResBlock(nn.Module):
    def __init__(self, width: int, normalised: bool) -> None:
        super().__init__()
        self.norm = norm_layer(width, normalised)
        self.conv1 = nn.Conv2d(width, width, 3, padding=1)
        self.conv2 = nn.Conv2d(width, width, 3, padding=1, bias=False)
        nn.init.kaiming_normal_(self.conv1.weight)
        nn.init.zeros_(self.conv2.weight)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv2(self.norm(self.conv1(x)).relu_()).add_(x)


class TransformerBlock(nn.Module):
    """Self-attention over a map's cells. torch's own fails under CPU autocast when it has no gradients."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attn_norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.out = nn.Linear(width, width, bias=False)
        self.mlp_norm = nn.LayerNorm(width)
        fc1, fc2 = nn.Linear(width, 2 * width), nn.Linear(2 * width, width, bias=False)
        self.mlp = nn.Sequential(OrderedDict(fc1=fc1, act=nn.ReLU(), fc2=fc2))
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(fc2.weight)

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.permute(0, 2, 3, 1)
        qkv = self.qkv(self.attn_norm(tokens)).flatten(1, 2)
        query, key, value = qkv.unflatten(2, (3, -1, HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        # For so few cells, a CPU learns this several times as fast as scaled_dot_product_attention.
        attended = (query * HEAD_WIDTH**-0.5 @ key.transpose(2, 3)).softmax(3) @ value
        tokens = tokens + self.out(attended.transpose(1, 2).reshape(tokens.shape))
        return (tokens + self.mlp(self.mlp_norm(tokens))).permute(0, 3, 1, 2)
