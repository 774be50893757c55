"""Telling whether two maps are the same."""

import hashlib
from dataclasses import dataclass

import numpy as np

from laser_ros import planar
from laser_ros.maps.occupancy import OCCUPIED, OccupancyMap


@dataclass(frozen=True)
class MapIdentity:
    """What must stay the same for a stored pose to mean the same."""

    shape: tuple[int, int]
    resolution: float
    origin: tuple[float, float, float]
    obstacles: str
    """A hash of the occupied cells."""

    @classmethod
    def of(cls, occupancy: OccupancyMap) -> "MapIdentity":
        """The same whether the map came from its file or from a topic."""
        digest = hashlib.sha256(np.packbits(occupancy.cells == OCCUPIED).tobytes()).hexdigest()
        (rows, columns), (x, y, yaw) = occupancy.cells.shape, occupancy.map_from_grid.tolist()
        return cls((rows, columns), float(occupancy.resolution), (x, y, yaw), digest)

    def difference(self, other: "MapIdentity") -> str:
        """What this map has and the other has not, in words. Empty if they are the same."""
        moved = np.abs(planar.difference(np.array(other.origin), np.array(self.origin))).max()
        if other.shape != tuple(self.shape):
            return "{1}x{0} cells, not {3}x{2}".format(*self.shape, *other.shape)
        if not abs(other.resolution / self.resolution - 1) <= 1e-5:
            return f"cells of {self.resolution:g} m, not {other.resolution:g}"
        if not moved <= 1e-4:
            return f"the origin {list(self.origin)}, not {list(other.origin)}"
        return "other obstacles" if other.obstacles != self.obstacles else ""
