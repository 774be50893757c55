"""Ray casting on a map. A ray is one 16-bit code: its label, distance and incident angle."""

import math
from enum import IntEnum

import cv2
import numba
import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.maps.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap


class Label(IntEnum):
    """What a ray ends on. A map without semantic labels has only the first two."""

    OBSTACLE = 0
    UNKNOWN = 1
    WALL = 2
    DOOR = 3
    WINDOW = 4


NEAREST_M, FARTHEST_M = 0.25, 48.0
DISTANCES = 128
"""Distance levels, evenly spaced in the logarithm: 4% apart."""
ANGLES = 12
"""Incident-angle levels over half a turn. Level 0 is head-on."""
CODES = len(Label) * DISTANCES * ANGLES
"""A code is (label * DISTANCES + distance) * ANGLES + angle."""

_LEVELS_PER_LOG = (DISTANCES - 1) / math.log(FARTHEST_M / NEAREST_M)
_OPEN = 255
_UNKNOWN = int(Label.UNKNOWN)
_STREAK_M = 0.15
_NORMAL_SCALE_M = 0.08


def distance_m(codes: Array) -> Array:
    """The distance that each code stands for."""
    return NEAREST_M * np.exp(codes // ANGLES % DISTANCES / _LEVELS_PER_LOG)


def mirror(codes: Array) -> Array:
    """The codes of the same rays in a mirrored world."""
    angle = codes % ANGLES
    return codes - angle + (ANGLES - angle) % ANGLES


class RayCaster:
    """Casts rays on one map. They end on an obstacle, in unknown space or at the map's edge."""

    def __init__(self, occupancy: OccupancyMap) -> None:
        self._resolution = occupancy.resolution
        self._grid_from_map = planar.invert(occupancy.map_from_grid)
        self._labels = _stopping_labels(occupancy)
        is_open = (self._labels == _OPEN).view(np.uint8)
        clearance = cv2.distanceTransform(is_open, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        self._clearance = np.minimum(clearance, 255).astype(np.uint8)
        self._normals = _normals((is_open == 0) & (self._labels != _UNKNOWN), self._resolution)

    def cast(self, map_from_eye: Array, bearings: Array) -> Array:
        """Codes [..., rays] from poses [..., 3], along bearings [rays] or [..., rays]."""
        shape = (*map_from_eye.shape[:-1], bearings.shape[-1])
        poses = planar.compose(self._grid_from_map, map_from_eye).reshape(-1, 3)
        turns = np.broadcast_to(np.exp(1j * bearings), shape).reshape(-1, shape[-1])
        codes = np.empty(turns.shape, np.uint16)
        _cast(poses, turns, self._resolution, self._clearance, self._labels, self._normals, codes)
        return codes.reshape(shape)


def _stopping_labels(occupancy: OccupancyMap) -> Array:
    """The label of each cell that stops a ray, and _OPEN elsewhere, with a border of unknown."""
    cells = occupancy.cells
    # SLAM leaves thin streaks of unknown between its beams. Rays pass through those.
    width = max(1, round(_STREAK_M / occupancy.resolution)) | 1
    solid = cv2.morphologyEx(
        (cells != FREE).view(np.uint8), cv2.MORPH_OPEN, np.ones((width, width), np.uint8)
    )
    labels = np.full(cells.shape, _OPEN, np.uint8)
    labels[(cells == UNKNOWN) & (solid > 0)] = Label.UNKNOWN
    labels[cells == OCCUPIED] = Label.OBSTACLE if occupancy.labels is None else Label.WALL
    if occupancy.labels is not None:
        np.copyto(labels, occupancy.labels, where=occupancy.labels > 0)
    return np.pad(labels, 1, constant_values=_UNKNOWN)


def _normals(surface: Array, resolution: float) -> Array:
    """The direction across the nearby surface, in 256ths of half a turn.

    The structure tensor ignores the gradient's sign, so a wall one cell thick has a normal too.
    """
    sigma = max(_NORMAL_SCALE_M / resolution, 1.0)
    smooth = cv2.GaussianBlur(surface.astype(np.float32), (0, 0), 0.6 * sigma)
    dx, dy = cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1)
    cos, sin = (cv2.GaussianBlur(part, (0, 0), sigma) for part in (dx * dx - dy * dy, 2 * dx * dy))
    return np.rint(np.arctan2(sin, cos) * (128 / np.pi)).astype(np.int16).astype(np.uint8)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _cast(
    poses: Array,
    turns: Array,
    resolution: float,
    clearance: Array,
    labels: Array,
    normals: Array,
    codes: Array,
) -> None:
    """Leap by the clearance in open space, and go cell by cell near an obstacle."""
    rows, columns = labels.shape
    for i in range(len(poses)):
        # Past the border, and nudged so that no ray runs along cells' edges or through corners.
        x0, y0 = poses[i, 0] / resolution + 1.001, poses[i, 1] / resolution + 1.002
        heading = complex(math.cos(poses[i, 2]), math.sin(poses[i, 2]))
        for j in range(turns.shape[1]):
            direction = heading * turns[i, j]
            dx, dy = direction.real, direction.imag
            per_x, per_y = 1 / max(abs(dx), 1e-9), 1 / max(abs(dy), 1e-9)
            travelled, label, angle = 0.0, _UNKNOWN, 0
            while travelled * resolution < FARTHEST_M:
                x, y = x0 + travelled * dx, y0 + travelled * dy
                if not (0 <= x < columns and 0 <= y < rows):
                    break
                row, column = int(y), int(x)
                room = clearance[row, column]
                if room > 2:
                    travelled += room - 1.5
                elif room > 0:
                    to_x = (column + 1 - x if dx > -1e-9 else x - column) * per_x
                    to_y = (row + 1 - y if dy > -1e-9 else y - row) * per_y
                    travelled += min(to_x, to_y) + 1e-4
                else:
                    label = labels[row, column]
                    if label != _UNKNOWN:
                        incident = math.atan2(dy, dx) / math.pi - normals[row, column] / 256
                        angle = round(incident * ANGLES) % ANGLES
                    break
            # The surface lies in the middle of its cell.
            level = round(math.log((travelled + 0.5) * resolution / NEAREST_M) * _LEVELS_PER_LOG)
            codes[i, j] = (label * DISTANCES + min(max(level, 0), DISTANCES - 1)) * ANGLES + angle
