"""Scan matching: aligning beams with a map's surfaces, and sorting them by how they end there."""

import math
from enum import IntEnum

import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.cache import jit
from laser_ros.maps.distance_field import STEP_M
from laser_ros.maps.floor import Floor
from laser_ros.maps.rays import DISTANCES, LEVELS_M, Label, without_angle
from laser_ros.ranges.beams import Beams

_SCALES_M = np.array([0.25, 0.2, 0.15, 0.1, 0.1, 0.07, 0.07, 0.07])
"""Of the robust loss, in each round."""
_TIGHT_M, _LOOSE_M = 0.05, 0.12
_MARGIN_M, _MARGIN_SHARE = 0.15, 0.05
_IS_SOLID = np.isin(np.arange(len(Label)), (Label.OBSTACLE, Label.WALL))


class Ending(IntEnum):
    """How a beam ends at a pose. A beam may have a part in several."""

    EXACT = 0
    """Within centimetres of a surface. These are among the hits too."""
    HIT = 1
    """On a surface, with none in the way."""
    BEHIND = 2
    """On a surface, after passing through another."""
    THROUGH = 3
    """On none, after passing through one."""
    PASSER_BY = 4
    """In free space, on something small."""
    UNMAPPED = 5
    """In free space, on something large."""
    OUTSIDE = 6
    """Beyond what the map shows."""


def align(floor: Floor, beams: Beams, poses: Array, sigmas: Array) -> Array:
    """Robust Gauss-Newton from each pose of the eye [n, 3], which is a prior with these sigmas."""
    field = floor.distances
    in_grid = planar.compose(field.grid_from_map, poses)
    _align(in_grid, beams.ends, beams.lengths, field.steps, field.resolution, sigmas**-2.0)
    return planar.between(field.grid_from_map, in_grid)


def endings(floor: Floor, beams: Beams, poses: Array) -> Array:
    """[n, beams, endings]: each beam's part in each `Ending`, at each pose."""
    field, rays = floor.distances, beams.ends - beams.origins
    starts = planar.move(poses[:, None], beams.origins)
    headed = np.stack([starts.real, starts.imag, poses[:, 2:] + np.angle(rays)], axis=2)
    codes = without_angle(floor.caster.cast(headed, np.zeros(1))[..., 0])
    return _sort(
        planar.compose(field.grid_from_map, poses),
        beams.ends,
        np.abs(rays),
        beams.is_small,
        codes,
        field.steps,
        field.resolution,
    )


def information(beams: Beams, hits: Array) -> Array:
    """3x3, in the eye's frame: how the straight outline that hit constrains the pose, in metres."""
    normals = beams.normals
    rows = np.column_stack([normals.real, normals.imag, (beams.ends.conj() * normals).imag])
    return (rows.T * (hits * beams.lengths)) @ rows


@jit(inline="always")
def _sample(steps: Array, resolution: float, point: complex) -> tuple[float, complex]:
    """The distance at a point of the grid, and its gradient."""
    x, y = point.real / resolution - 0.5, point.imag / resolution - 0.5
    if not (0 <= x < steps.shape[1] - 1 and 0 <= y < steps.shape[0] - 1):
        return 255 * STEP_M, 0j
    column, row = int(x), int(y)
    u, v = x - column, y - row
    a, b = float(steps[row, column]), float(steps[row, column + 1])
    c, d = float(steps[row + 1, column]), float(steps[row + 1, column + 1])
    low, high = a + u * (b - a), c + u * (d - c)
    gradient = complex(b - a + v * (d - c - b + a), high - low)
    return STEP_M * (low + v * (high - low)), gradient * (STEP_M / resolution)


@jit(error_model="numpy", fastmath={"contract", "arcp", "reassoc"})
def _align(
    poses: Array, ends: Array, lengths: Array, steps: Array, resolution: float, prior: Array
) -> None:
    for pose in poses:
        x0, y0, yaw0 = pose
        for scale in _SCALES_M:
            place, turn = complex(pose[0], pose[1]), complex(math.cos(pose[2]), math.sin(pose[2]))
            xx, yy, aa, xy, xa, ya = prior[0], prior[1], prior[2], 0.0, 0.0, 0.0
            px, py, pa = xx * (pose[0] - x0), yy * (pose[1] - y0), aa * (pose[2] - yaw0)
            for i in range(len(ends)):
                arm = turn * ends[i]
                distance, gradient = _sample(steps, resolution, place + arm)
                weight = lengths[i] / (scale + distance * distance / scale) ** 2
                gx, gy, ga = gradient.real, gradient.imag, (arm.conjugate() * gradient).imag
                xx, yy, aa = xx + weight * gx * gx, yy + weight * gy * gy, aa + weight * ga * ga
                xy, xa, ya = xy + weight * gx * gy, xa + weight * gx * ga, ya + weight * gy * ga
                weight *= distance
                px, py, pa = px + weight * gx, py + weight * gy, pa + weight * ga
            # By cofactors, since LAPACK would take longer than the sums.
            cx, cy, ca = yy * aa - ya * ya, xa * ya - xy * aa, xy * ya - xa * yy
            determinant, mixed = xx * cx + xy * cy + xa * ca, xy * xa - xx * ya
            pose[0] -= (cx * px + cy * py + ca * pa) / determinant
            pose[1] -= (cy * px + (xx * aa - xa * xa) * py + mixed * pa) / determinant
            pose[2] -= (ca * px + mixed * py + (xx * yy - xy * xy) * pa) / determinant


@jit(error_model="numpy", fastmath={"contract", "arcp", "reassoc"})
def _sort(
    poses: Array,
    ends: Array,
    ranges: Array,
    is_small: Array,
    codes: Array,
    steps: Array,
    resolution: float,
) -> Array:
    parts = np.zeros((len(poses), len(ends), 7))
    for n, pose in enumerate(poses):
        place, turn = complex(pose[0], pose[1]), complex(math.cos(pose[2]), math.sin(pose[2]))
        for i in range(len(ends)):
            distance, _ = _sample(steps, resolution, place + turn * ends[i])
            # A map that is a little bent displaces far surfaces more.
            distance = max(distance - resolution / 2, 0.0) / (1 + 0.05 * ranges[i])
            hit = 1 / (1 + (distance / _LOOSE_M) ** 4)
            label, level = divmod(codes[n, i], DISTANCES)
            passed = LEVELS_M[level] < ranges[i] * (1 - _MARGIN_SHARE) - _MARGIN_M
            if passed and _IS_SOLID[label]:
                parts[n, i, Ending.BEHIND.value] = hit
                parts[n, i, Ending.THROUGH.value] = 1 - hit
                continue
            parts[n, i, Ending.HIT.value] = hit
            parts[n, i, Ending.EXACT.value] = 1 / (1 + (distance / _TIGHT_M) ** 4)
            if not _IS_SOLID[label] and LEVELS_M[level] < ranges[i] + _MARGIN_M:
                parts[n, i, Ending.OUTSIDE.value] = 1 - hit
            elif is_small[i]:
                parts[n, i, Ending.PASSER_BY.value] = 1 - hit
            else:
                parts[n, i, Ending.UNMAPPED.value] = 1 - hit
    return parts
