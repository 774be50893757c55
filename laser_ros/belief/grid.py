"""A histogram filter over the eye's pose: the cells that are still possible, at every heading."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.lattice import Lattice
from laser_ros.maps.ray_table import CELL_M, HEADING_STEP, HEADINGS

_KIDNAP = 1e-4
"""The chance, at each step, that the robot is somewhere else altogether."""
_LOST_M = 1.0
"""A step with more drift than this leaves nothing worth keeping. It is shorter than REACH."""
_NEGLIGIBLE = 1e-8
"""A cell with less probability than this is dropped."""
_SLIPPED_M, _SLIPPED_SHARE = 0.15, 0.35
"""A robot whose wheels spin is taken to go that share of the step, and at most that far."""
_CROSS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])


@dataclass(frozen=True, eq=False)
class Belief:
    """Probabilities on a grid that slides with the robot.

    Motion shifts them by whole cells and headings, and the remainders are kept here. Nothing is
    interpolated, so many small steps blur the belief no more than one large step.
    """

    lattice: Lattice
    cells: Tensor
    """The live cells, in rising order."""
    probability: Tensor
    """[cells, HEADINGS]."""
    elsewhere: float
    """The rest of the probability, which is spread evenly over the whole lattice."""
    remainders: Array
    """[HEADINGS, 2]: how far each heading's poses are from their cells' centres, in cells."""
    turn: float
    """Heading h is `h * HEADING_STEP + turn` from the grid's x."""

    @classmethod
    def unknown(cls, lattice: Lattice) -> "Belief":
        """Knowing nothing."""
        nothing = torch.zeros(0, HEADINGS, device=lattice.device)
        return cls(lattice, nothing[:, 0].long(), nothing, 1.0, np.zeros((HEADINGS, 2)), 0.0)

    @property
    def headings(self) -> Array:
        """[HEADINGS], from the grid's x."""
        return np.arange(HEADINGS) * HEADING_STEP + self.turn

    def poses(self, floor: int, cells: Array, headings: Array) -> Array:
        """map_from_eye [..., 3] of one floor's cells at these headings, which broadcast."""
        grid = self.lattice.grids[floor]
        places = grid.cells[cells - self.lattice.starts[floor]]
        # A cell's centre and a heading's remainder add up, so each is turned into the map once.
        x, y, yaw = grid.map_from_grid
        turn = CELL_M * np.exp(1j * yaw)
        positions = (places + 0.5) @ (turn, 1j * turn) + self.remainders[headings] @ (
            turn,
            1j * turn,
        )
        poses = np.empty((*positions.shape, 3))
        poses[..., 0], poses[..., 1] = x + positions.real, y + positions.imag
        poses[..., 2] = planar.wrap(self.headings[headings] + yaw)
        return poses

    def weighed(self, log_ratios: Tensor, elsewhere: float = 0.0) -> "Belief":
        """After evidence: log likelihood ratios [cells, HEADINGS], and that of any other pose."""
        peak = max(float(log_ratios.max()), elsewhere) if len(log_ratios) else elsewhere
        product = (log_ratios - peak).clamp_(min=-50).exp_().mul_(self.probability)
        return self._holding(self.cells, product, self.elsewhere * math.exp(elsewhere - peak))

    def doubted(self, chance: float) -> "Belief":
        """Allowing for this chance that it is all wrong."""
        elsewhere = chance + (1 - chance) * self.elsewhere
        return replace(self, probability=self.probability * (1 - chance), elsewhere=elsewhere)

    def widened(self, chosen: Tensor) -> "Belief":
        """With the cells of a mask alive too, each with its share of `elsewhere`."""
        cells = chosen.index_fill(0, self.cells, True).nonzero()[:, 0]
        each = self.elsewhere / len(self.lattice)
        probability = self.probability.new_full((len(cells), HEADINGS), each / HEADINGS)
        probability.index_add_(0, torch.searchsorted(cells, self.cells), self.probability)
        elsewhere = each * (len(self.lattice) - len(cells))
        return replace(self, cells=cells, probability=probability, elsewhere=elsewhere)

    def pruned(self, most: int) -> "Belief":
        """With at most this many cells, and no negligible ones."""
        masses = self.probability.sum(dim=1)
        # A cell that holds little more than its share of `elsewhere` is no better than a dead one.
        least = _NEGLIGIBLE + 2 * self.elsewhere / len(self.lattice)
        kept = masses >= masses.max().clamp(max=least)
        if int(kept.sum()) > most:
            kept = torch.zeros_like(kept).index_fill_(0, masses.topk(most, sorted=False)[1], True)
        rows, elsewhere = kept.nonzero()[:, 0], self.elsewhere + float(masses @ (~kept).float())
        probability = self.probability.index_select(0, rows)
        return replace(self, cells=self.cells[rows], probability=probability, elsewhere=elsewhere)

    def moved(
        self, step: Array, position_variance: float, heading_variance: float, slip: float = 0.0
    ) -> "Belief":
        """After the eye has moved by `step`, in its own frame, with this much drift.

        With the chance `slip`, it has gone only a little of the way.
        """
        if position_variance > _LOST_M**2:
            return Belief.unknown(self.lattice)
        travel = complex(step[0], step[1]) * np.exp(1j * self.headings) / CELL_M
        exact, length = travel + self.remainders @ (1, 1j), abs(travel[0])
        whole, rest, chances = np.rint(exact)[None], exact - np.rint(exact), [1.0]
        if slip and length * CELL_M > _SLIPPED_M:
            missed = 1 - min(_SLIPPED_SHARE, _SLIPPED_M / CELL_M / length)
            whole, chances = np.vstack([whole, whole - np.rint(missed * travel)]), [1 - slip, slip]
        shifts, shift_of_heading = np.unique(whole.ravel(), return_inverse=True)
        offsets = np.column_stack([shifts.real, shifts.imag]).astype(int)
        choice = torch.from_numpy(shift_of_heading).to(self.lattice.device).view(whole.shape)
        share = 2 * position_variance / CELL_M**2
        passes = math.ceil(share / 0.8)
        cells = self._reached(offsets, choice, chances, passes)

        # Row 0 is empty: it is the source of poses that would have come from no live cell.
        sources = _rows(self.lattice, self.cells).take(self.lattice.beside(cells, -offsets).long())
        padded = functional.pad(self.probability, (0, 0, 1, 0))
        probability, *slipped = (
            padded.gather(0, sources.gather(1, each.expand(len(cells), -1))) for each in choice
        )
        for behind in slipped:
            probability.lerp_(behind, slip)

        neighbours = _rows(self.lattice, cells).take(self.lattice.beside(cells, _CROSS).long()) - 1
        itself = torch.arange(len(cells), device=cells.device)[:, None]
        neighbours = torch.where(neighbours < 0, itself, neighbours)
        for _ in range(passes if len(cells) else 0):
            around = functional.embedding_bag(neighbours, probability, mode="sum")
            probability.lerp_(around.div_(4), share / passes)

        turn = self.turn + float(step[2])
        steps = round(turn / HEADING_STEP)
        probability = probability @ _turning(steps, heading_variance).to(probability)
        # The live cells take their share of the doubt, which also keeps them from underflowing.
        each = (self.elsewhere + _KIDNAP) / len(self.lattice)
        probability += each / HEADINGS
        remainders = np.roll(np.column_stack([rest.real, rest.imag]), steps, axis=0)
        turned = replace(self, remainders=remainders, turn=turn - steps * HEADING_STEP)
        return turned._holding(cells, probability, each * (len(self.lattice) - len(cells)))

    def _reached(
        self, offsets: Array, offset_of_heading: Tensor, chances: list[float], margin: int
    ) -> Tensor:
        """The cells that the probability moves to, and those within a margin of them."""
        lattice = self.lattice
        if len(self.cells) > 0.7 * len(lattice):
            return torch.arange(len(lattice), device=lattice.device)
        ways = functional.one_hot(offset_of_heading).float()
        moving = self.probability @ (ways.movedim(0, 2) @ ways.new_tensor(chances))
        cells = lattice.beside(self.cells, offsets).masked_fill_(moving < _NEGLIGIBLE / 2, -1)
        reached = torch.zeros(len(lattice) + 1, dtype=torch.bool, device=lattice.device)
        reached.index_fill_(0, cells.flatten().long(), True)
        for _ in range(margin):
            cells = lattice.beside(reached[:-1].nonzero()[:, 0], _CROSS)
            reached.index_fill_(0, cells.flatten().long(), True)
        return reached[:-1].nonzero()[:, 0]

    def _holding(self, cells: Tensor, masses: Tensor, elsewhere: float) -> "Belief":
        total = float(masses.sum()) + elsewhere
        return replace(
            self, cells=cells, probability=masses.div_(total), elsewhere=elsewhere / total
        )


def _rows(lattice: Lattice, cells: Tensor) -> Tensor:
    """For each cell of the lattice, and for -1: its rank among these from 1, or else 0."""
    ranks = torch.arange(1, len(cells) + 1, device=cells.device)
    return cells.new_zeros(len(lattice) + 1).index_copy_(0, cells, ranks)


def _turning(steps: int, variance: float) -> Tensor:
    """[HEADINGS, HEADINGS]: turns a row of headings by whole steps, and diffuses it."""
    frequencies = np.fft.rfftfreq(HEADINGS) * 2 * np.pi
    kernel = np.fft.irfft(np.exp(variance / HEADING_STEP**2 * (np.cos(frequencies) - 1)))
    kernel[kernel < 1e-6] = 0
    offsets = np.arange(HEADINGS) - np.arange(HEADINGS)[:, None] - steps
    return torch.from_numpy(kernel[offsets % HEADINGS])
