"""The belief as users get it: over the base's pose, on a dense grid of bounded size."""

import math

import numpy as np
import torch

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.grid import Belief
from laser_ros.estimate import Posterior
from laser_ros.maps.ray_table import CELL_M, HEADING_STEP, HEADINGS

MOST_CELLS = 16_384
"""Cells in each heading's layer. Larger maps get coarser cells."""


def to_posterior(belief: Belief, floor: int, eye_from_base: Array) -> Posterior:
    """Each hypothesis on this floor goes to the bin that holds its base."""
    lattice, grid = belief.lattice, belief.lattice.grids[floor]
    headed = np.column_stack([belief.remainders * CELL_M, belief.headings])
    bases = planar.compose(headed, eye_from_base)
    margin = math.ceil(np.hypot(*eye_from_base[:2]) / CELL_M) + 1
    low, high = lattice.bounds[floor]
    low, size = low - margin, high - low + 2 * margin + 1
    stride = next(s for s in range(1, size.max() + 1) if np.prod(-(-size // s)) <= MOST_CELLS)
    columns, rows = -(-size // stride)

    def binned(places: Array, shift: Array, masses: Array | None = None) -> Array:
        bins = (places[1] + shift[1]) // stride * columns + (places[0] + shift[0]) // stride
        return np.bincount(bins, masses, rows * columns).reshape(rows, columns)

    ends = torch.from_numpy(lattice.starts[floor : floor + 2]).to(belief.cells)
    live = slice(*torch.searchsorted(belief.cells, ends).tolist())
    places = grid.cells[belief.cells[live].cpu().numpy() - lattice.starts[floor]].T.copy()
    # Never quite zero, so that a floor that is ruled out still has a distribution.
    each = max(belief.elsewhere, 1e-20) / len(lattice) / HEADINGS
    probability = np.empty((HEADINGS, rows, columns), np.float32)
    probability[:] = each * binned(grid.cells.T, -low)
    first = round((bases[0, 2] + grid.map_from_grid[2]) / HEADING_STEP)
    shifts = np.rint(bases[:, :2] / CELL_M).astype(int) - low
    for heading, masses in enumerate(belief.probability[live].T.contiguous().cpu().numpy()):
        probability[(first + heading) % HEADINGS] += binned(places, shifts[heading], masses)
    share = float(probability.sum())
    corner = planar.compose(grid.map_from_grid, np.array([*low * CELL_M, 0]))
    return Posterior(probability / share, stride * CELL_M, corner, floor, min(share, 1.0))
