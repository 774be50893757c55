"""Ring similarity at every cell and heading, as sums of table entries."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from laser_ros.arrays import Array
from laser_ros.maps.ray_table import HEADINGS
from laser_ros.maps.rays import CODES

_SECTOR = 16
_SECTORS = HEADINGS // _SECTOR
_CHUNK = {"cpu": 8192, "cuda": 1 << 20}


class Scorer:
    """Holds a map's rings as codes, and scores them against one image at a time.

    A ring is cut into sectors. The rays of a sector are in view only from the few headings around
    it, and in the same way for every sector. So one small table serves them all, and
    `embedding_bag` adds up a sector's rays for all those headings at once.
    """

    def __init__(self, rings: Array, device: torch.device) -> None:
        """`rings` are codes [cells, HEADINGS]."""
        present = np.zeros(CODES, bool)
        present[rings] = True
        rows = (np.cumsum(present, dtype=np.int32) - 1)[rings] * np.int32(_SECTOR)
        rows += np.arange(HEADINGS, dtype=np.int32) % _SECTOR
        self._codes = torch.from_numpy(np.flatnonzero(present)).to(device)
        self._rows = torch.from_numpy(rows).to(device)

    @property
    def nbytes(self) -> int:
        """The memory that the map takes."""
        return self._rows.nbytes + self._codes.nbytes

    def score(self, table: Tensor) -> Tensor:
        """[cells, HEADINGS]: at heading h, the sum over k of `table[m + k, ring[h + k]]`.

        `table` is [2 m + 1, codes], and m is less than a quarter of HEADINGS.
        """
        reach = len(table) // 2
        # The window of headings runs from `reach` before a sector to at least `reach` after it.
        window = -(-(_SECTOR + 2 * reach) // _SECTOR) * _SECTOR
        by_code = table[:, self._codes].T.flip(1)
        padded = functional.pad(by_code, (_SECTOR - 1, window - len(table)))
        weights = padded.unfold(1, window, 1).flip(1).reshape(-1, window)
        scores = table.new_empty(len(self._rows), HEADINGS)
        chunk = _CHUNK.get(table.device.type, _CHUNK["cpu"])
        for rows, out in zip(self._rows.split(chunk), scores.split(chunk), strict=True):
            sums = functional.embedding_bag(rows.view(-1, _SECTOR), weights, mode="sum")
            first, *later = sums.view(len(rows), _SECTORS, -1, _SECTOR).unbind(dim=2)
            for lag, part in enumerate(later, 1):
                first[:, lag:] += part[:, :-lag]
                first[:, :lag] += part[:, -lag:]
            out[:] = first.flatten(1).roll(-reach, dims=1)
        return scores
