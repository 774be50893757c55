"""The peaks of a belief."""

import numpy as np
import torch
from torch import Tensor

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.grid import Belief
from laser_ros.estimate import Hypothesis
from laser_ros.maps.ray_table import CELL_M, HEADING_STEP, HEADINGS

ONE_BIN = np.diag([CELL_M**2, CELL_M**2, HEADING_STEP**2]) / 12
"""The covariance of a pose that is known only to its cell and heading."""
_MOST = 6
_CELLS, _TURNS = round(planar.SAME_POSE_M / CELL_M), round(planar.SAME_POSE_RAD / HEADING_STEP)
_DISC = np.argwhere(np.hypot(*np.indices((2 * _CELLS + 1,) * 2) - _CELLS) <= _CELLS) - _CELLS
_STEPS = np.arange(-_TURNS, _TURNS + 1)
_NEGLIGIBLE = 1e-3


class Neighbourhood:
    """The live hypotheses that are the same pose as one of the eye, to the nearest bin."""

    def __init__(self, belief: Belief, floor: int, pose: Array) -> None:
        near = belief.lattice.around(floor, pose, _DISC)
        rows = torch.searchsorted(belief.cells, near).clamp_(max=len(belief.cells) - 1)
        self.rows = rows[belief.cells[rows] == near]
        yaw = pose[2] - belief.lattice.grids[floor].map_from_grid[2]
        headings = (round((yaw - belief.turn) / HEADING_STEP) + _STEPS) % HEADINGS
        self.index = self.rows[:, None], torch.from_numpy(headings).to(rows.device)
        self.poses = belief.poses(floor, belief.cells[self.rows].cpu().numpy()[:, None], headings)

    def mass(self, probability: Tensor) -> Array:
        """Of each of the `poses`."""
        return probability[self.index].cpu().numpy().astype(float)


def find_modes(belief: Belief) -> list[Hypothesis]:
    """Poses of the eye, most probable first. Each has the mass in a peak's neighbourhood."""
    remaining = belief.probability.clone()
    peaks = remaining.amax(dim=1)
    modes: list[Hypothesis] = []
    while len(modes) < _MOST:
        row = peaks.argmax()
        cell, heading = torch.stack([belief.cells[row], remaining[row].argmax()]).cpu().numpy()
        floor = belief.lattice.floor_of(cell)
        around = Neighbourhood(belief, floor, belief.poses(floor, cell, heading))
        mass = around.mass(remaining).ravel()
        if modes and mass.sum() <= _NEGLIGIBLE * modes[0].probability:
            break
        pose, covariance = moments(around.poses.reshape(-1, 3), mass)
        probability = min(float(mass.sum()), 1.0)
        modes.append(Hypothesis(pose, covariance + ONE_BIN, probability, floor=floor))
        remaining[around.index] = 0
        peaks[around.rows] = remaining[around.rows].amax(dim=1)
    return sorted(modes, key=lambda mode: -mode.probability)


def moments(poses: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted mean and covariance of poses [n, 3 or more] that lie within half a turn."""
    weights, reference = weights / weights.sum(), poses[weights.argmax()]
    offsets = planar.difference(poses, reference)
    mean = weights @ offsets
    centred = offsets - mean
    return planar.difference(reference, -mean), (centred.T * weights) @ centred
