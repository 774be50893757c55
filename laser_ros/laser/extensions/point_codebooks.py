"""Codebooks that differ from point to point of the map, as a PointNet chooses.

A point takes one of a few learned codebooks, and its choice becomes part of each ray's code. So
the same renderer and the same scorer serve.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.laser.codebooks import DIMENSIONS, Codebooks
from laser_ros.laser.image_branch import SEARCH, mlp
from laser_ros.laser.view import View
from laser_ros.maps.kinds import MapKind
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.maps.ray_layers import LABELS, NORMALS, Label, layers_of
from laser_ros.maps.rays import ANGLES, CODES, DISTANCES

BOOKS = 4
_KNOTS, _WIDTH = 32, 64
_SURFACES = Label.OBSTACLE, Label.WALL, Label.DOOR, Label.WINDOW


@dataclass(frozen=True, eq=False)
class Points:
    """The cells of a map that stop a ray, unknown space apart."""

    places: Array
    """[points, 2]: the row and column of each."""
    labels: Array
    positions: Array
    """[points, 2], in the map's frame."""
    inputs: Tensor
    """[points, 6]: the position from the points' mean, the normal, and door and window flags."""

    @classmethod
    def of(cls, occupancy: OccupancyMap) -> "Points":
        """All of them."""
        layers = layers_of(occupancy)[:, 1:-1, 1:-1]
        surface = np.isin(layers[LABELS], _SURFACES)
        places, labels = np.argwhere(surface), layers[LABELS][surface]
        in_grid = (places[:, ::-1] + 0.5) * occupancy.resolution
        # A normal has no sign, so it enters by twice its angle.
        twice = layers[NORMALS][surface] * (2 * np.pi / 256)
        centred = (in_grid - in_grid.sum(axis=0) / max(len(places), 1)) / 5
        inputs = [
            centred,
            np.cos(twice),
            np.sin(twice),
            labels == Label.DOOR,
            labels == Label.WINDOW,
        ]
        positions = planar.compose(occupancy.map_from_grid, np.pad(in_grid, ((0, 0), (0, 1))))
        return cls(
            places, labels, positions[:, :2], torch.from_numpy(np.column_stack(inputs)).float()
        )


class PointCodebooks(Codebooks):
    """Book k adds its own distance and angle codes to the shared ones, and `k * CODES` to a code.

    Book 0 adds nothing, and is that of unknown space.
    """

    segments: Tensor
    """The search compares this many segments of a full ring: 16 as published, or 64."""
    shares: Tensor
    """[labels, 1 + BOOKS]: how often each book is chosen."""

    def __init__(self) -> None:
        super().__init__()
        self.local, self.choice = mlp(6, _WIDTH, _WIDTH), mlp(2 * _WIDTH, _WIDTH, BOOKS)
        self.book_distances = nn.Parameter(1e-3 * torch.randn(BOOKS, DIMENSIONS, _KNOTS))
        self.book_angles = nn.Parameter(1e-3 * torch.randn(BOOKS, ANGLES, DIMENSIONS))
        shares = functional.pad(torch.full((len(Label), BOOKS), 1 / BOOKS), (1, 0))
        shares[Label.UNKNOWN] = torch.eye(1 + BOOKS)[0]
        self.register_buffer("shares", shares)
        self.register_buffer("segments", torch.tensor(16))

    def choices(self, inputs: Tensor) -> Tensor:
        """The PointNet: each point's logits [points, BOOKS], from itself and the whole map."""
        local = self.local(inputs)
        return self.choice(torch.cat([local, local.amax(dim=0).expand_as(local)], dim=1))

    def additions(self) -> tuple[Tensor, Tensor]:
        """Each book's codes [1 + BOOKS, levels, DIMENSIONS], for distances and for angles."""
        distances = functional.interpolate(self.book_distances, DISTANCES, mode="linear").mT
        nothing = 0, 0, 0, 0, 1, 0
        return functional.pad(distances, nothing), functional.pad(self.book_angles, nothing)

    def features(self) -> Tensor:
        """[(1 + BOOKS) * CODES, DIMENSIONS]."""
        distances, angles = self.additions()
        shared = super().features().view(len(Label), DISTANCES, ANGLES, DIMENSIONS)
        return (shared + (distances[:, :, None] + angles[:, None])[:, None]).flatten(0, 3)

    @staticmethod
    def possible(semantic: bool) -> slice:
        """The codes of a kind of map are not in one stretch, so `log_prior` rules the rest out."""
        return slice(0, (1 + BOOKS) * CODES)

    def log_prior(self, semantic: bool, kind: MapKind) -> Tensor:
        """The shared codes' frequencies, split among the books."""
        frequencies = self.frequencies_on(semantic, kind).view(len(Label), -1)
        return (self.shares.T[..., None] * frequencies + 1e-20).flatten().log().log_softmax(dim=0)

    @torch.no_grad()
    def labelled(self, occupancy: OccupancyMap) -> OccupancyMap:
        """With each point's book in its label."""
        points, labels = Points.of(occupancy), np.zeros(occupancy.cells.shape, np.uint8)
        if len(points.places):
            books = 1 + self.choices(points.inputs.to(self.shares)).argmax(dim=1).cpu().numpy()
            labels[tuple(points.places.T)] = points.labels + len(Label) * books
        return replace(occupancy, labels=labels)

    def pooled(self, rings: Tensor, view: View) -> Tensor:
        """One feature for all the rays of a segment is the same as pooling the rendered rays."""
        segment = np.floor(view.bearings / (2 * np.pi) * int(self.segments))
        together = torch.from_numpy(segment[:, None] == segment).to(rings)
        rings = rings.clone()
        rings[SEARCH] = together @ rings[SEARCH] / together.sum(dim=1, keepdim=True)
        return rings
