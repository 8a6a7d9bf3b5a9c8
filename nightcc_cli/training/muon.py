"""Muon (Jordan et al., 2024) for convolutions, which torch.optim.Muon does not take."""

from collections.abc import Iterable

import torch
from torch import Tensor


def orthogonalise(matrix: Tensor) -> Tensor:
    """Push every singular value of a wide matrix near 1, by Newton-Schulz iteration."""
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Muon(torch.optim.Optimizer):
    """Steps are scaled to the size of Adam's, so that both take one learning rate."""

    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 0.07)
                ahead = weight.grad.lerp(momentum, 0.93).movedim(1, -1)  # channels-last makes this a plain view
                matrix = ahead.flatten(1)
                update = orthogonalise(matrix) if len(matrix) <= matrix.shape[1] else orthogonalise(matrix.T).T
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(
                    update.reshape(ahead.shape).movedim(-1, 1), alpha=-group["lr"] * 0.2 * max(matrix.shape) ** 0.5
                )
