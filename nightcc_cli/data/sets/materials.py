"""A folder of surface textures for the scene generator."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from nightcc_cli.colour.spaces import SRGB_CURVE, SRGB_TO_BALANCED_REFERENCE
from nightcc_cli.data.scenes.materials import SCANNED_USES, Scans
from nightcc_cli.data.scenes.render import TEXTURE_SIDE
from nightcc_cli.errors import NightccError
from nightcc_cli.runtime.arrays import resize, transform


def read_materials(folder: Path) -> Scans:
    """sRGB albedo images named as ambientCG names them, such as `Gravel_012.png`, by class."""
    scans: Scans = defaultdict(list)
    classes = sorted(set(" ".join(SCANNED_USES.values()).split()), key=len, reverse=True)
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in (".png", ".jpg") and (kind := next(filter(path.name.startswith, classes), None)):
            with Image.open(path) as image:
                linear_srgb = SRGB_CURVE.decode(np.asarray(image.convert("RGB"), np.float32) / 255)
            albedo = transform(resize(linear_srgb, (TEXTURE_SIDE, TEXTURE_SIDE)), SRGB_TO_BALANCED_REFERENCE)
            scans[kind].append(albedo.clip(1e-3, 1).astype(np.float16))
    if not scans:
        raise NightccError(f"{folder} holds no PNG or JPEG named after a class of material, such as Gravel_012.png")
    return dict(scans)
