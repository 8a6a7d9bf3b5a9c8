"""Write the untrained network that the recipe starts from, with ImageNet weights in its recogniser: start.py OUT"""

import sys
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn.utils.fusion import fuse_conv_bn_weights

from nightcc_cli.estimate.model_file import Model, save_model
from nightcc_cli.estimate.recogniser import FrozenConv
from nightcc_cli.estimate.unet import Architecture, UNet

ARCHITECTURE = Architecture(widths=(48, 96, 192), lights=8, attention=6, recogniser=True, mirror_size=80)
PRETRAINED = "timm/mobilenetv3_small_100.lamb_in1k"
BLOCKS_A_STAGE = (1, 2, 3, 2, 3)


def layer_names():
    """Each convolution's name in timm's file and its batch normalisation's, in the order that they run."""
    yield "conv_stem", "bn1"
    for stage, count in enumerate(BLOCKS_A_STAGE):
        for block in (f"blocks.{stage}.{number}" for number in range(count)):
            gate = [] if stage == 1 else ["se.conv_reduce", "se.conv_expand"]
            norms = (f"{block}.bn{number}" for number in (1, 2, 3))
            for name in ["conv_pw", "conv_dw", *gate, "conv_pwl"] if stage else ["conv_dw", *gate, "conv_pw"]:
                yield f"{block}.{name}", None if name in gate else next(norms)
    yield "blocks.5.0.conv", "blocks.5.0.bn1"


def starting_network(architecture: Architecture) -> UNet:
    torch.manual_seed(0)
    network, source = UNet(architecture), load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
    layers = [module for module in network.modules() if isinstance(module, FrozenConv)]
    for layer, (name, norm) in zip(layers, layer_names(), strict=True):
        weight, bias = source[f"{name}.weight"], source.get(f"{name}.bias")
        if norm:
            mean, variance, scale, shift = (
                source[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
            )
            weight, bias = fuse_conv_bn_weights(weight, bias, mean, variance, 1e-5, scale, shift)
        layer.load_state_dict({"weight": weight, "bias": bias})
    return network


if __name__ == "__main__":
    save_model(Model(starting_network(ARCHITECTURE), []), Path(sys.argv[1]), overwrite=True)
