"""LASER's triplet and context losses, and the per-ray losses that make its scores a likelihood."""

import torch
from torch import Tensor
from torch.nn import functional

from laser_ros.laser.codebooks import Codebooks
from laser_ros.laser.image_branch import SEARCH
from laser_ros.maps.kinds import MapKind
from laser_ros.research.training.examples import NEGATIVES

WEIGHTS = {"rays": 1.0, "depth": 0.5, "triplet": 0.2, "context": 0.1}
_MARGIN = 1.0
_CASES = {
    (MapKind.ANY, False): 0.15,
    (MapKind.SLICE, False): 0.35,
    (MapKind.BAND, False): 0.25,
    (MapKind.PLAN, False): 0.12,
    (MapKind.ANY, True): 0.04,
    (MapKind.PLAN, True): 0.09,
}
"""The weight of each kind of map, without labels and with them."""


def ray_loss(codebooks: Codebooks, rings: Tensor, codes: Tensor, shares: Tensor) -> Tensor:
    """Minus the mean log likelihood ratio of the true rays, in nats.

    `rings` are [batch, MapKind, ring, COLUMNS, DIMENSIONS], and `codes` [batch, maps, ring,
    COLUMNS]. `shares` are the `SHARES`.
    """
    features, by_ray, ratios = codebooks.features(), codes.permute(0, 2, 3, 1), []
    for (kind, semantic), weight in _CASES.items():
        stop = codebooks.possible(semantic).stop
        similarity = rings[:, int(kind)] @ features[:stop].T
        true = similarity.gather(3, by_ray.clamp(max=stop - 1))
        true = true - codebooks.log_normalizer(similarity, semantic, kind)
        ratios.append(weight * true.mean(dim=(0, 1, 2)) @ shares[-1 if semantic else int(kind)])
    return -torch.stack(ratios).sum()


def depth_loss(depth: Tensor, true_log_range: Tensor) -> Tensor:
    """The Laplace negative log likelihood of each pixel's log range."""
    centre, log_spread = depth.unbind(dim=3)
    spread = 0.01 + log_spread.clamp(max=2).exp()
    return ((centre - true_log_range.clamp(-2, 4)).abs() / spread + spread.log()).mean()


def triplet_loss(cosines: Tensor) -> Tensor:
    """On cosines [batch, poses], whose first pose is the true one."""
    return functional.relu(cosines[:, 1:] - cosines[:, :1] + _MARGIN).mean()


def rendering_losses(
    codebooks: Codebooks, rings: Tensor, codes: Tensor, negatives: Tensor, shares: Tensor
) -> dict[str, Tensor]:
    """The losses that compare an image's rings with rendered rays."""
    features, ring = codebooks.features(), rings[:, int(MapKind.SLICE), SEARCH]
    similarity = ring @ features[codebooks.possible(semantic=False)].T
    poses = torch.cat([codes[:, :1, SEARCH], negatives], dim=1)
    cosines = similarity.gather(2, poses.mT) / ring.norm(dim=2, keepdim=True)
    # The context ignores the heading, so the group that differs only in that is left out.
    elsewhere = poses[:, : 1 + 2 * NEGATIVES]
    map_context = functional.embedding_bag(elsewhere.flatten(0, 1), features, mode="sum")
    image_context = functional.normalize(ring, dim=2).mean(dim=1, keepdim=True)
    context = functional.cosine_similarity(
        map_context.unflatten(0, elsewhere.shape[:2]), image_context, dim=2
    )
    return {
        "rays": ray_loss(codebooks, rings, codes, shares),
        "triplet": triplet_loss(cosines.mean(dim=1)),
        "context": triplet_loss(context),
    }
