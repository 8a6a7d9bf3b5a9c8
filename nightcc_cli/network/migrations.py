"""Bringing models and checkpoints of earlier formats up to date."""

import re
from typing import Any

# Format 3 names each part as timm and the papers do. These are tried in order.
_RENAMED_IN_3 = (
    (r"\.first\.", ".conv1."),
    (r"\.second\.", ".conv2."),
    (r"\.ask\.0\.", ".attn_norm."),
    (r"\.ask\.1\.", ".qkv."),
    (r"\.answer\.", ".out."),
    (r"\.digest\.0\.", ".mlp_norm."),
    (r"\.digest\.1\.", ".mlp.fc1."),
    (r"\.digest\.3\.", ".mlp.fc2."),
    (r"\brecognised\.", "backbone_proj."),
    (r"\brecogniser\.finer\.0\.", "backbone.conv_stem."),
    (r"\brecogniser\.coarser\.3\.", "backbone.conv_head."),
    (r"\brecogniser\.finer\.(\d)", lambda match: f"backbone.blocks.{int(match[1]) - 2}"),
    (r"\brecogniser\.coarser\.(\d)", lambda match: f"backbone.blocks.{int(match[1]) + 8}"),
    (r"(?<=blocks\.0)\.spread\.0\.|\.spread\.2\.", ".conv_dw."),
    (r"\.spread\.0\.", ".conv_pw."),
    (r"\.gate\.0\.", ".se.conv_reduce."),
    (r"\.gate\.2\.", ".se.conv_expand."),
    (r"\.narrow\.", ".conv_pwl."),
)


def _renamed(name: str) -> str:
    for old, new in _RENAMED_IN_3:
        name = re.sub(old, new, name)
    return name


def migrate[Weights](tensors: dict[str, Weights], facts: dict[str, Any]) -> dict[str, Weights]:
    """The tensors under today's names. `facts` is changed in place, but keeps its own format version."""
    is_checkpoint = facts["kind"] == "checkpoint"
    settings = facts["run" if is_checkpoint else "architecture"]
    if facts["format_version"] < 2:
        settings |= {"attention": 0, "recogniser": False, "mirror_size": 0}
    if facts["format_version"] < 3:
        settings |= {"backbone": settings.pop("recogniser"), "sky": False} | (
            {"skies": 0, "grey_peak": False} if is_checkpoint else {}
        )
        tensors = {_renamed(name): tensor for name, tensor in tensors.items()}
    return tensors
