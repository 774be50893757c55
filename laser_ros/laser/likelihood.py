"""From an image's rings to the evidence that each possible ray would give."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from laser_ros.arrays import Array
from laser_ros.laser.codebooks import Codebooks
from laser_ros.maps.kinds import MapKind
from laser_ros.maps.ray_layers import Label
from laser_ros.maps.rays import ANGLES, DISTANCES

_OUTLIERS = 0.05
"""The share of rays that are wrong in ways that training never showed. It caps a ray's cost."""


class RayLikelihood:
    """Compares rings with the codebooks, for one kind of map, with or without labels."""

    def __init__(self, codebooks: Codebooks, semantic: bool, kind: MapKind = MapKind.ANY) -> None:
        self._codebooks, self._semantic, self._kind = codebooks, semantic, kind
        self._possible = codebooks.possible(semantic)
        self.features = codebooks.features()[: self._possible.stop].detach()
        self._prior = codebooks.log_prior(semantic, kind).exp()

    def ratios(self, rings: Tensor) -> Tensor:
        """Log likelihood ratios [..., codes] of features [..., DIMENSIONS].

        Each is the cosine between the feature and the code's, times the feature's length, which is
        its confidence, less a term that is the same for all codes. Zero means "cannot tell".
        """
        similarity = rings @ self.features.T
        ratios = similarity - self._codebooks.log_normalizer(similarity, self._semantic, self._kind)
        if self._semantic:
            # To the model a wall is what lies behind the furniture, but a labelled map may show
            # furniture. So its walls are scored as the obstacles of a map without labels.
            shape = -1, len(Label), DISTANCES * ANGLES
            obstacles = similarity.unflatten(-1, shape)[..., Label.OBSTACLE, :]
            normalizer = self._codebooks.log_normalizer(similarity, False, self._kind)[..., None]
            ratios.unflatten(-1, shape)[..., Label.WALL, :] = obstacles - normalizer
        return ratios

    def tables(self, rings: Tensor) -> Tensor:
        """The `ratios`, with each ray's cost capped."""
        return self.ratios(rings).clamp_(-30, 30).exp_().mul_(1 - _OUTLIERS).add_(_OUTLIERS).log_()

    def expected_score(self, table: Tensor) -> float:
        """The mean entry that the true rays will have, if the table [COLUMNS, codes] is right."""
        entries = table[:, self._possible]
        return float((entries.exp().mul_(entries) @ self._prior).mean())

    def expected_features(self, table: Tensor) -> Tensor:
        """The mean feature [COLUMNS, DIMENSIONS] of the rays that a table expects."""
        chances = (table[:, self._possible].exp() - _OUTLIERS).clamp_(min=0) * self._prior
        return chances @ self.features[self._possible]

    def likeliest(self, table: Array) -> Array:
        """The code that each column of a table [COLUMNS, codes] expects most."""
        chances = np.exp(table[:, self._possible]) * self._prior.cpu().numpy()
        return chances.argmax(axis=1) + self._possible.start


def merged(tables: dict[bool, Tensor]) -> Tensor:
    """One table for all floors, from those for maps with and without labels.

    They share only the codes of unknown space, which labelled plans seldom show.
    """
    if len(tables) == 1:
        return next(iter(tables.values()))
    count = tables[True].shape[-1]
    labels = torch.arange(count, device=tables[True].device) // (DISTANCES * ANGLES) % len(Label)
    plain = functional.pad(tables[False], (0, count - tables[False].shape[-1]))
    return torch.where(labels >= Label.WALL, tables[True], plain)
