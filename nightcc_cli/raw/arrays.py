"""From an array that a program gives to a Frame."""

import numpy as np
from numpy.typing import ArrayLike

from nightcc_cli.colour.spaces import Camera
from nightcc_cli.errors import NightccError
from nightcc_cli.raw.frame import Frame, frame_from_linear
from nightcc_cli.raw.levels import clipping_share
from nightcc_cli.raw.limits import check_size

_MAX_TYPICAL_LEVEL = 2


def array_frame(linear_rgb: ArrayLike, camera: Camera) -> Frame:
    values = np.asarray(linear_rgb)
    if values.shape[2:] != (3,) or not values.size or values.dtype.kind != "f" or not np.isfinite(values).all():
        raise NightccError("the image must be H x W x 3 finite floats, with white at 1")
    check_size(*values.shape[:2])
    if np.median(values[:: len(values) // 64 + 1]) > _MAX_TYPICAL_LEVEL:
        raise NightccError("most of the image is far above white, which is 1; divide it by its white, such as 255")
    frame = frame_from_linear(values, camera)
    frame.clip = clipping_share(frame.data, 0, 1, is_hdr=True)
    return frame
