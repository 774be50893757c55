"""The map's side of LASER: a learned feature for each ray code."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from laser_ros.maps.kinds import MapKind
from laser_ros.maps.rays import ANGLES, CODES, DISTANCES, Label

DIMENSIONS = 256
RANGES = 72
"""The range steps of the image branch. At first each is one dimension of the distance codes."""
PROFILES = 3
"""Ranges are described three times over: to a surface, to unknown space, and to a doorway."""

_PER_LABEL = DISTANCES * ANGLES
_PLAIN, _SEMANTIC = slice(0, Label.WALL * _PER_LABEL), slice(Label.UNKNOWN * _PER_LABEL, CODES)


class Codebooks(nn.Module):
    """A ray's feature is its distance code, plus its label's offset, plus its angle code."""

    frequencies: Tensor
    """A row for each `MapKind`, and a last one for maps with labels."""

    def __init__(self) -> None:
        super().__init__()
        apart = torch.linspace(0, RANGES - 1, DISTANCES)[:, None] - torch.arange(RANGES)
        bumps = functional.normalize(torch.exp(-(apart**2)), dim=1)
        surface, unknown, doorway = (
            functional.pad(bumps, (i * RANGES, DIMENSIONS - (i + 1) * RANGES))
            for i in range(PROFILES)
        )
        spare = torch.eye(DIMENSIONS)[PROFILES * RANGES :]
        offsets = unknown - surface, 0.3 * spare[-1], doorway - surface, 0.3 * spare[-2]
        self.distance = nn.Parameter(surface)
        self.angle = nn.Parameter(spare[:ANGLES].clone())
        self.offsets = nn.Parameter(torch.stack([o.expand_as(surface) for o in offsets]))
        self.register_buffer("frequencies", torch.full((len(MapKind) + 1, CODES), 1 / CODES))

    def features(self) -> Tensor:
        """Unit vectors [CODES, DIMENSIONS]."""
        labelled = self.distance + functional.pad(self.offsets, (0, 0, 0, 0, 1, 0))
        return functional.normalize(labelled[:, :, None] + self.angle, dim=3).flatten(0, 2)

    @staticmethod
    def possible(semantic: bool) -> slice:
        """The codes that a map with labels, or one without, can give."""
        return _SEMANTIC if semantic else _PLAIN

    def log_normalizer(self, similarity: Tensor, semantic: bool, kind: MapKind) -> Tensor:
        """What to subtract from similarities [..., CODES] to make them log likelihood ratios.

        The ratio compares a ray that belongs to the image with one drawn from any map of the kind.
        """
        joint = similarity[..., self.possible(semantic)] + self.log_prior(semantic, kind)
        return joint.logsumexp(dim=-1, keepdim=True)

    def frequencies_on(self, semantic: bool, kind: MapKind) -> Tensor:
        """[CODES]."""
        return self.frequencies[-1 if semantic else int(kind)]

    def log_prior(self, semantic: bool, kind: MapKind) -> Tensor:
        """How common each of the `possible` codes was on the maps that trained the model."""
        frequencies = self.frequencies_on(semantic, kind)[self.possible(semantic)]
        return (frequencies + 1e-12).log().log_softmax(dim=0)

    @torch.no_grad()
    def count(self, codes: Tensor, shares: Tensor, rate: float) -> None:
        """Move the running `frequencies` towards those of codes [maps, rays].

        `shares` [rows, maps] say how much each row takes from each map.
        """
        counts = shares.new_zeros(len(codes), CODES).scatter_add_(
            1, codes, shares.new_ones(codes.shape)
        )
        self.frequencies.lerp_(shares @ counts / codes.shape[1], rate)
