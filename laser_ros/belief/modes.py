"""The peaks of a belief."""

import numpy as np
import torch

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.grid_filter import Belief, GridFilter
from laser_ros.estimate import Hypothesis
from laser_ros.maps.ray_table import CELL_M, HEADING_STEP, HEADINGS

_MOST = 6
_RADIUS_CELLS = 7
_HALF_WIDTH_STEPS = 4
_NEGLIGIBLE = 1e-3
_ONE_BIN = np.diag([CELL_M**2, CELL_M**2, HEADING_STEP**2]) / 12


def find_modes(grid_filter: GridFilter, belief: Belief) -> list[Hypothesis]:
    """Poses of the eye, most probable first. Each has the mass within 0.7 m and 25° of a peak."""
    cells, remaining = grid_filter.grid.cells, belief.probability.clone()
    peaks = remaining.amax(dim=1)
    modes: list[Hypothesis] = []
    while len(modes) < _MOST:
        cell = int(peaks.argmax())
        heading = int(remaining[cell].argmax())
        # Cells are sorted by row, so only one stretch of them can be near.
        first, last = np.searchsorted(
            cells[:, 1], cells[cell, 1] + (-_RADIUS_CELLS, _RADIUS_CELLS + 1)
        )
        apart = np.hypot(*(cells[first:last] - cells[cell]).T)
        near = first + np.flatnonzero(apart <= _RADIUS_CELLS)
        headings = (heading + np.arange(-_HALF_WIDTH_STEPS, _HALF_WIDTH_STEPS + 1)) % HEADINGS
        block = torch.from_numpy(near)[:, None], torch.from_numpy(headings)
        mass = remaining[block].cpu().numpy().astype(float)
        if modes and mass.sum() <= _NEGLIGIBLE * modes[0].probability:
            break
        pose, covariance = moments(
            grid_filter.poses(belief, near[:, None], headings).reshape(-1, 3), mass.ravel()
        )
        modes.append(Hypothesis(pose, covariance + _ONE_BIN, min(float(mass.sum()), 1.0)))
        remaining[block] = 0
        peaks[near] = remaining[near].amax(dim=1)
    return sorted(modes, key=lambda mode: -mode.probability)


def moments(poses: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted mean and covariance of poses [n, 3] that lie within half a turn."""
    weights, reference = weights / weights.sum(), poses[weights.argmax()]
    offsets = planar.difference(poses, reference)
    mean = weights @ offsets
    centred = offsets - mean
    return planar.difference(reference, -mean), (centred.T * weights) @ centred
