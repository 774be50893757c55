"""The supplement's baseline: Monte Carlo localization's likelihood, given a perfect lidar."""

import numpy as np
from scipy.linalg import circulant

from laser_ros.arrays import Array
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.maps.ray_table import pose_grid
from laser_ros.maps.rays import RayCaster, distance_m

RAYS = 72
_BEARINGS = np.arange(RAYS) * 2 * np.pi / RAYS


class PerfectLidar:
    """Sees the map's own walls, through all furniture. Each range has the same Gaussian error."""

    def __init__(self, occupancy: OccupancyMap) -> None:
        self._caster, self._poses = RayCaster(occupancy), pose_grid(occupancy).poses()
        self._ranges = distance_m(self._caster.cast(self._poses, _BEARINGS))

    def locate(self, truth: Array, rays: int) -> Array:
        """The likeliest of every cell at 72 headings, for a scan of this many adjacent rays."""
        scan = distance_m(self._caster.cast(truth, _BEARINGS))
        seen = (np.arange(RAYS) + rays // 2) % RAYS < rays
        errors = self._ranges**2 @ circulant(seen) - 2 * self._ranges @ circulant(scan * seen)
        cell, heading = np.unravel_index(errors.argmin(), errors.shape)
        return self._poses[cell] + (0, 0, _BEARINGS[heading])
