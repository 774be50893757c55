"""The candidate positions of all floors, under one numbering."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.maps.ray_table import CELL_M, PoseGrid

REACH = 250
"""The longest offset, in cells. The floors lie this far apart, so none leads to another floor."""
_BLOCK = 3


class Lattice:
    """Cells are numbered floor by floor, in each grid's own order. -1 stands for no cell."""

    def __init__(self, grids: Sequence[PoseGrid], device: torch.device) -> None:
        self.grids, self.device = grids, device
        self.starts = np.cumsum([0, *(len(grid.cells) for grid in grids)])
        self._grids_from_map = [planar.invert(grid.map_from_grid) for grid in grids]
        self.bounds = [(grid.cells.min(axis=0), grid.cells.max(axis=0)) for grid in grids]
        # A cell's key is its place in one long row, in which each grid's rows follow each other.
        pitch = max(high[0] - low[0] for low, high in self.bounds) + 1 + REACH
        self._strides = np.array([1, pitch])
        tops = np.cumsum([REACH + 1, *(high[1] - low[1] + REACH + 2 for low, high in self.bounds)])
        self._zeros = tops[:-1] * pitch - np.array([low for low, _ in self.bounds]) @ self._strides
        keys = [grid.cells @ self._strides + self._zeros[i] for i, grid in enumerate(grids)]
        self._keys = torch.from_numpy(np.concatenate(keys)).to(device)
        self._cells = torch.full((tops[-1] * pitch,), -1, dtype=torch.int32, device=device)
        self._cells[self._keys] = torch.arange(len(self), dtype=torch.int32, device=device)

    def __len__(self) -> int:
        return int(self.starts[-1])

    def beside(self, cells: Tensor, offsets: Array) -> Tensor:
        """[cells, offsets]: the cell at each (columns, rows) from each of these."""
        steps = torch.from_numpy(offsets @ self._strides).to(self.device)
        return self._cells.take(self._keys[cells, None] + steps)

    def around(self, floor: int, pose: Array, offsets: Array) -> Tensor:
        """The cells at these short offsets from the one that would hold a pose."""
        in_grid = planar.compose(self._grids_from_map[floor], pose)
        low, high = self.bounds[floor]
        place = np.clip(in_grid[:2] // CELL_M, low - REACH // 4, high + REACH // 4).astype(int)
        keys = (place + offsets) @ self._strides + self._zeros[floor]
        return self._cells[torch.from_numpy(keys).to(self.device)].long()

    def floor_of(self, cell: int) -> int:
        """The index of its grid."""
        return int(np.searchsorted(self.starts, cell, "right")) - 1

    @cached_property
    def blocks(self) -> tuple[Tensor, Tensor]:
        """A coarser lattice: the cell that stands for each block of 3x3, and each cell's block."""
        pitch = int(self._strides[1])
        rows, columns = self._keys // pitch, self._keys % pitch
        block_of = torch.unique(rows // _BLOCK * pitch + columns // _BLOCK, return_inverse=True)[1]
        off_centre = (rows % _BLOCK != _BLOCK // 2).long() + (columns % _BLOCK != _BLOCK // 2)
        ranked = off_centre * len(self) + torch.arange(len(self), device=self.device)
        best = ranked.new_empty(int(block_of.max()) + 1)
        best.scatter_reduce_(0, block_of, ranked, "amin", include_self=False)
        return best % len(self), block_of
