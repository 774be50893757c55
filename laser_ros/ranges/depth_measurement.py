"""From a depth image to a measurement.

The height at which the map was sliced is unknown. So a ray may end at any obstacle that its column
shows, and not where the column shows empty space from the floor up. A ray tells only of the first
obstacle on the map, so each column's farthest one is looked up there too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.measurement import GridScore, PoseScore
from laser_ros.cache import jit
from laser_ros.maps.atlas import Atlas
from laser_ros.maps.ray_table import HEADING_STEP, HEADINGS
from laser_ros.maps.rays import DISTANCES, LEVELS_M, level_of
from laser_ros.odometry import Stamped, motion
from laser_ros.ranges.depth_points import HIGHEST_M, DepthPoints
from laser_ros.ranges.endpoints import endpoint_scores
from laser_ros.ranges.measurement import BINS, RangeMeasurement, RangeRing, bins_of, eye_poses
from laser_ros.settings import RangeSettings, Sensor

_LAYERS = 20
_LAYER_M = HIGHEST_M / _LAYERS
_LIKELIHOODS = np.exp(-np.arange(_LAYERS) * _LAYER_M / 1.2)
"""That a map shows what is in each layer. Most are made low down."""
_HIDING_M = 0.6
"""Where the space below this height is unseen, anything may be on the map."""
_LEAST_SHARE = 0.05
"""A bin with a smaller share of the fullest one's points is left out."""
_FAR_POINTS, _MOST_CELLS = 12, 2500
_EXPECTED_FAR_SCORE = 0.4


@dataclass(frozen=True, eq=False)
class DepthMeasurement(RangeMeasurement):
    """It keeps a few of the farthest obstacles, as x + iy from the eye."""

    far_points: Array

    def grid_score(self, turn: float) -> GridScore:
        by_rays, floors = super().grid_score(turn), self.atlas.floors
        arms = np.outer(np.exp(1j * (turn + HEADING_STEP * np.arange(HEADINGS))), self.far_points)

        def score(cells: Tensor) -> Tensor:
            scores = by_rays(cells)
            # Only the cells that the rays favour are worth the look.
            rows = scores.amax(dim=1).topk(min(_MOST_CELLS, len(cells)), sorted=False)[1]
            chosen, added = cells[rows].cpu().numpy(), np.empty((len(rows), HEADINGS), np.float32)
            for floor in floors:
                here, grid = (chosen >= 0) & (chosen < len(floor.grid.cells)), floor.grid
                x, y, _ = replace(grid, cells=grid.cells[chosen[here]]).poses().T
                turned = arms[None] * np.exp(1j * grid.map_from_grid[2])
                added[here] = endpoint_scores(floor, x + 1j * y, turned)
                chosen = chosen - len(grid.cells)
            added *= self.settings.far_weight
            return scores.index_add_(0, rows, torch.from_numpy(added).to(scores))

        return score

    def pose_score(self, floor: int, track: Sequence[Any], eye_from_each: Array) -> PoseScore:
        by_rays = super().pose_score(floor, track, eye_from_each)
        points = planar.move(eye_from_each[:, None], np.array([each.far_points for each in track]))

        def score(poses: Array, rays: int) -> Array:
            arms = np.exp(1j * poses[:, 2, None, None]) * points
            added = endpoint_scores(self.atlas.floors[floor], poses[:, :2] @ (1, 1j), arms)
            return by_rays(poses, rays) + self.settings.far_weight * added

        return score

    def expected_score(self, floor: int | None = None) -> float:
        return super().expected_score(floor) + self.settings.far_weight * _EXPECTED_FAR_SCORE


def measure_depth(
    cloud: DepthPoints,
    reference: Stamped,
    base_from_eye: Array,
    atlas: Atlas,
    settings: RangeSettings,
) -> DepthMeasurement:
    """From the eye as it was at the reference frame."""
    step, (x, y, heights) = motion(reference, cloud.frame), cloud.points.T
    points = planar.move(planar.between(base_from_eye, step), x + 1j * y)
    ranges, height_m = np.abs(points), cloud.frame.base_from_camera[2, 3]
    height_m -= 0 if cloud.floor is None else cloud.floor[0]
    bins = bins_of(points)
    layers, slopes = _columns(bins, level_of(ranges), ranges, heights, cloud.is_obstacle, height_m)
    # Each layer's likelihood is shared among the obstacles in it.
    hits = np.einsum("bdl,bl->bd", layers, _LIKELIHOODS / np.maximum(layers.sum(axis=1), 1))
    totals = hits.sum(axis=1)
    counts = np.bincount(bins, minlength=BINS)
    seen = np.flatnonzero(counts >= _LEAST_SHARE * counts.max())
    hits = hits[seen] / np.maximum(totals[seen, None], 1e-9)
    # The lowest line of sight that goes on past a level shows that all above it is empty there.
    onward = np.minimum.accumulate(slopes[seen, ::-1], axis=1)[:, ::-1]
    onward = np.pad(onward[:, 2:], ((0, 0), (0, 2)), constant_values=np.inf)
    hidden = np.clip((height_m + onward * LEVELS_M - _LAYER_M) / _HIDING_M, 0, 1)
    weights = np.full(len(seen), 1 / len(seen))
    ring = RangeRing(seen, weights, hits.astype(np.float32), hidden.astype(np.float32))
    odom_from_eye, taken_from = eye_poses(reference, step, base_from_eye)
    far = _far_points(layers.any(axis=2))
    return DepthMeasurement(Sensor.DEPTH, odom_from_eye, ring, taken_from, atlas, settings, far)


def _far_points(is_obstacle: Array) -> Array:
    """Of [BINS, DISTANCES]: the farthest obstacle in evenly chosen bins."""
    bins = np.flatnonzero(is_obstacle.any(axis=1))
    bins = bins[((np.arange(_FAR_POINTS) + 0.5) * len(bins) / _FAR_POINTS).astype(int)]
    levels = DISTANCES - 1 - is_obstacle[bins, ::-1].argmax(axis=1)
    return LEVELS_M[levels] * np.exp(2j * np.pi * (bins + 0.5) / BINS)


@jit()
def _columns(
    bins: Array, levels: Array, ranges: Array, heights: Array, is_obstacle: Array, camera_m: float
) -> tuple[Array, Array]:
    """For each bin and level: the layers that hold an obstacle, and the least slope to a point."""
    layers = np.zeros((BINS, DISTANCES, _LAYERS), np.float32)
    slopes = np.full((BINS, DISTANCES), np.inf)
    for i in range(len(bins)):
        column, level, height = bins[i], levels[i], heights[i]
        slopes[column, level] = min(
            slopes[column, level], (height - camera_m) / max(ranges[i], 0.1)
        )
        if is_obstacle[i]:
            layers[column, level, min(int(height / _LAYER_M), _LAYERS - 1)] = 1
    return layers, slopes
