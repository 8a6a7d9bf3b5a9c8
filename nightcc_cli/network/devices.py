"""Choosing where the network runs. torch is asked only on a machine that may have a GPU."""

import ctypes
import platform
import sys

from nightcc_cli.errors import NightccError


def _may_have_gpu() -> bool:
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    try:
        return bool(ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"))
    except OSError:
        return False


def available_devices() -> list[str]:
    """Fastest first."""
    if not _may_have_gpu():
        return ["cpu"]
    import torch

    return ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available() + ["cpu"]


def choose_device(name: str) -> str:
    available = ["cpu"] if name == "cpu" else available_devices()
    if name != "auto" and name not in available:
        raise NightccError(f"device {name} is not available here; choose from {', '.join(available)}")
    return available[0] if name == "auto" else name
