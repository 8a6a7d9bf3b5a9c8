"""Hot and dead sites of a mosaic.

A lens spreads even the sharpest star over the adjacent sites, whatever their colour, while a defect leaves them
alone. So a site is replaced only if it stands far out from its own colour and its neighbours plainly do not.
"""

from functools import cache

import numpy as np

from nightcc_cli.raw.frame import Frame
from nightcc_cli.raw.noise import measure_noise
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.kernels import inner, kernel

_PEERS, _REACH = 8, 4  # the nearest sites of the same colour, and how far to look for them
_MIN_SIGMAS, _SUSPECT_SIGMAS = 8.0, 7.0
_MIN_STEP = 0.002  # of white: less cannot be seen, even in a file with no noise
# A defect's neighbours rise by less than this share of its own rise. Noise can hide a star's, so a faint site must
# also stay under the share that an ordinary star gives, by this many sigmas.
_MAX_SPILL, _STAR_SPILL, _SPILL_SIGMAS = 0.04, 0.12, 1.3
_MAX_DEAD, _MIN_HOT = 0.3, np.float32(1.1)  # times the level around it


@cache
def _peer_offsets(pattern: tuple[tuple[int, ...], ...]) -> Array:
    """P x P x _PEERS x 2, for each site of the pattern."""
    colours, period = np.array(pattern), len(pattern)
    offsets = np.array(sorted(np.ndindex(2 * _REACH + 1, 2 * _REACH + 1))) - _REACH
    offsets = offsets[np.argsort(np.square(offsets).sum(1), kind="stable")][1:]
    peers = [
        offsets[colours[*((offsets + site) % period).T] == colours[site]][:_PEERS]
        for site in np.ndindex(period, period)
    ]
    return np.reshape(peers, (period, period, _PEERS, 2))


@inner
def _sorted_peers(data: Array, black: Array, offsets: Array, y: int, x: int, peers: Array) -> int:
    """Fills `peers` with their levels in order, and returns how many lie in the frame."""
    count, down, across = 0, y % len(offsets), x % len(offsets)
    for peer in range(_PEERS):
        below, beside = offsets[down, across, peer, 0], offsets[down, across, peer, 1]
        if 0 <= y + below < data.shape[0] and 0 <= x + beside < data.shape[1]:
            level, at = data[y + below, x + beside] - black[down + below, across + beside], count
            while at and peers[at - 1] > level:
                peers[at] = peers[at - 1]
                at -= 1
            peers[at] = level
            count += 1
    return count


@inner
def _mend(data: Array, black: Array, offsets: Array, noise: tuple[float, ...], y: int, x: int, peers: Array) -> None:
    (shot, read, min_step, rounding), period = noise, len(offsets)
    count = _sorted_peers(data, black, offsets, y, x, peers)
    level, usual = data[y, x] - black[y % period, x % period], (peers[(count - 1) // 2] + peers[count // 2]) / 2
    sigma, sign = np.sqrt(shot * max(usual, 0.0) + read), 1.0 if level > usual else -1.0
    # One peer may be faulty too.
    beyond, rise = sign * (level - (peers[count - 2] if sign > 0 else peers[1])), abs(level - usual)
    if beyond < max(_MIN_SIGMAS * sigma, min_step, rise / 2) or _MAX_DEAD * usual < level < _MIN_HOT * usual:
        return
    total = largest = 0.0
    for row, column in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
        if 0 <= row < data.shape[0] and 0 <= column < data.shape[1]:
            count = _sorted_peers(data, black, offsets, row, column, peers)
            around = peers[count // 2] if sign > 0 else peers[(count - 1) // 2]
            own = sign * (data[row, column] - black[row % period, column % period] - around)
            total, largest = total + own, max(largest, own)
    spill = max(total / 4, largest / 2 - 1.5 * sigma)
    # There are no dark stars to protect.
    if spill < (min(_MAX_SPILL * rise, _STAR_SPILL * rise - _SPILL_SIGMAS * sigma) if sign > 0 else _STAR_SPILL * rise):
        data[y, x] = max(usual + black[y % period, x % period] + rounding, 0.0)


@inner
def _flag(
    centre: Array, left: Array, right: Array, up: Array, down: Array, limits: tuple[np.float32, ...], out: Array
) -> np.uint8:
    """Returns whether any site is suspect."""
    (pedestal, floor, shot, read), found = limits, np.uint8(0)
    for x in range(len(centre)):
        a, b, c, d = np.float32(left[x]), np.float32(right[x]), np.float32(up[x]), np.float32(down[x])
        high, low = min(max(a, b), max(c, d)) - pedestal, max(min(a, b), min(c, d)) - pedestal
        value = np.float32(centre[x]) - pedestal
        step = max(value - high * _MIN_HOT, low - value - max(value, np.float32(0)))
        out[x] = step * abs(step) > max(shot * high + read, floor)
        found = np.uint8(found | out[x])
    return found


@kernel
def _mend_all(data: Array, black: Array, pedestal: np.float32, offsets: Array, noise: tuple[float, ...]) -> None:
    """A quick look at the sites one period away finds the few that are worth a close one."""
    (height, width), period = data.shape, len(offsets)
    floor = np.float32(noise[2] ** 2 / 2)
    shot, read = np.float32(_SUSPECT_SIGMAS**2 * noise[0]), np.float32(_SUSPECT_SIGMAS**2 * noise[1])
    words, peers = np.zeros(width // 8 + 1, np.uint64), np.empty(_PEERS)
    flags, limits = words.view(np.uint8), (pedestal, floor, shot, read)
    for y in range(height):
        row, up = data[y], data[y - period if y >= period else y + period]
        down = data[y + period if y + period < height else y - period]
        count = _flag(row[period:-period], row, row[2 * period :], up[period:], down[period:], limits, flags[period:])
        count |= _flag(row[:period], row[period:], row[period:], up, down, limits, flags)
        inside = row[-2 * period :]
        count |= _flag(row[-period:], inside, inside, up[-period:], down[-period:], limits, flags[width - period :])
        for word in range(len(words) if count else 0):
            if words[word]:
                for x in range(8 * word, 8 * word + 8):
                    if flags[x]:
                        _mend(data, black, offsets, noise, y, x, peers)


def mend_sites(frame: Frame) -> None:
    """In place, with the median of each one's peers."""
    assert frame.pattern is not None
    noise, span = measure_noise(frame), float(frame.span.min())
    offsets = _peer_offsets(tuple(map(tuple, frame.pattern.tolist())))
    rounding = 0.0 if frame.data.dtype.kind == "f" else 0.5
    in_counts = noise.shot * span, noise.read * span**2, max(_MIN_STEP * span, 4 * rounding), rounding
    # Tiled, so that a peer's index may run past either end of the pattern.
    black = np.tile(frame.black.astype(float), (_REACH, _REACH))
    _mend_all(frame.data, black, np.float32(black.min()), offsets, in_counts)
