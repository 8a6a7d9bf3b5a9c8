"""Labels read from the raw itself, where a mask or a pick shows a grey card."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage

from nightcc_cli.colour.chroma import from_log_chroma, unit
from nightcc_cli.colour.spaces import REFERENCE_DAYLIGHT
from nightcc_cli.develop.mask import read_mask
from nightcc_cli.errors import NightccError
from nightcc_cli.estimate.picks import cell_of, read_grey
from nightcc_cli.raw.picks_file import Pick
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array, resize

_SAME_SHAPE, _NEARLY_SQUARE = 0.04, 0.1  # in the logarithm of the aspect ratio
_MIN_SIDE = 8  # a smaller map is a grid of lights, whose shape says nothing
_MIN_LEVEL = 1e-5  # of white
_PICK_REACH = 2  # cells, as far as a pick is read


def check_upright(path: Path, shape: tuple[int, ...], preview: Preview) -> None:
    aspect, own = (np.log(each[1] / each[0]) for each in (shape, preview.usable.shape))
    if min(shape[:2]) >= _MIN_SIDE and abs(own) > _NEARLY_SQUARE and abs(aspect + own) < _SAME_SHAPE:
        shapes = ("portrait", "landscape")[:: 1 if own > 0 else -1]
        raise NightccError(
            f"{path} is {shapes[0]} and its raw is {shapes[1]} once upright; rotate it to match the photo that "
            "`nightcc correct` writes"
        )


def truth_from_cards(path: Path, mask: Array, preview: Preview) -> Array:
    """`mask` is at the preview's size. Each patch of it gets the median colour of its inner part."""
    cards, count = ndimage.label(mask > 0.5, np.ones((3, 3)))
    if not count:
        raise NightccError(f"{path} marks no grey card; paint the card white and all else black")
    truth = np.zeros_like(preview.camera_rgb)
    for number, box in enumerate(ndimage.find_objects(cards), 1):
        card = cards[box] == number
        inner = ndimage.binary_erosion(card)  # a brush strays over the card's edge
        inner = inner if inner.any() else card
        usable = preview.camera_rgb[box][inner & preview.usable[box]]
        if 2 * len(usable) < inner.sum() or (light_rgb := np.median(usable, 0)).min() < _MIN_LEVEL:
            raise NightccError(f"a grey card that {path} marks is clipped or black, so it does not show the light")
        truth[box][card] = unit(light_rgb)
    return truth


def read_card_mask(path: Path, preview: Preview) -> Array:
    mask = read_mask(path)
    check_upright(path, mask.shape, preview)
    return truth_from_cards(path, resize(mask, preview.usable.shape), preview)


def truth_from_picks(picks: Sequence[Pick], preview: Preview) -> Array:
    truth = np.zeros_like(preview.camera_rgb)
    for pick in picks:
        patch = tuple(slice(max(at - _PICK_REACH, 0), at + _PICK_REACH + 1) for at in cell_of(pick, truth.shape))
        truth[patch] = preview.camera.from_reference @ (
            from_log_chroma(read_grey(pick, preview)[0]) * REFERENCE_DAYLIGHT
        )
    return truth
