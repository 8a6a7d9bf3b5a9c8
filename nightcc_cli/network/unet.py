"""The network: a U-Net of ResNet blocks, from a small image in reference RGB to the light at each pixel."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from nightcc_cli.colour.spaces import REFERENCE
from nightcc_cli.network.architecture import Architecture
from nightcc_cli.network.backbone import FEATURE_WIDTHS, MobileNetV3
from nightcc_cli.network.chroma import constant, daylight, from_log_chroma, typical_level, unit
from nightcc_cli.network.layers import ResBlock, TransformerBlock, norm_layer
from nightcc_cli.runtime.arrays import Array

_INPUTS, _SKY_WIDTH = 6, 24
_BALANCED_TO_SRGB = tuple(REFERENCE.balanced_to().flat)
_SKY_GAIN = 6.0  # lets a new head learn at the slow rate that suits the trained network under it
_BACKBONE_DROPOUT, _BACKBONE_SCALE = 0.3, 0.3


class Prediction(NamedTuple):
    light: Tensor  # N x 3 x H x W, unit length, reference RGB
    error: Tensor  # N x H x W, expected angular error in degrees
    # N x 2 x H x W: the share of a pixel that is sky or its reflection, and the share of its cast that land keeps.
    sky_logits: Tensor | None = None


def _input_features(image: Tensor) -> Tensor:
    """Log-chroma, log-chroma about its mean, log brightness and validity. None depends on exposure."""
    balanced = image / daylight(image)
    balanced = balanced / typical_level(balanced)
    grey = balanced.mean(1, keepdim=True)
    log_rgb = (balanced + 0.002 + 0.004 * grey).log()
    uv = log_rgb[:, ::2] - log_rgb[:, 1:2]
    trust = grey / (grey + 0.3)
    mean_uv = (uv * trust).sum((2, 3), keepdim=True) / (trust.sum((2, 3), keepdim=True) + 1e-6)
    valid = (grey > 0).to(image.dtype)
    return torch.cat([uv, 3 * (uv - mean_uv) * valid, 0.6 * (grey + 0.004).log() * valid, 1 - valid], 1)


def _encoded_srgb(image: Tensor) -> Tensor:
    """Grey-world balanced sRGB code values, with a soft shoulder: a photograph, as ImageNet knows them."""
    roots = image.sqrt()
    balanced = (roots / (roots.mean((2, 3), keepdim=True) + 1e-12)).square()
    srgb = (constant(_BALANCED_TO_SRGB, image.device).view(3, 3, 1, 1) * balanced[:, None]).sum(2).clamp(min=0.0)
    if srgb.requires_grad:  # the power is infinitely steep at black
        srgb = srgb.clamp(min=1e-12)
    return (srgb / (srgb + 3.2)) ** 0.45


class SkyHead(nn.Module):
    """What a sky is shows at the coarsest level, and where it ends at the finest."""

    def __init__(self, fine_width: int, coarse_width: int, patch: int) -> None:
        super().__init__()
        self.lateral = nn.Conv2d(coarse_width, _SKY_WIDTH, 1)
        self.conv = nn.Conv2d(fine_width, _SKY_WIDTH, 3, padding=1)
        self.out = nn.Sequential(nn.ReLU(), nn.Conv2d(_SKY_WIDTH, 2 * patch**2, 1), nn.PixelShuffle(patch))
        self.norm = nn.GroupNorm(1, coarse_width, affine=False)
        nn.init.zeros_(self.out.get_parameter("1.weight"))
        nn.init.constant_(self.out.get_parameter("1.bias"), -2 / _SKY_GAIN)

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        context = functional.interpolate(self.lateral(self.norm(coarse)), fine.shape[2:], mode="bilinear")
        return _SKY_GAIN * self.out(self.conv(fine) + context).float()


class UNet(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        widths, patch = architecture.widths, architecture.patch
        steps = list(pairwise(widths))

        def levels() -> nn.ModuleList:
            return nn.ModuleList(
                nn.Sequential(*(ResBlock(w, architecture.normalised) for _ in range(architecture.blocks)))
                for w in widths
            )

        # A checkpoint numbers the optimiser's state in this order, so new parts go last.
        self.stem = nn.Conv2d(_INPUTS, widths[0], patch, patch)
        self.encoder, self.decoder = levels(), levels()
        self.down = nn.ModuleList(nn.Conv2d(fine, coarse, 2, 2) for fine, coarse in steps)
        self.up = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps)
        self.backbone = MobileNetV3() if architecture.backbone else None
        self.backbone_proj = nn.ModuleList(nn.Linear(w, widths[-1]) for w in FEATURE_WIDTHS if architecture.backbone)
        self.attention = nn.Sequential(*(TransformerBlock(widths[-1]) for _ in range(architecture.attention)))
        self.context = nn.Sequential(nn.Linear(sum(widths), widths[-1]), nn.ReLU(), nn.Linear(widths[-1], sum(widths)))
        # At each patch: expected error, two of colour, confidence. At each pixel: a share for each choice.
        choices = architecture.lights and architecture.lights + 1
        self.norm = norm_layer(widths[0], architecture.normalised)
        self.head = nn.Conv2d(widths[0], 4 + choices * patch**2, 1)
        with torch.no_grad():
            self.head.weight[:4] *= 0.1
            # Each light starts with a region of its own, or all would vote alike and never part.
            self.head.weight[4:] = 0.3 * torch.randn(choices, widths[0], 1, 1).repeat_interleave(patch**2, 0)
            self.head.get_parameter("bias")[4:] = 0
        self.sky_head = SkyHead(widths[0], widths[-1], patch) if architecture.sky else None
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _first_level(self, inputs: Tensor) -> Tensor:
        return self.encoder[0](self.stem(inputs.contiguous(memory_format=torch.channels_last)))

    def _with_backbone(self, x: Tensor, image: Tensor) -> Tensor:
        if self.backbone:
            for project, features in zip(self.backbone_proj, self.backbone(_encoded_srgb(image)), strict=True):
                projected = project(functional.dropout(features, _BACKBONE_DROPOUT, self.training))
                x = x + _BACKBONE_SCALE * functional.interpolate(projected.permute(0, 3, 1, 2), x.shape[2:])
        return x

    @torch.no_grad()
    def shift_lights(self, uv: Array) -> None:
        """Add a log-chroma to every light that this network will find."""
        self.head.get_parameter("bias")[1:3] += torch.from_numpy(uv)

    def features(self, image: Tensor) -> Tensor:
        """The feature map that channel masking measures and masks."""
        return self._first_level(_input_features(image))

    def forward(self, image: Tensor, channel_mask: Tensor | None = None) -> Prediction:
        """`image` is N x 3 x H x W, linear and not negative; black pixels are ignored. The mask is N x C."""
        inputs = _input_features(image)
        x = self._first_level(inputs)
        skips = [x if channel_mask is None else x * channel_mask[..., None, None].to(x.dtype)]
        for down, blocks in zip(self.down, self.encoder[1:], strict=True):
            skips.append(blocks(down(skips[-1])))
        skips[-1] = self.attention(self._with_backbone(skips[-1], image))
        pooled = torch.cat([functional.adaptive_avg_pool2d(skip, 1) for skip in skips], 1).flatten(1)
        context = self.context(pooled)[..., None, None].split(list(self.architecture.widths), 1)
        x = coarsest = self.decoder[-1](skips[-1] + context[-1])
        for level in reversed(range(len(self.up))):
            coarse = functional.interpolate(self.up[level](x) + context[level], scale_factor=2.0)
            x = self.decoder[level](coarse + skips[level])
        sky_logits = self.sky_head(x, coarsest) if self.sky_head else None
        with torch.autocast(x.device.type, enabled=False):
            return Prediction(*self._read_out(self.head(self.norm(x.float())).contiguous(), inputs[:, :2]), sky_logits)

    def _read_out(self, out: Tensor, uv: Tensor) -> tuple[Tensor, Tensor]:
        """The light and its expected error."""
        patch, size = self.architecture.patch, uv.shape[2:]
        log_error, offset, confidence, logits = out.split([1, 2, 1, self.head.out_channels - 4], 1)
        error = functional.interpolate(log_error.clamp(-4.0, 3.5) + 1, size, mode="bilinear").squeeze(1).exp()
        fine_offset = functional.interpolate(offset, size, mode="bilinear")
        if not self.architecture.lights:
            return from_log_chroma(fine_offset), error
        # Each pixel votes for its own colour less its surface's. A light is the confident mean of the votes in its
        # region, so one lamp gives a flat map, and a grey patch in one corner informs all the rest. On a surface that
        # it knows, a pixel may keep its own vote, which traces small pools and shadows.
        shares, own_share = functional.pixel_shuffle(logits, patch).softmax(1).split([self.architecture.lights, 1], 1)
        votes, own_vote = (functional.avg_pool2d(uv, patch) + offset).flatten(2), from_log_chroma(uv + fine_offset)
        weights = (functional.avg_pool2d(shares, patch).flatten(2) + 1e-6) * confidence.flatten(2).softmax(2)
        pooled_uv = votes @ (weights / weights.sum(2, keepdim=True)).transpose(1, 2)
        lights = from_log_chroma(pooled_uv[..., None]).squeeze(3)
        return unit((lights @ shares.flatten(2)).unflatten(2, size) + own_share * own_vote), error
