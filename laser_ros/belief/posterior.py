"""The belief as users get it: over the base's pose, on a dense grid of bounded size."""

import math

import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.grid_filter import Belief, GridFilter
from laser_ros.estimate import Posterior
from laser_ros.maps.ray_table import CELL_M, HEADING_STEP, HEADINGS

MOST_CELLS = 16_384
"""Cells in each heading's layer. Larger maps get coarser cells."""


def to_posterior(grid_filter: GridFilter, belief: Belief, eye_from_base: Array) -> Posterior:
    """Each hypothesis goes to the bin that holds its base."""
    grid = grid_filter.grid
    headed = np.column_stack([belief.slips * CELL_M, belief.headings])
    bases = planar.compose(headed, eye_from_base)
    margin = math.ceil(np.hypot(*eye_from_base[:2]) / CELL_M) + 1
    low = grid.cells.min(axis=0) - margin
    size = grid.cells.max(axis=0) + margin + 1 - low
    stride = next(s for s in range(1, size.max() + 1) if np.prod(-(-size // s)) <= MOST_CELLS)
    columns, rows = -(-size // stride)

    probability = np.zeros((HEADINGS, rows, columns), np.float32)
    first = round((bases[0, 2] + grid.map_from_grid[2]) / HEADING_STEP)
    shifts = np.rint(bases[:, :2] / CELL_M).astype(int) - low
    cell_columns, cell_rows = grid.cells.T.copy()
    for heading, mass in enumerate(belief.probability.T.contiguous().cpu().numpy()):
        across, up = shifts[heading]
        bins = (cell_rows + up) // stride * columns + (cell_columns + across) // stride
        layer = np.bincount(bins, mass, rows * columns)
        probability[(first + heading) % HEADINGS] = layer.reshape(rows, columns)
    corner = planar.compose(grid.map_from_grid, np.array([*low * CELL_M, 0]))
    return Posterior(probability, stride * CELL_M, corner)
