"""Ring similarity at every cell and heading, as sums of table entries."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from laser_ros.arrays import Array
from laser_ros.maps.ray_table import HEADINGS
from laser_ros.maps.rays import farther, without_angle

_SECTOR = 16
_SECTORS = HEADINGS // _SECTOR
_CHUNK = {"cpu": 4096, "cuda": 1 << 20}


class Scorer:
    """Holds the floors' rings as codes, and scores them against one image at a time.

    A ring is cut into sectors. The rays of a sector are in view only from the few headings around
    it, and in the same way for every sector. So one small table serves them all, and
    `embedding_bag` adds up a sector's rays for all those headings at once.
    """

    def __init__(self, floors: Sequence[Array], device: torch.device) -> None:
        """Each floor's rings are codes [cells, HEADINGS]. Cells are numbered floor by floor."""
        parts = [part for rings in floors for part in np.array_split(rings, len(rings) // 4096 + 1)]
        present = np.zeros(1 << 16, bool)
        for part in parts:
            present[part] = True
        first_rows = (np.cumsum(present, dtype=np.int32) - 1) * np.int32(_SECTOR)
        rows, start = np.empty((sum(map(len, parts)), HEADINGS), np.int32), 0
        for part in parts:
            rows[start : (start := start + len(part))] = first_rows[part]
        rows += np.arange(HEADINGS, dtype=np.int32) % _SECTOR
        self._codes = torch.from_numpy(np.flatnonzero(present)).to(device)
        self._rows = torch.from_numpy(rows).to(device)
        self._shortened = {0: self._codes}

    @property
    def nbytes(self) -> int:
        """The memory that the map takes."""
        return self._rows.nbytes + self._codes.nbytes

    def against(self, table: Tensor, stretch: int = 0) -> Callable[[Tensor], Tensor]:
        """Scores distinct cells, in rising order, against a ring's table [2 m + 1, codes].

        A cell's score at heading h is the sum over k of `table[m + k, ring[h + k]]`. The
        map's rays are taken to be `stretch` distance levels longer than the table has them.
        """
        if stretch not in self._shortened:
            codes = farther(self._codes.cpu().numpy(), -stretch)
            self._shortened[stretch] = torch.from_numpy(codes).to(self._codes)
        return self._against(table[:, self._shortened[stretch]], None)

    def against_ranges(self, table: Tensor) -> Callable[[Tensor], Tensor]:
        """The same for a table over `without_angle`, whose sums fit in the processor's cache."""
        codes, renumbering = self._range_codes
        return self._against(table[:, codes], renumbering)

    @cached_property
    def _range_codes(self) -> tuple[Tensor, Tensor]:
        """Those on the map, and the row among their weights of each row among the full codes'."""
        codes, ranks = np.unique(without_angle(self._codes.cpu().numpy()), return_inverse=True)
        rows = (ranks[:, None] * _SECTOR + np.arange(_SECTOR)).astype(np.int32).ravel()
        return torch.from_numpy(codes).to(self._codes), torch.from_numpy(rows).to(self._rows)

    def _against(self, table: Tensor, renumbering: Tensor | None) -> Callable[[Tensor], Tensor]:
        reach = len(table) // 2
        picks = _picks(reach, table.device)
        weights = (table.T @ picks.flatten(1)).view(-1, picks.shape[2])
        chunk = _CHUNK.get(table.device.type, _CHUNK["cpu"]) * torch.get_num_threads()

        def score(cells: Tensor) -> Tensor:
            scores = table.new_empty(len(cells), HEADINGS)
            for start in range(0, len(cells), chunk):
                part = slice(start, start + chunk)
                every = len(cells) == len(self._rows)
                rows = self._rows[part] if every else self._rows.index_select(0, cells[part])
                if renumbering is not None:
                    rows = renumbering.index_select(0, rows.view(-1)).view(rows.shape)
                sums = functional.embedding_bag(rows.view(-1, _SECTOR), weights, mode="sum")
                total, *later = sums.view(len(rows), _SECTORS, -1, _SECTOR).unbind(dim=2)
                for lag, addend in enumerate(later, 1):
                    total = addend.roll(lag, dims=1).add_(total)
                total = total.flatten(1)
                torch.cat([total[:, reach:], total[:, :reach]], dim=1, out=scores[part])
            return scores

        return score


@cache
def _picks(reach: int, device: torch.device) -> Tensor:
    """[2 reach + 1, _SECTOR, window]: 1 where a table's row is a sector's ray at a heading."""
    # The window of headings runs from `reach` before a sector to at least `reach` after it.
    window = min(-(-(_SECTOR + 2 * reach) // _SECTOR) * _SECTOR, HEADINGS)
    rows = np.arange(_SECTOR)[:, None] - np.arange(window) + 2 * reach
    picks = (np.arange(2 * reach + 1)[:, None, None] - rows) % HEADINGS == 0
    return torch.from_numpy(picks).to(device, torch.float32)
