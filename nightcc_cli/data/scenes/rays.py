"""Where rays meet boxes and ellipsoids."""

import numpy as np

from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.kernels import kernel

_ONE, _NEAR = np.float32(1), np.float32(1e-3)


@kernel
def cast(origin: Array, rays: Array, solids: Array, limit: float) -> tuple[Array, Array]:
    """For rays (3 x N) from one point: how far each goes, in ray lengths, and the solid that it hits or -1.

    A solid is centre, half size, and 1 if rounded. Rays are the inner loop so that it vectorises.
    """
    count = rays.shape[1]
    reach, hit = np.full(count, limit, np.float32), np.full(count, -1, np.int32)
    dx, dy, dz = rays[0], rays[1], rays[2]
    ix, iy, iz = _ONE / (dx + np.float32(1e-9)), _ONE / (dy + np.float32(1e-9)), _ONE / (dz + np.float32(1e-9))
    for s in range(len(solids)):
        cx, cy, cz = solids[s, 0] - origin[0], solids[s, 1] - origin[1], solids[s, 2] - origin[2]
        hx, hy, hz = solids[s, 3], solids[s, 4], solids[s, 5]
        if solids[s, 6]:
            sx, sy, sz = _ONE / hx, _ONE / hy, _ONE / hz
            cx, cy, cz = cx * sx, cy * sy, cz * sz
            c = cx * cx + cy * cy + cz * cz - _ONE
            for i in range(count):
                x, y, z = dx[i] * sx, dy[i] * sy, dz[i] * sz
                a, b = x * x + y * y + z * z, x * cx + y * cy + z * cz
                t = (b - np.sqrt(abs(b * b - a * c))) / a
                nearer = (b * b > a * c) & (t > _NEAR) & (t < reach[i])
                reach[i], hit[i] = (t if nearer else reach[i]), (np.int32(s) if nearer else hit[i])
        else:
            for i in range(count):
                x, y, z = abs(hx * ix[i]), abs(hy * iy[i]), abs(hz * iz[i])
                t = max(cx * ix[i] - x, cy * iy[i] - y, cz * iz[i] - z)
                leaves = min(cx * ix[i] + x, cy * iy[i] + y, cz * iz[i] + z)
                nearer = (t < leaves) & (t > _NEAR) & (t < reach[i])
                reach[i], hit[i] = (t if nearer else reach[i]), (np.int32(s) if nearer else hit[i])
    return reach, hit
