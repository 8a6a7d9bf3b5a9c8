"""Applying opcodes: exactly, to every value; or, for smooth gains, as a small map that the fused pass takes in."""

from collections.abc import Sequence

import numpy as np

from nightcc_cli.raw.bad_pixels import fill_bad_pixels
from nightcc_cli.raw.dng.opcodes import BAD_PIXELS, GAINS, Kind, Opcode
from nightcc_cli.runtime.arrays import Array

_BY_ROW, _ADDED = (Kind.DeltaPerRow, Kind.ScalePerRow), (Kind.DeltaPerRow, Kind.DeltaPerColumn)
_MIN_GAIN, _MAX_GAIN = 1 / 64, 64
_MAX_BAD_SHARE = 0.25
_STRIP_ROWS = 256


def lens_centre(opcode: Opcode, shape: tuple[int, ...]) -> tuple[Array, float]:
    """Its row and column, and its distance from the farthest corner."""
    centre = np.array(opcode.place[::-1]) * (np.array(shape[:2]) - 1)
    return centre, float(np.hypot(*np.maximum(abs(centre), abs(np.array(shape[:2]) - 1 - centre)))) or 1.0


def gains_at(opcode: Opcode, rows: Array, columns: Array, shape: tuple[int, ...]) -> Array:
    """A GainMap or vignette at these pixels, whose coordinates broadcast: ... x its planes."""
    if opcode.kind is Kind.FixVignetteRadial:
        (row, column), radius = lens_centre(opcode, shape)
        squared = (np.square(rows - row) + np.square(columns - column)) / radius**2
        return np.polyval([*opcode.values[::-1], 1], squared).clip(_MIN_GAIN, _MAX_GAIN)[..., None]
    cells = []
    for axis, pixels in enumerate((rows, columns)):
        last = opcode.values.shape[axis] - 1
        at = (((pixels + 0.5) / shape[axis] - opcode.place[2 + axis]) / (opcode.place[axis] or 1)).clip(0, last)
        before = at.astype(int)
        cells.append((before, np.minimum(before + 1, last), (at - before)[..., None]))
    (up, down, lower), (left, right, further), values = *cells, opcode.values
    upper = values[up, left] + (values[up, right] - values[up, left]) * further
    return upper + (values[down, left] + (values[down, right] - values[down, left]) * further - upper) * lower


def is_smooth(opcode: Opcode, shape: tuple[int, ...], period: int) -> bool:
    """Whether it is a gain that covers the image, for every site of a pattern that it covers at all."""
    spans = zip(opcode.area[:2], shape, strict=False)
    return opcode.kind in GAINS and all(
        period % span.step == 0 and span.start < span.step and (span.stop or size) > size - span.step
        for span, size in spans
    )


def colour_gains(opcode: Opcode, gains: Array, pattern: Array | None) -> Array:
    """From `gains_at`, for R, G and B. `pattern` is the mosaic's, if the opcode acts on that."""
    if pattern is None:
        planes = range(3)[opcode.area[2]]
        picks = [gains[..., min(c - planes.start, gains.shape[-1] - 1)] if c in planes else 1 for c in range(3)]
        return np.stack(np.broadcast_arrays(*picks, gains[..., 0])[:3], -1)
    covered = pattern[opcode.area[0].start :: opcode.area[0].step, opcode.area[1].start :: opcode.area[1].step]
    return gains[..., :1] ** (np.bincount(covered.ravel(), minlength=3) / np.bincount(pattern.ravel()))


def fix_bad_pixels(values: Array, opcode: Opcode, period: int, constant_scale: float = 1) -> None:
    """In place, on H x W x planes."""
    if opcode.kind is Kind.FixBadPixelsConstant:
        is_bad = values[..., 0] == np.float32(opcode.values[0] * constant_scale)
    else:
        is_bad, areas = np.zeros(values.shape[:2], bool), np.minimum(opcode.values, values.shape[:2] * 2)
        if (areas[:, 2:] - areas[:, :2]).clip(0).prod(1).sum() > _MAX_BAD_SHARE * is_bad.size:
            raise ValueError("it lists most of its pixels as bad")
        for top, left, bottom, right in areas.tolist():
            is_bad[top:bottom, left:right] = True
    fill_bad_pixels(values, is_bad, period)


def _changed(opcode: Opcode, values: Array, rows: Array, columns: Array, shape: tuple[int, ...], plane: int) -> Array:
    if opcode.kind in GAINS:
        gains = gains_at(opcode, rows[:, None], columns, shape)
        return values * gains[..., min(plane, gains.shape[-1] - 1)]
    if opcode.kind is Kind.MapPolynomial:
        return np.polynomial.polynomial.polyval(values, opcode.values.astype(np.float32))
    if opcode.kind is Kind.MapTable:
        return opcode.values.take((values * 65535 + 0.5).astype(np.int32), mode="clip")
    span, pixels = (opcode.area[0], rows[:, None]) if opcode.kind in _BY_ROW else (opcode.area[1], columns)
    amounts = opcode.values.take((pixels - span.start) // span.step, mode="clip")
    return values + amounts if opcode.kind in _ADDED else values * amounts


def apply_exactly(values: Array, opcodes: Sequence[Opcode], period: int, colours: Array | None = None) -> None:
    """In place, on H x W x planes of floats with white at 1.

    With `colours`, a mosaic's pattern, the opcodes' planes mean its colours, as they do after a demosaic.
    """
    for opcode in opcodes:
        if opcode.kind in BAD_PIXELS:
            fix_bad_pixels(values, opcode, period, 1 / 65535)
            continue
        rows, columns = (np.arange(size)[span] for size, span in zip(values.shape, opcode.area[:2], strict=False))
        planes = range(3 if colours is not None else values.shape[2])[opcode.area[2]]
        for start in range(0, len(rows), _STRIP_ROWS):
            strip = rows[start : start + _STRIP_ROWS]
            for plane in planes:
                area = values[opcode.area[:2]][start : start + _STRIP_ROWS, :, 0 if colours is not None else plane]
                is_meant = colours is None or colours[np.ix_(strip % period, columns % period)] == plane
                changed = _changed(opcode, area, strip, columns, values.shape, plane - planes.start)
                np.copyto(area, changed, where=is_meant, casting="same_kind")
