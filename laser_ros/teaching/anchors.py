"""A head's first weights, in closed form."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from laser_ros.arrays import Array
from laser_ros.scr.head import FEATURES, KEY

_FINEST_M = 0.1
_LEAST_PATCHES = 3
_MOST_PATCHES = 600_000


def first_weights(features: Array, points: Array, most: int) -> dict[str, Array]:
    """Up to `most` anchors, for patches' features [n, FEATURES] and points [n, 3].

    An anchor is a voxel that several patches fall in, and its key is their mean feature. Keys lie
    along the directions that differ most between voxels, for how much they differ within one.
    """
    sample = np.random.default_rng(0).permutation(len(points))[:_MOST_PATCHES]
    features, points, spacing = features[sample], points[sample], _FINEST_M
    while True:
        voxels = np.floor(points / spacing).astype(np.int64) @ (1, 1 << 21, 1 << 42)
        _, owners, counts = np.unique(voxels, return_inverse=True, return_counts=True)
        if np.sum(counts >= _LEAST_PATCHES) <= most:
            break
        spacing *= 1.08

    def means(values: Tensor) -> Tensor:
        sums = values.new_zeros(len(counts), values.shape[1])
        return (
            sums.index_add_(0, torch.from_numpy(owners), values) / torch.from_numpy(counts)[:, None]
        )

    x, kept = torch.from_numpy(features).float(), torch.from_numpy(counts >= _LEAST_PATCHES)
    some = np.flatnonzero(counts[owners] >= _LEAST_PATCHES)[:150_000]
    within = torch.cov((x[some] - means(x)[owners[some]]).T) + 1e-4 * torch.eye(FEATURES)
    variances, axes = torch.linalg.eigh(within)
    whiten = axes / variances.sqrt()
    ratios, turn = torch.linalg.eigh(whiten.T @ torch.cov(x[some].T) @ whiten)
    linear = (whiten @ turn * (ratios - 1).clamp(min=0.02).sqrt() / ratios)[:, -KEY:]
    linear /= (x[some] @ linear).std()
    keys = functional.normalize(means(functional.normalize(x @ linear, dim=1))[kept], dim=1)
    return {
        "anchors": means(torch.from_numpy(points))[kept].float().numpy(),
        "spacing": np.array(spacing, np.float32),
        "keys": (KEY**0.5 * keys).numpy(),
        "linear.weight": linear.T.numpy(),
    }
