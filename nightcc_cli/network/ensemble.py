"""All that `correct` asks of a network, as one module that either runtime can run."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nightcc_cli.network.chroma import angular_error, unit
from nightcc_cli.network.uncertainty import light_uncertainty
from nightcc_cli.network.unet import Prediction, UNet


def _stacked(prediction: Prediction) -> Tensor:
    light, error, sky_logits = prediction
    sky = torch.zeros_like(light[:, :2]) if sky_logits is None else sky_logits.sigmoid()
    return torch.cat([light, error[:, None], sky], 1)


class MirrorEnsemble(nn.Module):
    """A photo's mirror image is a second opinion: the mean is more accurate, and disagreement is a warning."""

    def __init__(self, network: UNet, paper_uncertainty: bool) -> None:
        super().__init__()
        self.network, self.paper_uncertainty = network, paper_uncertainty

    def forward(self, first_view: Tensor, second_view: Tensor) -> Tensor:
        """From the same photos at the architecture's two sizes, each N x S x S x 3 in reference RGB.

        The result is at the second size. Its channels are the unit light (3), its expected error in degrees, the two
        sky maps in 0..1, and then the paper's uncertainty in degrees if that was asked for.
        """
        image, other_image = (view.permute(0, 3, 1, 2).contiguous() for view in (first_view, second_view))
        first = functional.interpolate(_stacked(self.network(image)), other_image.shape[2:], mode="bilinear")
        second = _stacked(self.network(other_image.flip(3))).flip(3)
        mean, first_light = (first + second) / 2, unit(first[:, :3])
        light = unit(first_light + second[:, :3])
        uncertainty = (mean[:, 3].square() + (angular_error(first_light, second[:, :3]) / 2).square()).sqrt()
        planes = [light, uncertainty[:, None], mean[:, 4:]]
        if self.paper_uncertainty:
            planes.append(light_uncertainty(self.network, other_image, light)[:, None])
        return torch.cat(planes, 1).permute(0, 2, 3, 1)
