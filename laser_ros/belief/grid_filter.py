"""A histogram filter over the eye's pose: every free cell, at every heading."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.motion import drift
from laser_ros.maps.ray_table import CELL_M, HEADING_STEP, HEADINGS, PoseGrid

_KIDNAP = 1e-4
"""The chance, at each step, that the robot is somewhere else altogether."""
_LOST_M = 1.0
"""A step with more drift than this leaves nothing worth keeping."""


@dataclass(frozen=True, eq=False)
class Belief:
    """Probabilities on a grid that slides with the robot.

    Motion shifts them by whole cells and headings, and the remainders are kept here. Nothing is
    interpolated, so many small steps blur the belief no more than one large step.
    """

    probability: Tensor
    """[cells, HEADINGS]."""
    slips: Array
    """[HEADINGS, 2]: how far each heading's poses are from their cells' centres, in cells."""
    turn: float
    """Heading h is `h * HEADING_STEP + turn` from the grid's x."""

    @property
    def headings(self) -> Array:
        """[HEADINGS], from the grid's x."""
        return np.arange(HEADINGS) * HEADING_STEP + self.turn

    def weighed(self, log_likelihood: Tensor) -> "Belief":
        """After evidence [cells, HEADINGS]."""
        product = (log_likelihood - log_likelihood.max()).clamp_(min=-40).exp_()
        product *= self.probability
        return replace(self, probability=product.div_(product.sum()))


class GridFilter:
    """Makes and moves the beliefs on one grid."""

    def __init__(self, grid: PoseGrid, device: torch.device) -> None:
        self.grid = grid
        # Indices of cells, with -1 for no cell and all around the edge.
        self._at = torch.from_numpy(grid.cells - grid.cells.min(axis=0) + 1).to(device)
        self._index = torch.full(
            (self._at.amax(dim=0) + 2).tolist(), -1, dtype=torch.int32, device=device
        )
        itself = torch.arange(len(self._at), dtype=torch.int32, device=device)
        self._index[self._at[:, 0], self._at[:, 1]] = itself
        around = self._cells_at(np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]))
        self._neighbours = torch.where(around < 0, itself[:, None], around)

    def uniform(self) -> Belief:
        """Knowing nothing."""
        shape = len(self._at), HEADINGS
        probability = torch.full(shape, 1 / math.prod(shape), device=self._at.device)
        return Belief(probability, np.zeros((HEADINGS, 2)), 0.0)

    def moved(self, belief: Belief, step: Array) -> Belief:
        """After the eye has moved by `step`, in its own frame."""
        position_variance, heading_variance = drift(step)
        if position_variance > _LOST_M**2:
            return self.uniform()
        travel = complex(step[0], step[1]) * np.exp(1j * belief.headings) / CELL_M
        travel = belief.slips + np.column_stack([travel.real, travel.imag])
        shifts, shift_of_heading = np.unique(np.rint(travel), axis=0, return_inverse=True)
        sources = self._cells_at(-shifts.astype(int)) + 1
        sources = sources.long()[:, shift_of_heading.reshape(-1)]
        # Row 0 is empty: it is the source of poses that would have come from outside free space.
        probability = functional.pad(belief.probability, (0, 0, 1, 0)).gather(0, sources)

        turn = belief.turn + float(step[2])
        steps = round(turn / HEADING_STEP)
        probability = self._spread(probability, position_variance) @ _turning(
            steps, heading_variance
        ).to(probability)
        probability += _KIDNAP / probability.numel()
        slips = np.roll(travel - np.rint(travel), steps, axis=0)
        return Belief(probability.div_(probability.sum()), slips, turn - steps * HEADING_STEP)

    def poses(self, belief: Belief, cells: Array, headings: Array) -> Array:
        """map_from_eye [..., 3] of the hypotheses with these indices, which broadcast."""
        positions = (self.grid.cells[cells] + 0.5 + belief.slips[headings]) * CELL_M
        yaws = np.broadcast_to(belief.headings[headings], positions.shape[:-1])
        in_grid = np.concatenate([positions, yaws[..., None]], axis=-1)
        return planar.compose(self.grid.map_from_grid, in_grid)

    def _cells_at(self, offsets: Array) -> Tensor:
        """[cells, offsets]: the index of the cell at each offset from each cell, or -1."""
        columns, rows = (
            (self._at[:, axis, None] + torch.from_numpy(offsets[:, axis]).to(self._at)).clamp_(
                0, size - 1
            )
            for axis, size in enumerate(self._index.shape)
        )
        return self._index[columns, rows]

    def _spread(self, probability: Tensor, variance: float) -> Tensor:
        """Diffuse through free space, by this variance along each axis."""
        share = 2 * variance / CELL_M**2
        passes = math.ceil(share / 0.8)
        for _ in range(passes):
            around = functional.embedding_bag(self._neighbours, probability, mode="sum")
            probability = probability.mul_(1 - share / passes).add_(
                around, alpha=share / passes / 4
            )
        return probability


def _turning(steps: int, variance: float) -> Tensor:
    """[HEADINGS, HEADINGS]: turns a row of headings by whole steps, and diffuses it."""
    frequencies = np.fft.rfftfreq(HEADINGS) * 2 * np.pi
    kernel = np.fft.irfft(np.exp(variance / HEADING_STEP**2 * (np.cos(frequencies) - 1)))
    kernel[kernel < 1e-6] = 0
    offsets = np.arange(HEADINGS) - np.arange(HEADINGS)[:, None] - steps
    return torch.from_numpy(kernel[offsets % HEADINGS])
