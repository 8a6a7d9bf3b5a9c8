"""The network: a U-Net of ResNet blocks, from a small image in reference RGB to the light at each pixel."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from nightcc_cli.colour.spaces import REFERENCE, REFERENCE_DAYLIGHT
from nightcc_cli.estimate import recogniser

_INPUTS, _HEAD_WIDTH = 6, 32
_BALANCED_TO_SRGB = tuple(REFERENCE.balanced_to().flat)


@dataclass(frozen=True)
class Architecture:
    size: int = 64  # side of the square input and output
    widths: tuple[int, ...] = (32, 64, 96, 128)
    blocks: int = 1  # a level, on the way down and again on the way up
    patch: int = 2  # the first level works on patches of this side
    lights: int = 6  # colours that the map is mixed from; 0 predicts each pixel freely
    normalised: bool = False  # group normalisation, which wide networks need under Adam
    attention: int = 0  # transformer layers at the coarsest level, which compare distant surfaces
    recogniser: bool = False  # frozen ImageNet features, also at the coarsest level
    mirror_size: int = 0  # side of the mirror image that `correct` also asks about; 0 is `size`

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
        if self.attention and self.widths[-1] % _HEAD_WIDTH:
            raise ValueError(f"attention needs a width that is a multiple of {_HEAD_WIDTH}")

    @property
    def view_sizes(self) -> tuple[int, int]:
        return self.size, self.mirror_size or self.size

    @property
    def least_weights(self) -> int:
        """Those of the blocks and attention layers alone."""
        return 36 * self.blocks * sum(w * w for w in self.widths) + 8 * self.attention * self.widths[-1] ** 2


class Prediction(NamedTuple):
    light: Tensor  # N x 3 x H x W, unit length, reference RGB
    error: Tensor  # N x H x W, expected angular error in degrees


@cache
@torch.inference_mode(False)
def constant(values: tuple[float, ...], device: torch.device) -> Tensor:
    """N x 1 x 1, made once: a CUDA graph cannot hold a copy from the host."""
    return torch.tensor(values, dtype=torch.float32, device=device).view(-1, 1, 1)


def daylight(like: Tensor) -> Tensor:
    return constant(tuple(REFERENCE_DAYLIGHT), like.device)


def unit(rgb: Tensor) -> Tensor:
    return rgb * (rgb.square().sum(1, keepdim=True) + 1e-20).rsqrt()


def typical_level(image: Tensor) -> Tensor:
    """Each image's brightness (N x 1 x 1 x 1), little moved by lamps and not at all by masked pixels."""
    grey = image.mean(1, keepdim=True)
    return (grey.sqrt().sum((2, 3), keepdim=True) / (grey > 0).sum((2, 3), keepdim=True).clamp(min=1)).square() + 1e-20


def _describe(image: Tensor) -> Tensor:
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


def _as_picture(image: Tensor) -> Tensor:
    """Grey-world balanced sRGB code values, with a soft shoulder: a photograph, as ImageNet knows them."""
    roots = image.sqrt()
    balanced = (roots / (roots.mean((2, 3), keepdim=True) + 1e-12)).square()
    srgb = (constant(_BALANCED_TO_SRGB, image.device).view(3, 3, 1, 1) * balanced[:, None]).sum(2).clamp(min=0)
    return (srgb / (srgb + 3.2)) ** 0.45


def _colour(uv: Tensor) -> Tensor:
    """Log-chroma about daylight (axis 1) to unit reference RGB."""
    red, blue = uv.clamp(-5, 5).exp().unbind(1)
    return unit(torch.stack([red, torch.ones_like(red), blue], 1) * daylight(uv))


def _norm(width: int, normalised: bool) -> nn.Module:
    """Never batch normalisation: an image's result must not depend on its neighbours."""
    return nn.GroupNorm(math.gcd(width, 32), width) if normalised else nn.Identity()


class ResBlock(nn.Module):
    def __init__(self, width: int, normalised: bool) -> None:
        super().__init__()
        self.norm = _norm(width, normalised)
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = nn.Conv2d(width, width, 3, padding=1, bias=False)
        nn.init.kaiming_normal_(self.first.weight)
        nn.init.zeros_(self.second.weight)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.norm(self.first(x)).relu_()).add_(x)


class Attention(nn.Module):
    """A transformer layer over a map's cells. torch's own fails under CPU autocast when it has no gradients."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.ask = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width, bias=False))
        self.answer = nn.Linear(width, width, bias=False)
        last = nn.Linear(2 * width, width, bias=False)
        self.digest = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), last)
        nn.init.zeros_(self.answer.weight)
        nn.init.zeros_(last.weight)

    def forward(self, x: Tensor) -> Tensor:
        cells = x.movedim(1, -1)
        query, key, value = self.ask(cells).flatten(1, 2).unflatten(2, (3, -1, _HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        # For so few cells, a CPU learns this several times as fast as scaled_dot_product_attention.
        heard = (query * _HEAD_WIDTH**-0.5 @ key.mT).softmax(3) @ value
        cells = cells + self.answer(heard.transpose(1, 2).reshape(cells.shape))
        return (cells + self.digest(cells)).movedim(-1, 1)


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

        self.stem = nn.Conv2d(_INPUTS, widths[0], patch, patch)
        self.encoder, self.decoder = levels(), levels()
        self.down = nn.ModuleList(nn.Conv2d(fine, coarse, 2, 2) for fine, coarse in steps)
        self.up = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps)
        self.recogniser = recogniser.Recogniser() if architecture.recogniser else None
        self.recognised = nn.ModuleList(nn.Linear(w, widths[-1]) for w in recogniser.WIDTHS if architecture.recogniser)
        self.attention = nn.Sequential(*(Attention(widths[-1]) for _ in range(architecture.attention)))
        self.context = nn.Sequential(nn.Linear(sum(widths), widths[-1]), nn.ReLU(), nn.Linear(widths[-1], sum(widths)))
        # At each patch: expected error, two of colour, confidence. At each pixel: a share for each choice.
        choices = architecture.lights and architecture.lights + 1
        self.norm = _norm(widths[0], architecture.normalised)
        self.head = nn.Conv2d(widths[0], 4 + choices * patch**2, 1)
        with torch.no_grad():
            self.head.weight[:4] *= 0.1
            # Each light starts with a region of its own, or all would vote alike and never part.
            self.head.weight[4:] = 0.3 * torch.randn(choices, widths[0], 1, 1).repeat_interleave(patch**2, 0)
            self.head.get_parameter("bias")[4:] = 0
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _first_level(self, described: Tensor) -> Tensor:
        return self.encoder[0](self.stem(described.contiguous(memory_format=torch.channels_last)))

    def _with_recognition(self, x: Tensor, image: Tensor) -> Tensor:
        if self.recogniser:
            for project, features in zip(self.recognised, self.recogniser(_as_picture(image)), strict=True):
                projected = project(functional.dropout(features, 0.3, self.training))
                x = x + 0.3 * functional.interpolate(projected.movedim(-1, 1), x.shape[2:])
        return x

    def features(self, image: Tensor) -> Tensor:
        """The feature map that channel masking measures and masks."""
        return self._first_level(_describe(image))

    def forward(self, image: Tensor, keep: Tensor | None = None) -> Prediction:
        """`image` is N x 3 x H x W, linear and not negative; black pixels are ignored. `keep` scales the features."""
        described = _describe(image)
        x = self._first_level(described)
        skips = [x if keep is None else x * keep[..., None, None].to(x.dtype)]
        for down, blocks in zip(self.down, self.encoder[1:], strict=True):
            skips.append(blocks(down(skips[-1])))
        skips[-1] = self.attention(self._with_recognition(skips[-1], image))
        summary = torch.cat([functional.adaptive_avg_pool2d(skip, 1) for skip in skips], 1).flatten(1)
        context = self.context(summary)[..., None, None].split(list(self.architecture.widths), 1)
        x = self.decoder[-1](skips[-1] + context[-1])
        for level in reversed(range(len(self.up))):
            coarse = functional.interpolate(self.up[level](x) + context[level], scale_factor=2.0)
            x = self.decoder[level](coarse + skips[level])
        with torch.autocast(x.device.type, enabled=False):
            return self._read_out(self.head(self.norm(x.float())).contiguous(), described[:, :2])

    def _read_out(self, out: Tensor, uv: Tensor) -> Prediction:
        patch, size = self.architecture.patch, uv.shape[2:]
        log_error, offset, confidence, logits = out.split([1, 2, 1, out.shape[1] - 4], 1)
        error = functional.interpolate(log_error.clamp(-4, 3.5) + 1, size, mode="bilinear").squeeze(1).exp()
        fine_offset = functional.interpolate(offset, size, mode="bilinear")
        if not self.architecture.lights:
            return Prediction(_colour(fine_offset), error)
        # Each pixel votes for its own colour less its surface's. A light is the confident mean of the votes in its
        # region, so one lamp gives a flat map, and a grey patch in one corner informs all the rest. On a surface that
        # it knows, a pixel may keep its own vote, which traces small pools and shadows.
        shares, own_share = functional.pixel_shuffle(logits, patch).softmax(1).split([self.architecture.lights, 1], 1)
        votes, own_vote = (functional.avg_pool2d(uv, patch) + offset).flatten(2), _colour(uv + fine_offset)
        weights = (functional.avg_pool2d(shares, patch).flatten(2) + 1e-6) * confidence.flatten(2).softmax(2)
        lights = _colour((votes @ (weights / weights.sum(2, keepdim=True)).mT)[..., None]).squeeze(3)
        return Prediction(unit((lights @ shares.flatten(2)).unflatten(2, size) + own_share * own_vote), error)
