"""What a robot's map leaves unknown, though its surroundings show what is there."""

from dataclasses import replace

import cv2
import numpy as np

from laser_ros.arrays import Array
from laser_ros.maps.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from laser_ros.maps.rays import cached_for_map

_SPECK_M, _LEAST_SPECK_SHARE, _GAP_M = 0.6, 0.6, 1.0
_LEAST_FLOOR_SHARE = 0.55
"""Of a hole's rim. The inside of a cupboard has obstacles around it instead."""
_AROUND = np.ones((3, 3), np.uint8)


def completed(occupancy: OccupancyMap) -> OccupancyMap:
    """With the walls that were saved as unknown, and the floor that known floor encloses."""

    def complete() -> Array:
        cells = occupancy.cells.copy()
        x, y, width, height = cv2.boundingRect((cells != UNKNOWN).view(np.uint8))
        known = cells[max(y - 1, 0) : y + height + 1, max(x - 1, 0) : x + width + 1]
        if (known == UNKNOWN).any():
            known[_faint_walls(known, occupancy.resolution)] = OCCUPIED
            known[_unseen_floor(known)] = FREE
        return cells

    return replace(occupancy, cells=cached_for_map("completed", occupancy, complete))


def _faint_walls(cells: Array, resolution: float) -> Array:
    """The edge of the unknown, on a map where most obstacles are mere specks along that edge.

    On any other map that edge is a shadow, or the end of the sensor's reach.
    """
    solid, unknown = (cells == OCCUPIED).view(np.uint8), cells == UNKNOWN
    count, pieces, stats, _ = cv2.connectedComponentsWithStats(solid)
    is_speck = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1) * resolution < _SPECK_M
    is_speck &= np.bincount(pieces[_grown(unknown) > 0], minlength=count) > 0
    beside_floor = _grown(cells == FREE) > 0
    in_sight = is_speck[pieces[beside_floor & (solid > 0)]]
    if in_sight.sum() <= _LEAST_SPECK_SHARE * len(in_sight):
        return np.zeros_like(unknown)
    gaps_m = cv2.distanceTransform(1 - solid, cv2.DIST_L2, 3) * resolution
    return unknown & beside_floor & (gaps_m < _GAP_M)


def _unseen_floor(cells: Array) -> Array:
    count, holes = cv2.connectedComponents((cells == UNKNOWN).view(np.uint8), connectivity=4)
    floor, solid = (
        np.bincount(holes[_grown(cells == v) > 0], minlength=count) for v in (FREE, OCCUPIED)
    )
    is_floor = floor > _LEAST_FLOOR_SHARE * (floor + solid)
    is_floor[np.concatenate([[0], holes[[0, -1]].ravel(), holes[:, [0, -1]].ravel()])] = False
    return is_floor[holes]


def _grown(mask: Array) -> Array:
    return cv2.dilate(mask.view(np.uint8), _AROUND)
