"""The paper's losses, and those that teach the network its own error and what is sky."""

from torch import Tensor
from torch.nn import functional

from nightcc_cli.network.chroma import angular_error, surface, typical_level
from nightcc_cli.network.unet import Prediction

L1_WEIGHT, ANGULAR_WEIGHT = 100.0, 1.0
FULLY_UNCERTAIN_DEGREES = 10.0
SKY_WEIGHT = 8.0  # degrees that a nat is worth


def pixel_loss(image: Tensor, light: Tensor, true_light: Tensor) -> Tensor:
    """100 x L1 between the surface images + 1 x degrees between the lights, at each pixel."""
    exposed = image * (0.1 / typical_level(image))
    exposed = exposed / exposed.amax(1, keepdim=True).clamp(min=0.5) * 0.5  # or lamps would outweigh the scene
    l1 = (surface(exposed, light) - surface(exposed, true_light)).abs().mean(1)
    return L1_WEIGHT * l1 + ANGULAR_WEIGHT * angular_error(light, true_light)


def labelled_mean(values: Tensor, weight: Tensor) -> Tensor:
    """The mean over each image's labelled pixels, then over images."""
    return ((values * weight).sum((1, 2)) / weight.sum((1, 2)).clamp(min=1e-6)).mean()


def supervised_loss(image: Tensor, light: Tensor, true_light: Tensor, weight: Tensor) -> Tensor:
    """Equation 9."""
    return labelled_mean(pixel_loss(image, light, true_light), weight)


def unsupervised_loss(image: Tensor, light: Tensor, teacher_light: Tensor, uncertainty_degrees: Tensor) -> Tensor:
    """Equation 10."""
    uncertainty = (uncertainty_degrees / FULLY_UNCERTAIN_DEGREES).clamp(max=1)
    return ((1 - uncertainty) * pixel_loss(image, light, teacher_light)).mean()


def sky_loss(logits: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
    """Cross-entropy on both of a Prediction's sky maps. The cast that land keeps counts only on land."""
    sky, kept_cast = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none").unbind(1)
    return SKY_WEIGHT * ((sky + 0.5 * kept_cast * (1 - truth[:, 0])) * weight).mean()


def exponential_nll(expected: Tensor, actual: Tensor, weight: Tensor) -> Tensor:
    """The negative log-likelihood of an exponential distribution, least when `expected` is the mean of `actual`."""
    return labelled_mean(actual / expected + expected.log(), weight)


def error_loss(prediction: Prediction, true_light: Tensor, weight: Tensor) -> Tensor:
    return exponential_nll(prediction.error, angular_error(prediction.light.detach(), true_light), weight)
