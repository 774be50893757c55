"""From an image's rings to the evidence that each possible ray would give."""

import math

import numpy as np
import torch
from torch import Tensor

from laser_ros.laser.codebooks import Codebooks
from laser_ros.laser.view import COLUMNS, View
from laser_ros.maps.ray_table import HEADING_STEP

_OUTLIERS = 0.05
"""The share of rays that are wrong in ways that training never showed. It caps a ray's cost."""


class RayLikelihood:
    """Compares rings with the codebooks, for one kind of map."""

    def __init__(self, codebooks: Codebooks, semantic: bool) -> None:
        self._codebooks, self._semantic = codebooks, semantic
        self._features = codebooks.features()[: codebooks.possible(semantic).stop].detach()

    def ratios(self, rings: Tensor) -> Tensor:
        """Log likelihood ratios [..., codes] of features [..., DIMENSIONS].

        Each is the cosine between the feature and the code's, times the feature's length, which is
        its confidence, less a term that is the same for all codes. Zero means "cannot tell".
        """
        similarity = rings @ self._features.T
        return similarity - self._codebooks.log_normalizer(similarity, self._semantic)

    def tables(self, rings: Tensor) -> Tensor:
        """The `ratios`, with each ray's cost capped."""
        ratio = self.ratios(rings)
        return torch.logaddexp(
            ratio + math.log(1 - _OUTLIERS), ratio.new_tensor(math.log(_OUTLIERS))
        )

    def promise(self, table: Tensor) -> float:
        """The mean entry that the true rays will have, if the table [COLUMNS, codes] is right."""
        entries = table[:, self._codebooks.possible(self._semantic)]
        chances = (entries + self._codebooks.log_prior(self._semantic)).exp()
        return float((chances * entries).sum(dim=1).mean())


def on_ring(table: Tensor, view: View, turn: float) -> Tensor:
    """Pool a table [COLUMNS, codes] into the rays [2 m + 1, codes] of a ring, from -m to m.

    The eye is headed `turn` radians anticlockwise of ray 0. The rows' weights add up to 1.
    """
    reach = int((view.half_span + abs(turn)) / HEADING_STEP + 0.5)
    edges = (np.arange(-reach, reach + 2) - 0.5) * HEADING_STEP - turn
    column_edges = (edges / view.half_span + 1) * COLUMNS / 2
    shares = np.diff(np.clip(column_edges[:, None] - np.arange(COLUMNS), 0, 1), axis=0) / COLUMNS
    return torch.from_numpy(shares).to(table) @ table
