"""The peer for a lidar: one scan is correlated with a likelihood field, at every pose."""

import numpy as np
from scipy import fft, ndimage

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.maps.occupancy import FREE, OCCUPIED, OccupancyMap
from laser_ros.ranges.beams import usable_ends
from laser_ros.sensors.scans import Scan

_CELL_M, _HEADINGS, _SIGMA_M, _OUTLIERS = 0.1, 120, 0.15, 0.2
_REACH_M = 25.0


class CorrelativePeer:
    """It takes one FFT for each heading, over the bounds of the free space. It verifies nothing."""

    def __init__(self, occupancy: OccupancyMap, reach_m: float) -> None:
        """`reach_m` is that of the longest beam."""
        step = max(round(_CELL_M / occupancy.resolution), 1)
        self._cell_m, self._reach_m = step * occupancy.resolution, min(reach_m, _REACH_M)
        gaps = ndimage.distance_transform_edt(occupancy.cells != OCCUPIED, occupancy.resolution)
        field = np.log1p(np.exp(-0.5 * (gaps[::step, ::step] / _SIGMA_M) ** 2) / _OUTLIERS)
        free = occupancy.cells[::step, ::step] == FREE
        (box,) = ndimage.find_objects(ndimage.binary_dilation(free, iterations=3).view(np.uint8))
        self._free = free[box]
        corner = (step * np.array([box[1].start, box[0].start]) + 0.5) * occupancy.resolution
        self._map_from_box = planar.compose(occupancy.map_from_grid, np.append(corner, 0))
        margin = int(self._reach_m / self._cell_m) + 2
        self._shape = [fft.next_fast_len(size + margin, True) for size in self._free.shape]
        self._spectrum = fft.rfft2(field[box].astype(np.float32), self._shape)

    def locate(self, scan: Scan) -> Array:
        """map_from_base."""
        ends, (rows, columns), found = usable_ends(scan)[1], self._free.shape, []
        ends = ends[np.abs(ends) <= self._reach_m] / self._cell_m
        for yaw in np.linspace(0, 2 * np.pi, _HEADINGS, endpoint=False):
            cells, picture = np.rint(ends * np.exp(1j * yaw)), np.zeros(self._shape, np.float32)
            picture[cells.imag.astype(int), cells.real.astype(int)] = 1
            product = self._spectrum * fft.rfft2(picture).conj()
            scores = fft.irfft2(product, self._shape)[:rows, :columns] * self._free
            row, column = divmod(int(scores.argmax()), columns)
            found.append((scores[row, column], column * self._cell_m, row * self._cell_m, yaw))
        return planar.compose(self._map_from_box, np.array(max(found)[1:]))
