"""Training the per-point codebooks."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn import functional

from laser_ros.laser.extensions.point_codebooks import BOOKS, PointCodebooks, Points
from laser_ros.laser.labels import true_codes
from laser_ros.laser.model import Model
from laser_ros.maps.kinds import MapKind
from laser_ros.maps.ray_layers import Label
from laser_ros.maps.rays import ANGLES, DISTANCES, RayCaster, distance_m
from laser_ros.progress import Progress
from laser_ros.research.training.extension.examples import Example
from laser_ros.research.training.extension.optimization import optimize

_RAYS, _POINTS = 96, 2048
"""In a step. The PointNet sees this many of the map's points, besides those that the rays hit."""
_BALANCE = 0.2


def add_point_codebooks(
    model: Model, examples: Sequence[Example], steps: int, segments: int, progress: Progress
) -> None:
    """Train a PointNet and its books on the likelihood of the true rays."""
    rng, books = np.random.default_rng(0), PointCodebooks().to(model.device)
    books.load_state_dict(model.codebooks.state_dict(), strict=False)
    books.segments.fill_(segments)
    shared = model.codebooks.features()
    clouds = [Points.of(example.occupancy) for example in examples]
    rays = [_rays(rng, *each) for each in zip(examples, clouds, strict=True)]

    def loss() -> Tensor:
        index = int(rng.integers(len(examples)))
        drawn, cloud = rng.integers(len(rays[index][0]), size=_RAYS), clouds[index]
        features, codes, points = (part[drawn].to(model.device) for part in rays[index])
        others = torch.from_numpy(rng.integers(len(cloud.places), size=_POINTS)).to(points)
        chances = books.choices(cloud.inputs.to(features)[torch.cat([points, others])]).softmax(1)
        chosen, shares = _choose(books, chances[:_RAYS], codes // (DISTANCES * ANGLES))

        # A similarity is a sum of three terms, so its normalizer need not visit every code.
        distances, angles = (torch.einsum("rd,kld->rkl", features, a) for a in books.additions())
        similarity = features @ shared.T
        similarity = similarity - similarity.amax(dim=1, keepdim=True)
        masses = similarity.exp() * books.frequencies_on(examples[index].semantic, MapKind.ANY)
        masses = masses.view(_RAYS, len(Label), DISTANCES, ANGLES)
        totals = torch.einsum("rlda,rka,rkd,lk->r", masses, angles.exp(), distances.exp(), shares)
        each = torch.arange(_RAYS)
        added = distances[each, :, codes // ANGLES % DISTANCES] + angles[each, :, codes % ANGLES]
        ratios = similarity[each, codes] + (chosen * added).sum(dim=1) - totals.log()
        # Without the second term, one book takes all points before the others have learnt anything.
        return -ratios.mean() + _BALANCE * (_entropy(chances) - _entropy(chances.mean(dim=0)))

    networks = [*books.local.parameters(), *books.choice.parameters()]
    groups = {2e-3: networks, 1e-4: [books.book_distances, books.book_angles]}
    optimize(loss, groups, progress(range(steps), "Training the PointNet"), steps)
    model.codebooks = books.requires_grad_(False)


def _choose(books: PointCodebooks, chances: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Each ray's book, one-hot, and the books' running shares. Both pass gradients straight on."""
    chosen = functional.one_hot(chances.argmax(dim=1), BOOKS) + chances - chances.detach()
    known = (labels != Label.UNKNOWN)[:, None]
    chosen = torch.cat([~known, chosen * known], dim=1)
    counts = torch.zeros_like(books.shares).index_add(0, labels, chosen)
    rays = counts.sum(dim=1, keepdim=True).detach()
    books.shares.copy_((counts.detach() + 1000 * books.shares) / (rays + 1000))
    return chosen, books.shares + (counts - counts.detach()) / rays.clamp(min=1)


def _entropy(chances: Tensor) -> Tensor:
    return torch.special.entr(chances + 1e-9).sum(dim=-1).mean()


def _rays(rng: Generator, example: Example, cloud: Points) -> tuple[Tensor, Tensor, Tensor]:
    """For every column of both rings: its feature, its true code, and the point that it hits."""
    bearings = np.array([view.bearings for view in example.views])
    codes = true_codes(rng, RayCaster(example.occupancy), example.eyes, bearings).astype(int)
    directions = np.exp(1j * (example.eyes[:, 2:] + bearings))[:, None]
    ends = (example.eyes[:, :2] @ (1, 1j))[:, None, None] + distance_m(codes) * directions
    _, points = KDTree(cloud.positions).query(ends.reshape(-1, 1).view(float))
    return example.rings.flatten(0, 2), torch.from_numpy(codes.ravel()), torch.from_numpy(points)
