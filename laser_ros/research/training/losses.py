"""LASER's triplet and context losses, and the per-ray losses that make its scores a likelihood."""

import torch
from torch import Tensor
from torch.nn import functional

from laser_ros.laser.codebooks import Codebooks
from laser_ros.laser.image_branch import SEARCH
from laser_ros.research.training.examples import NEGATIVES

WEIGHTS = {"rays": 1.0, "depth": 0.5, "triplet": 0.2, "context": 0.1}
_MARGIN = 1.0


def ray_loss(codebooks: Codebooks, similarity: Tensor, codes: Tensor) -> Tensor:
    """Minus the mean log likelihood ratio of the true rays, in nats.

    `similarity` is [batch, ring, COLUMNS, CODES], and `codes` [batch, maps, ring, COLUMNS].
    """
    true = similarity.gather(3, codes.permute(0, 2, 3, 1))
    plain = true[..., :-1] - codebooks.log_normalizer(similarity, semantic=False)
    semantic = true[..., -1:] - codebooks.log_normalizer(similarity, semantic=True)
    return -torch.cat([plain, semantic], dim=3).mean()


def depth_loss(depth: Tensor, true_log_range: Tensor) -> Tensor:
    """The Laplace negative log likelihood of each pixel's log range."""
    centre, log_spread = depth.unbind(dim=3)
    spread = 0.01 + log_spread.clamp(max=2).exp()
    return ((centre - true_log_range.clamp(-2, 4)).abs() / spread + spread.log()).mean()


def triplet_loss(cosines: Tensor) -> Tensor:
    """On cosines [batch, poses], whose first pose is the true one."""
    return functional.relu(cosines[:, 1:] - cosines[:, :1] + _MARGIN).mean()


def rendering_losses(
    codebooks: Codebooks, rings: Tensor, codes: Tensor, negatives: Tensor
) -> dict[str, Tensor]:
    """The losses that compare an image's rings with rendered rays."""
    features = codebooks.features()
    similarity = rings @ features.T
    ring = rings[:, SEARCH]
    poses = torch.cat([codes[:, :1, SEARCH], negatives], dim=1)
    cosines = similarity[:, SEARCH].gather(2, poses.mT) / ring.norm(dim=2, keepdim=True)
    # The context ignores the heading, so the group that differs only in that is left out.
    elsewhere = poses[:, : 1 + 2 * NEGATIVES]
    map_context = functional.embedding_bag(elsewhere.flatten(0, 1), features, mode="sum")
    image_context = functional.normalize(ring, dim=2).mean(dim=1, keepdim=True)
    context = functional.cosine_similarity(
        map_context.unflatten(0, elsewhere.shape[:2]), image_context, dim=2
    )
    return {
        "rays": ray_loss(codebooks, similarity, codes),
        "triplet": triplet_loss(cosines.mean(dim=1)),
        "context": triplet_loss(context),
    }
