"""The rays that a view should predict."""

import numpy as np
from numpy.random import Generator

from laser_ros.arrays import Array
from laser_ros.maps.ray_table import CELL_M, HEADING_STEP
from laser_ros.maps.rays import RayCaster

_GRID_ERROR = np.array([0.7 * CELL_M, 0.7 * CELL_M, HEADING_STEP / 2])


def true_codes(rng: Generator, caster: RayCaster, eyes: Array, bearings: Array) -> Array:
    """[views, ring, COLUMNS]. The SEARCH ring's are cast from as far off as the grid can be."""
    on_grid = eyes + _GRID_ERROR * rng.uniform(-1, 1, eyes.shape)
    return caster.cast(np.stack([on_grid, eyes], axis=1), bearings[:, None])
