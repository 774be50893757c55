"""Keypoints that several keyframes share."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from laser_ros.arrays import Array
from laser_ros.scr.keypoints import Keypoints
from laser_ros.scr.projection import directions, map_from_camera
from laser_ros.teaching.keyframes import as_points

_PARTNERS = [2, 3, 4, 5, 6, 8, 11, 15, 21]
"""A keyframe is matched with its nth nearest, for each of these. The far ones give parallax."""
_RATIO = 0.85


@dataclass(frozen=True, eq=False)
class Correspondences:
    """The keypoints of all keyframes, end to end, and the pairs of them that look alike."""

    rays: Array
    sigmas: Array
    descriptors: Array
    frames: Array
    pairs: Array
    """[pairs, 2]: indices of keypoints."""

    def lines(self, poses_6d: Array, mountings: Array) -> tuple[Array, Array]:
        """Each keypoint's line of sight in the map: its start and its direction."""
        rotations, centres = map_from_camera(poses_6d, mountings)
        ways = np.einsum("mij,mj->mi", rotations[self.frames], directions(self.rays))
        return centres[self.frames], ways


def partner_frames(poses: Array) -> list[tuple[int, int]]:
    """The pairs of keyframes that are worth matching."""
    points = as_points(poses)
    _, nearest = KDTree(points).query(points, _PARTNERS, distance_upper_bound=2.5)
    pairs = {(min(i, j), max(i, j)) for i, row in enumerate(nearest.tolist()) for j in row}
    return sorted((i, j) for i, j in pairs if i < j < len(poses))


def alike(first: Keypoints, second: Keypoints, device: torch.device) -> Array:
    """[matches, 2]: keypoints that are each other's nearest, and clearly so."""
    if min(len(first.rays), len(second.rays)) < 2:
        return np.zeros((0, 2), int)
    a, b = (
        torch.nn.functional.normalize(torch.from_numpy(side.descriptors).to(device).float(), dim=1)
        for side in (first, second)
    )
    similarity = (a @ b.T).cpu().numpy()
    rows, best = np.arange(len(a)), similarity.argmax(axis=1)
    top = similarity[rows, best]
    mutual = top >= similarity.max(axis=0)[best]
    similarity[rows, best] = 0
    clear = 1 - top < _RATIO**2 * (1 - similarity.max(axis=1))
    return np.column_stack([rows, best])[mutual & clear]


def link(
    correspondences: Correspondences, poses_6d: Array, mountings: Array, tolerance: float
) -> Array:
    """Each keypoint's track, joined by the pairs whose lines of sight nearly meet in front."""
    starts, ways = correspondences.lines(poses_6d, mountings)
    first, second = correspondences.pairs.T
    a, b, baseline = ways[first], ways[second], starts[second] - starts[first]
    baseline /= np.linalg.norm(baseline, axis=1, keepdims=True) + 1e-9
    # As the point comes in from infinity, the second line swings off the first, against the
    # baseline.
    swing = (a * baseline).sum(axis=1, keepdims=True) * a - baseline
    swing /= np.linalg.norm(swing, axis=1, keepdims=True) + 1e-9
    along, across = (b * swing).sum(axis=1), (b * np.cross(a, swing)).sum(axis=1)
    limit = tolerance + 3 * correspondences.sigmas[first]
    meet = np.hypot(np.minimum(along, 0), across) < limit
    graph = coo_matrix((np.ones(meet.sum()), (first[meet], second[meet])), (len(ways),) * 2)
    return connected_components(graph, directed=False)[1]
