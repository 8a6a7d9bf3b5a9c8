"""Choosing where the network runs."""

import torch

from nightcc_cli.errors import NightccError


def available_devices() -> list[str]:
    """Fastest first."""
    return ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available() + ["cpu"]


def choose_device(name: str) -> torch.device:
    available = available_devices()
    if name != "auto" and name not in available:
        raise NightccError(f"device {name} is not available here; choose from {', '.join(available)}")
    return torch.device(available[0] if name == "auto" else name)


def training_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it, which needs no loss scaling; float32 elsewhere."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.autocast("cpu", torch.bfloat16, device.type == "cpu" and torch.cpu._is_avx512_bf16_supported())
