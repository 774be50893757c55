"""The distance from any point to the nearest surface of a map."""

import cv2
import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.maps.occupancy import FREE, OCCUPIED, OccupancyMap
from laser_ros.maps.ray_layers import without_margins
from laser_ros.maps.rays import cached_for_map

STEP_M = 0.003
"""Distances are bytes of this size, so the greatest is 0.77 m."""
_BAND = 1024


class DistanceField:
    """Each distance is from a cell's centre to that of the nearest cell that stops a beam."""

    def __init__(self, occupancy: OccupancyMap) -> None:
        occupancy = without_margins(occupancy)
        self.resolution = float(occupancy.resolution)
        self.grid_from_map = planar.invert(occupancy.map_from_grid)
        self.steps = cached_for_map("distances", occupancy, lambda: _distances(occupancy))
        self.is_free = occupancy.cells == FREE


def _distances(occupancy: OccupancyMap) -> Array:
    """In bands, since the transform takes four times the map's own memory."""
    is_open = occupancy.cells != OCCUPIED
    if occupancy.labels is not None:
        is_open &= occupancy.labels == 0
    steps, halo = np.empty(is_open.shape, np.uint8), int(255 * STEP_M / occupancy.resolution) + 1
    for start in range(0, len(steps), _BAND):
        first = max(start - halo, 0)
        band = is_open[first : start + _BAND + halo].view(np.uint8)
        cells = cv2.distanceTransform(band, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        scaled = np.minimum(cells * (occupancy.resolution / STEP_M) + 0.5, 255)
        steps[start : start + _BAND] = scaled[start - first :][:_BAND]
    return steps
