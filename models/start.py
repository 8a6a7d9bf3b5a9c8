"""Write the shipped architecture untrained, with ImageNet weights in its backbone: start.py OUT"""

import sys
from collections.abc import Iterator
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn.utils.fusion import fuse_conv_bn_weights

from nightcc_cli.network.architecture import Architecture
from nightcc_cli.network.backbone import FrozenConv
from nightcc_cli.network.unet import UNet
from nightcc_cli.network.weights import save_network

ARCHITECTURE = Architecture(widths=(48, 96, 192), lights=8, attention=6, backbone=True, mirror_size=80, sky=True)
PRETRAINED = "timm/mobilenetv3_small_100.lamb_in1k"
BLOCKS_A_STAGE = (1, 2, 3, 2, 3)


def layer_names() -> Iterator[tuple[str, str | None]]:
    """Each convolution's name in timm's file and its batch normalisation's, in the order that they run."""
    yield "conv_stem", "bn1"
    for stage, count in enumerate(BLOCKS_A_STAGE):
        for block in (f"blocks.{stage}.{number}" for number in range(count)):
            se = [] if stage == 1 else ["se.conv_reduce", "se.conv_expand"]
            norms = (f"{block}.bn{number}" for number in (1, 2, 3))
            for name in ["conv_pw", "conv_dw", *se, "conv_pwl"] if stage else ["conv_dw", *se, "conv_pw"]:
                yield f"{block}.{name}", None if name in se else next(norms)
    yield "blocks.5.0.conv", "blocks.5.0.bn1"


def write_untrained(out: Path) -> None:
    network, source = UNet(ARCHITECTURE), load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
    layers = [module for module in network.modules() if isinstance(module, FrozenConv)]
    for layer, (name, norm) in zip(layers, layer_names(), strict=True):
        weight, bias = source[f"{name}.weight"], source.get(f"{name}.bias")
        if norm:
            mean, variance, scale, shift = (
                source[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
            )
            weight, bias = fuse_conv_bn_weights(weight, bias, mean, variance, 1e-5, scale, shift)
        layer.load_state_dict({"weight": weight, "bias": bias})
    save_network(network, [], out, overwrite=True)


if __name__ == "__main__":
    torch.manual_seed(0)
    write_untrained(Path(sys.argv[1]))
