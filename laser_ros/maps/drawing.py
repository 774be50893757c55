"""Maps and grids on Matplotlib axes, in the map's frame."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Affine2D

from laser_ros.arrays import Array
from laser_ros.maps.occupancy import FREE, OCCUPIED, OccupancyMap


def draw_map(axes: Axes, occupancy: OccupancyMap) -> None:
    """Draw the known part of the map, and fix the axes' limits around it."""
    cells, resolution = occupancy.cells, occupancy.resolution
    shades = np.select([cells == FREE, cells == OCCUPIED], [0.93, 0.1], np.nan)
    draw_grid(axes, shades, resolution, occupancy.map_from_grid, cmap="gray", vmin=0, vmax=1)
    known = _placement(occupancy.map_from_grid).transform(
        np.argwhere(shades > 0)[:, ::-1] * resolution
    )
    (left, bottom), (right, top) = known.min(axis=0) - 0.3, known.max(axis=0) + 0.3
    axes.set(xlim=(left, right), ylim=(bottom, top))


def draw_grid(
    axes: Axes, values: Array, resolution: float, map_from_grid: Array, **style: Any
) -> None:
    """Draw values [rows, columns] that are laid out as an OccupancyGrid is."""
    rows, columns = values.shape
    extent = 0, columns * resolution, 0, rows * resolution
    transform = _placement(map_from_grid) + axes.transData
    axes.imshow(values, origin="lower", extent=extent, transform=transform, **style)


def _placement(map_from_grid: Array) -> Affine2D:
    x, y, yaw = map_from_grid
    return Affine2D().rotate(yaw).translate(x, y)
