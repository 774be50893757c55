"""The peaks of a belief."""

import numpy as np
import torch
from torch import Tensor

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.grid_filter import Belief, GridFilter
from laser_ros.estimate import Hypothesis
from laser_ros.maps.ray_table import CELL_M, HEADING_STEP, HEADINGS

ONE_BIN = np.diag([CELL_M**2, CELL_M**2, HEADING_STEP**2]) / 12
"""The covariance of a pose that is known only to its cell and heading."""
_MOST = 6
_RADIUS_CELLS = 7
_HALF_WIDTH_STEPS = 4
_NEGLIGIBLE = 1e-3


class Neighbourhood:
    """The hypotheses within 0.7 m and 25° of a pose of the eye."""

    def __init__(self, grid_filter: GridFilter, belief: Belief, pose: Array) -> None:
        cells = grid_filter.grid.cells
        x, y, yaw = planar.compose(planar.invert(grid_filter.grid.map_from_grid), pose)
        centre = np.floor(np.array([x, y]) / CELL_M).astype(int)
        # Cells are sorted by row, so only one stretch of them can be near.
        first, last = np.searchsorted(
            cells[:, 1], [centre[1] - _RADIUS_CELLS, centre[1] + _RADIUS_CELLS + 1]
        )
        near = first + np.flatnonzero(np.hypot(*(cells[first:last] - centre).T) <= _RADIUS_CELLS)
        steps = np.arange(-_HALF_WIDTH_STEPS, _HALF_WIDTH_STEPS + 1)
        headings = (round((yaw - belief.turn) / HEADING_STEP) + steps) % HEADINGS
        self.cells = torch.from_numpy(near)
        self.index = self.cells[:, None], torch.from_numpy(headings)
        self.poses = grid_filter.poses(belief, near[:, None], headings)

    def mass(self, probability: Tensor) -> Array:
        """Of each of the `poses`."""
        return probability[self.index].cpu().numpy().astype(float)


def find_modes(grid_filter: GridFilter, belief: Belief) -> list[Hypothesis]:
    """Poses of the eye, most probable first. Each has the mass in a peak's neighbourhood."""
    remaining = belief.probability.clone()
    peaks = remaining.amax(dim=1)
    modes: list[Hypothesis] = []
    while len(modes) < _MOST:
        cell = int(peaks.argmax())
        peak = grid_filter.poses(belief, np.array(cell), np.array(int(remaining[cell].argmax())))
        around = Neighbourhood(grid_filter, belief, peak)
        mass = around.mass(remaining).ravel()
        if modes and mass.sum() <= _NEGLIGIBLE * modes[0].probability:
            break
        pose, covariance = moments(around.poses.reshape(-1, 3), mass)
        modes.append(Hypothesis(pose, covariance + ONE_BIN, min(float(mass.sum()), 1.0)))
        remaining[around.index] = 0
        peaks[around.cells] = remaining[around.cells].amax(dim=1)
    return sorted(modes, key=lambda mode: -mode.probability)


def moments(poses: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted mean and covariance of poses [n, 3] that lie within half a turn."""
    weights, reference = weights / weights.sum(), poses[weights.argmax()]
    offsets = planar.difference(poses, reference)
    mean = weights @ offsets
    centred = offsets - mean
    return planar.difference(reference, -mean), (centred.T * weights) @ centred
