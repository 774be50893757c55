"""Ray casting on a map. A ray is one 16-bit code: its label, distance and incident angle."""

import math
from collections.abc import Callable

import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.cache import cached, jit, source_of
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.maps.ray_layers import LABELS, NORMALS, Label, layers_of, without_margins

NEAREST_M, FARTHEST_M = 0.25, 48.0
DISTANCES = 128
"""Distance levels, evenly spaced in the logarithm: 4% apart."""
ANGLES = 12
"""Incident-angle levels over half a turn. Level 0 is head-on."""
CODES = len(Label) * DISTANCES * ANGLES
"""A code is (label * DISTANCES + distance) * ANGLES + angle."""

_LEVELS_PER_LOG = (DISTANCES - 1) / math.log(FARTHEST_M / NEAREST_M)
LEVELS_M = NEAREST_M * np.exp(np.arange(DISTANCES) / _LEVELS_PER_LOG)
_UNKNOWN = int(Label.UNKNOWN)
_LEVEL_AT_MM = np.log(np.maximum((np.arange(1000 * FARTHEST_M + 1) + 0.5) / 1000 / NEAREST_M, 1))
_LEVEL_AT_MM = np.rint(_LEVEL_AT_MM * _LEVELS_PER_LOG).astype(np.uint8)
_LEAST_CACHED_CELLS = 1_000_000


def distance_m(codes: Array) -> Array:
    """The distance that each code stands for."""
    return LEVELS_M[codes // ANGLES % DISTANCES]


def level_of(distances_m: Array) -> Array:
    """The nearest distance level."""
    return _LEVEL_AT_MM[(np.minimum(distances_m, FARTHEST_M) * 1000).astype(int)]


def farther(codes: Array, levels: Array | int) -> Array:
    """The codes of the same rays, if each were longer by so many distance levels."""
    own = codes.astype(np.int32) // ANGLES % DISTANCES
    return codes + ANGLES * (np.clip(own + levels, 0, DISTANCES - 1) - own)


def without_angle(codes: Array) -> Array:
    """label * DISTANCES + distance: all that a range sensor can tell of a ray."""
    return codes // ANGLES % (len(Label) * DISTANCES)


def mirror(codes: Array) -> Array:
    """The codes of the same rays in a mirrored world."""
    angle = codes % ANGLES
    return codes - angle + (ANGLES - angle) % ANGLES


class RayCaster:
    """Casts rays on one map. They end on an obstacle, in unknown space or at the map's edge."""

    def __init__(self, occupancy: OccupancyMap) -> None:
        occupancy = without_margins(occupancy)
        self._resolution = float(occupancy.resolution)
        self._grid_from_map = planar.invert(occupancy.map_from_grid)
        self._layers = cached_for_map("caster", occupancy, lambda: layers_of(occupancy))

    def cast(self, map_from_eye: Array, bearings: Array) -> Array:
        """Codes [..., rays] from poses [..., 3], along bearings [rays] or [..., rays]."""
        shape, rays = map_from_eye.shape[:-1], bearings.shape[-1]
        fans = np.arange(math.prod(bearings.shape[:-1])).reshape(bearings.shape[:-1])
        codes = np.empty((*shape, rays), np.uint16)
        _cast(
            np.ascontiguousarray(map_from_eye, float).reshape(-1, 3),
            np.broadcast_to(fans, shape).flatten(),
            np.array(bearings, float, order="C").reshape(fans.size, rays),
            self._grid_from_map.astype(float),
            self._resolution,
            self._layers,
            codes.ravel(),
        )
        return codes


def cached_for_map(kind: str, occupancy: OccupancyMap, compute: Callable[[], Array]) -> Array:
    """An array that depends only on a map's cells and on this package. Large maps' stay on disk."""
    if occupancy.cells.size < _LEAST_CACHED_CELLS * min(1, (0.05 / occupancy.resolution) ** 2):
        return compute()
    labels = "plain" if occupancy.labels is None else occupancy.labels
    inputs = [occupancy.cells, labels, repr(float(occupancy.resolution))]
    return cached(kind, [*inputs, *source_of("laser_ros.maps.floor")], compute)


@jit(error_model="numpy", fastmath={"contract", "arcp"})
def _cast(
    poses: Array,
    fans: Array,
    bearings: Array,
    grid_from_map: Array,
    resolution: float,
    layers: Array,
    codes: Array,
) -> None:
    """Each ray leaps to the far side of the open square ahead of it, until it meets a closed cell.

    A batch of rays leaps in turn, so that the processor neither waits for memory nor guesses.
    """
    _, rows, columns = layers.shape
    flat, plane, rays = layers.ravel(), rows * columns, bearings.shape[1]
    cosines, sines, farthest = np.cos(bearings), np.sin(bearings), FARTHEST_M / resolution
    grid_cos, grid_sin = math.cos(grid_from_map[2]), math.sin(grid_from_map[2])
    batch = 256 // max(rays, 1) + 1
    state, ends = np.empty((batch * rays, 8)), np.empty(batch * rays, np.uint64)
    flying, goes_on = np.empty(batch * rays, np.uint64), np.empty(batch * rays, np.bool_)
    for first in range(0, len(poses), batch):
        count, last = 0, min(first + batch, len(poses))
        for i in range(first, last):
            x, y, heading = poses[i, 0], poses[i, 1], poses[i, 2] + grid_from_map[2]
            # Past the border, and nudged so that no ray runs along cells' edges or through corners.
            x0 = (grid_from_map[0] + grid_cos * x - grid_sin * y) / resolution + 1.001
            y0 = (grid_from_map[1] + grid_sin * x + grid_cos * y) / resolution + 1.002
            inside = 0 <= x0 < columns and 0 <= y0 < rows
            cos, sin, fan = math.cos(heading), math.sin(heading), fans[i]
            for j in range(rays):
                dx = cos * cosines[fan, j] - sin * sines[fan, j]
                dy = sin * cosines[fan, j] + cos * sines[fan, j]
                k = np.uint64((i - first) * rays + j)
                state[k, 0], state[k, 1], state[k, 2], state[k, 3] = x0, y0, dx, dy
                state[k, 4], state[k, 5] = 1 / max(abs(dx), 1e-9), 1 / max(abs(dy), 1e-9)
                state[k, 6], state[k, 7] = heading + bearings[fan, j], 0.0
                ends[k], flying[count] = 0, k
                count += inside and math.isfinite(dx)
        while count:
            for n in range(count):
                k = flying[n]
                x0, y0, dx, dy = state[k, 0], state[k, 1], state[k, 2], state[k, 3]
                travelled, back_x, back_y = state[k, 7], int(dx < -1e-9), int(dy < -1e-9)
                x, y = x0 + travelled * dx, y0 + travelled * dy
                column, row = int(x), int(y)
                ends[k] = cell = row * columns + column
                side = flat[np.uint64((2 * back_y + back_x) * plane + cell)]
                to_x = (side - abs(x - (column + back_x))) * state[k, 4]
                to_y = (side - abs(y - (row + back_y))) * state[k, 5]
                state[k, 7] = travelled + max(min(to_x, to_y) + 1e-4, 0.0)
                goes_on[n] = (side > 0) & (travelled < farthest)
            still = 0
            for n in range(count):
                flying[np.uint64(still)] = flying[n]
                still += goes_on[n]
            count = still
        for ray in range((last - first) * rays):
            travelled, cell = state[ray, 7], np.int64(ends[ray])
            label = flat[LABELS * plane + cell] if travelled < farthest else _UNKNOWN
            angle = 0
            if label != _UNKNOWN:
                incident = state[ray, 6] / math.pi - flat[NORMALS * plane + cell] / 256
                angle = round(incident * ANGLES) % ANGLES
            # The surface lies in the middle of its cell.
            level = _LEVEL_AT_MM[int(min((travelled + 0.5) * resolution, FARTHEST_M) * 1000)]
            codes[first * rays + ray] = (label * DISTANCES + level) * ANGLES + angle
