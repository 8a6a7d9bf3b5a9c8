"""A student, the teacher that averages it, and one step of learning."""

import copy

import numpy as np
import torch
from torch import Tensor, distributed

from nightcc_cli.network.chroma import unit
from nightcc_cli.network.replay import Batch, Replayed
from nightcc_cli.network.uncertainty import light_uncertainty
from nightcc_cli.network.unet import UNet
from nightcc_cli.training import losses, masking
from nightcc_cli.training.muon import Muon
from nightcc_cli.training.recipe import Recipe


def training_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it, which needs no loss scaling; float32 elsewhere."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.autocast("cpu", torch.bfloat16, device.type == "cpu" and torch.cpu._is_avx512_bf16_supported())


@torch.no_grad()
def update_teacher(teacher: torch.nn.Module, student: torch.nn.Module, momentum: float | Tensor) -> None:
    """Equation 1."""
    share = 1 - momentum
    for average, latest in zip(teacher.parameters(), student.parameters(), strict=True):
        average.lerp_(latest, share)


def learning_rate(recipe: Recipe, step: int) -> float:
    left = 1 - step / recipe.steps
    warm_up = min(1, (step + 1) / min(100, recipe.steps / 10))
    if recipe.decay_stairs:
        return recipe.learning_rate * warm_up * float(np.ceil(left * recipe.decay_stairs)) / recipe.decay_stairs
    return recipe.learning_rate * warm_up * min(1, left / 0.8)


class MeanTeacher:
    """With no night batch this is plain supervised training, and the teacher is its weight average."""

    def __init__(self, network: UNet, recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device = recipe, device
        self.student = copy.deepcopy(network).to(device).requires_grad_().train()
        self.teacher = copy.deepcopy(self.student).requires_grad_(False).eval()
        self._anchor = copy.deepcopy(self.teacher) if recipe.anchored or recipe.sky_anchored else None
        hidden: list[Tensor] = []
        others: list[Tensor] = []
        for name, weight in self.student.named_parameters():
            is_hidden = recipe.optimiser == "muon" and weight.ndim > 1 and not name.startswith(("stem", "head"))
            (hidden if is_hidden else others).append(weight)
        # What changes from step to step is held in tensors, which a CUDA graph reads afresh.
        rate, self._momentum = torch.zeros((), device=device), torch.zeros((), device=device)
        self._masking_rng = np.random.default_rng(recipe.seed)
        replayed = device.type == "cuda" and not (recipe.masking or distributed.is_initialized())
        self._learn = Replayed(self._descend) if replayed else self._descend
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.Adam(others, rate, capturable=device.type == "cuda")
        ]
        if hidden:
            self.optimisers.append(Muon(hidden, rate, recipe.weight_decay))

    def step(self, step: int, batch: Batch) -> Tensor:
        """Learn from one batch, and return its loss (equations 2 and 11)."""
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"].fill_(learning_rate(self.recipe, step))
        # A teacher that starts from random weights must forget them quickly.
        self._momentum.fill_(min(self.recipe.momentum, 1 if "night" in batch else step / (step + 10)))
        self._masking_rng = np.random.default_rng([self.recipe.seed, step])
        torch.default_generator.manual_seed(self.recipe.seed + step)  # for dropout, so that resuming is exact
        return self._learn({name: tensor.to(self.device, non_blocking=True) for name, tensor in batch.items()})

    def _descend(self, batch: Batch) -> Tensor:
        with training_precision(self.device):
            prediction = self.student(batch["image"])
            anchor = self._anchor(batch["image"]) if self._anchor else None
            target = anchor.light if anchor and self.recipe.anchored else batch["light"]
            loss = losses.supervised_loss(batch["image"], prediction.light, target, batch["weight"])
            if prediction.sky_logits is not None:
                sky = anchor.sky_logits.sigmoid() if anchor else batch["sky"]
                loss = loss + losses.sky_loss(prediction.sky_logits, sky, batch["sky_weight"])
            if "night" in batch:
                loss = loss + self.recipe.night_weight * self._night_loss(batch)
        self.student.zero_grad()
        (loss + losses.error_loss(prediction, batch["light"], batch["weight"])).backward()
        if distributed.is_initialized():
            self._share_gradients()
        torch.nn.utils.clip_grad_norm_(self.student.parameters(), 30)
        for optimiser in self.optimisers:
            with training_precision(self.device):
                optimiser.step()
        update_teacher(self.teacher, self.student, self._momentum)
        return loss.detach()

    def _night_loss(self, batch: Batch) -> Tensor:
        night, channel_mask = batch["night"], None
        with torch.no_grad():
            light = self.teacher(night).light
            uncertainty = light_uncertainty(self.teacher, night, light) if self.recipe.uncertainty else 0 * light[:, 0]
            if self.recipe.masking:
                sensitivities = masking.sensitivity(*(self.student.features(batch[n]) for n in ("day", "day_as_night")))
                channel_mask = masking.channels_to_keep(sensitivities, len(night), self._masking_rng)
        student_light = self.student(batch["night_for_student"], channel_mask).light
        return losses.unsupervised_loss(night * batch["tint"], student_light, unit(light * batch["tint"]), uncertainty)

    def _share_gradients(self) -> None:
        gradients = [weight.grad for weight in self.student.parameters() if weight.grad is not None]
        flat = torch.cat([gradient.flatten() for gradient in gradients]) / distributed.get_world_size()
        distributed.all_reduce(flat)
        for gradient, shared in zip(gradients, flat.split([g.numel() for g in gradients]), strict=True):
            gradient.copy_(shared.view(gradient.shape))

    def state(self) -> dict[str, Tensor]:
        tensors = {f"student.{name}": tensor for name, tensor in self.student.state_dict().items()}
        tensors |= {f"teacher.{name}": tensor for name, tensor in self.teacher.state_dict().items()}
        for number, optimiser in enumerate(self.optimisers):
            for index, slots in optimiser.state_dict()["state"].items():
                tensors |= {f"optimiser{number}.{index}.{slot}": tensor for slot, tensor in slots.items()}
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.student.load_state_dict(section(tensors, "student"))
        self.teacher.load_state_dict(section(tensors, "teacher"))
        for number, optimiser in enumerate(self.optimisers):
            state: dict[int, dict[str, Tensor]] = {}
            for name, tensor in section(tensors, f"optimiser{number}").items():
                index, slot = name.split(".")
                weight = optimiser.param_groups[0]["params"][int(index)]
                state.setdefault(int(index), {})[slot] = (
                    torch.empty_like(weight).copy_(tensor) if tensor.ndim else tensor
                )
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


def section(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {name.partition(".")[2]: tensor for name, tensor in tensors.items() if name.startswith(f"{prefix}.")}
