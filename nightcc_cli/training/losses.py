"""The paper's losses, and the loss that teaches the network its own error."""

from torch import Tensor

from nightcc_cli.estimate.uncertainty import angular_error, surface
from nightcc_cli.estimate.unet import Prediction, typical_level

L1_WEIGHT, ANGULAR_WEIGHT = 100.0, 1.0
FULLY_UNCERTAIN_DEGREES = 10.0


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


def error_loss(prediction: Prediction, true_light: Tensor, weight: Tensor) -> Tensor:
    """The negative log-likelihood of an exponential distribution, least when `error` is the mean error."""
    actual = angular_error(prediction.light.detach(), true_light)
    return labelled_mean(actual / prediction.error + prediction.error.log(), weight)
