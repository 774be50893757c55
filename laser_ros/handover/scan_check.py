"""Whether a scan bears out a filter's pose as well as it does the localizer's."""

import cv2
import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.maps.occupancy import OCCUPIED, OccupancyMap

_FARTHEST_M, _ON_WALL_M, _BEAMS, _LEAST_BEAMS = 15.0, 0.15, 120, 20
_NUDGES = (np.indices((7, 7, 17)).reshape(3, -1).T - (3, 3, 8)) * (0.1, 0.1, 0.03)
"""Neither pose is exact."""
_MARGIN = 0.12


def fits_as_well(occupancy: OccupancyMap, points: Array, theirs: Array, ours: Array) -> bool | None:
    """`points` are the beams' ends as x + iy from the base. None if there are too few."""
    points = points[np.abs(points) < _FARTHEST_M]
    if len(points) < _LEAST_BEAMS:
        return None
    points = points[:: len(points) // _BEAMS + 1]
    return _on_walls(occupancy, points, theirs) > _on_walls(occupancy, points, ours) - _MARGIN


def _on_walls(occupancy: OccupancyMap, points: Array, pose: Array) -> float:
    """The greatest share of them that end on an obstacle, from near a pose."""
    poses = planar.compose(planar.between(occupancy.map_from_grid, pose), _NUDGES)
    ends = planar.move(poses[:, None], points) / occupancy.resolution
    if not np.isfinite(ends).all():
        return 0.0
    places = np.floor([ends.imag, ends.real]).clip(-1e9, 1e9).astype(int)
    (top, left), (bottom, right) = places.min(axis=(1, 2)).clip(0), places.max(axis=(1, 2)).clip(0)
    walls = np.pad(occupancy.cells[top : bottom + 1, left : right + 1] == OCCUPIED, 1)
    reach = np.ones((2 * round(_ON_WALL_M / occupancy.resolution) + 1,) * 2, np.uint8)
    near = np.pad(cv2.dilate(walls.view(np.uint8), reach)[1:-1, 1:-1], 1)
    rows, columns = (
        (places[i] - low + 1).clip(0, near.shape[i] - 1) for i, low in enumerate((top, left))
    )
    return float(near[rows, columns].mean(axis=1).max())
