"""Muon (Jordan et al., 2024) for convolutions, which torch.optim.Muon does not take."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push every singular value of each matrix in a stack near 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    x = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Muon(torch.optim.Optimizer):
    """Steps are scaled to the size of Adam's, so that both take one learning rate."""

    def __init__(self, weights: Iterable[Tensor], lr: Tensor, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    def _look_ahead(self, weight: Tensor) -> Tensor:
        if not self.state[weight]:
            self.state[weight]["momentum"] = torch.zeros_like(weight)
        assert weight.grad is not None
        momentum = self.state[weight]["momentum"].lerp_(weight.grad, 0.07)
        return weight.grad.lerp(momentum, 0.93).movedim(1, -1)  # channels-last makes this a plain view

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape, kept = defaultdict(list), 1 - group["lr"] * group["weight_decay"]
            for weight in group["params"]:
                by_shape[weight.shape].append(weight)
            for weights in by_shape.values():
                ahead = torch.stack([self._look_ahead(weight) for weight in weights])
                updates = orthogonalise(ahead.flatten(2)).float()
                updates = updates * (group["lr"] * 0.2 * max(updates.shape[1:]) ** 0.5)
                for weight, update in zip(weights, updates.reshape(ahead.shape), strict=True):
                    weight.mul_(kept).sub_(update.movedim(-1, 1))
