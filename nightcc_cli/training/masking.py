"""Adaptive channel masking. Features are N x C x H x W."""

import numpy as np
import torch
from torch import Tensor

CANDIDATE_SHARE, MASK_CHANCE = 0.25, 0.2


def covariance(features: Tensor) -> Tensor:
    """Equation 4."""
    flat = features.flatten(2).float()
    return flat @ flat.mT / flat.shape[2]


def variance_matrix(plain: Tensor, augmented: Tensor) -> Tensor:
    """Equations 5 to 7, from the covariances of each image and of its night-augmented copy."""
    mean = (plain + augmented) / 2
    return (((plain - mean).square() + (augmented - mean).square()) / 2).mean(0)


def sensitivity(plain_features: Tensor, augmented_features: Tensor) -> Tensor:
    """Equation 8: how much each channel responds to light colour and noise."""
    return variance_matrix(covariance(plain_features), covariance(augmented_features)).mean(1)


def channels_to_keep(sensitivities: Tensor, images: int, rng: np.random.Generator) -> Tensor:
    """images x C of 1 or 0. Only the least sensitive channels are ever 0."""
    candidates = sensitivities.argsort()[: max(1, int(len(sensitivities) * CANDIDATE_SHARE))]
    keep = torch.ones(images, len(sensitivities), device=sensitivities.device)
    keep[:, candidates] = keep.new_tensor(rng.random((images, len(candidates))) >= MASK_CHANCE)
    return keep
