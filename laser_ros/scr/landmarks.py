"""A site's triangulated points, and matching them near where a pose projects them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.cache import jit
from laser_ros.scr.keypoints import DESCRIPTOR_LENGTH, Keypoints
from laser_ros.scr.projection import map_from_camera, project
from laser_ros.scr.solving import Matches

_FARTHEST = 0.6 * DESCRIPTOR_LENGTH
_RATIO = 0.9
_WIDEST_COSINE = np.cos(np.radians(55))
_MOST_ZOOM = 3.5


@dataclass(frozen=True, eq=False)
class LandmarkMatches(Matches):
    """Of keypoints."""

    descriptors: Array
    """The keypoints' own."""


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Points, each with how it looked from a few places."""

    points: Array
    covariances: Array
    """[points, 3, 3]."""
    owners: Array
    """[observations]: the point of each observation."""
    sights: Array
    """[observations, 3]: from the camera to the point."""
    descriptors: Array

    def in_view(
        self, keypoints: Keypoints, pose_6d: Array, mounting: Array, margin: float
    ) -> tuple[Array, Array]:
        """The observations that a pose should see again, and every point's ray from there."""
        (rotation,), (centre,) = map_from_camera(pose_6d[None], mounting[None])
        apart = self.points - centre
        rays = project(apart @ rotation)
        reach = np.abs(keypoints.rays).max(axis=0, initial=0) + margin
        observations = np.flatnonzero((np.abs(rays) < reach).all(axis=1)[self.owners])
        now, then = apart[self.owners[observations]], self.sights[observations].astype(np.float32)
        far_now, far_then = np.linalg.norm(now, axis=1), np.linalg.norm(then, axis=1)
        same_side = (now * then).sum(axis=1) > _WIDEST_COSINE * far_now * far_then
        observations = observations[
            same_side & (np.abs(np.log(far_now / far_then)) < np.log(_MOST_ZOOM))
        ]
        return observations, rays

    def match(
        self, keypoints: Keypoints, pose_6d: Array, mounting: Array, radius: float
    ) -> LandmarkMatches:
        """Pair each keypoint with the most alike of the landmarks within `radius` of its ray."""
        observations, rays = self.in_view(keypoints, pose_6d, mounting, radius)
        observations = observations[np.argsort(rays[self.owners[observations], 0])]

        seen = rays[self.owners[observations]]
        spans = np.searchsorted(seen[:, 0], keypoints.rays[:, :1] + np.array([-radius, radius]))
        best, distance, runner_up = _nearest(
            keypoints.rays,
            keypoints.descriptors,
            spans,
            seen,
            self.descriptors[observations],
            radius,
        )
        kept = np.flatnonzero((distance < _FARTHEST) & (distance < _RATIO * runner_up))
        kept = kept[np.argsort(distance[kept] / np.minimum(runner_up[kept], _FARTHEST))]
        # SIFT gives one spot several keypoints, and those are one piece of evidence.
        for key in (self.owners[observations[best[kept]]], None):
            same = keypoints.rays[kept] @ (1, 1j) if key is None else key
            kept = kept[np.sort(np.unique(same, return_index=True)[1])]
        owners = self.owners[observations[best[kept]]]
        return LandmarkMatches(
            keypoints.rays[kept],
            self.points[owners].astype(float),
            keypoints.sigmas[kept],
            self.covariances[owners],
            keypoints.descriptors[kept],
        )

    def uniqueness(self, descriptors: Array, points: Array) -> Array:
        """For keypoints matched with points: how much less alike all else in the site is."""
        distances, apart = self._compared(descriptors, points)
        here, elsewhere = (
            distances.min(axis=1, where=each, initial=1e6) for each in (~apart, apart)
        )
        return np.sqrt((elsewhere + 1) / (here + 1))

    def look_alikes(self, descriptors: Array, points: Array) -> Array:
        """For keypoints matched with points: the most alike observation elsewhere in the site."""
        distances, apart = self._compared(descriptors, points)
        return np.where(apart, distances, np.inf).argmin(axis=1)

    def _compared(self, descriptors: Array, points: Array) -> tuple[Array, Array]:
        """[keypoints, observations]: the descriptors' squared distance, and if they lie apart."""
        (others, squares), own = self._as_floats, descriptors.astype(np.float32)
        distances = (own**2).sum(axis=1)[:, None] + squares - 2 * own @ others.T
        apart = cdist(points, self.points, "sqeuclidean") > planar.SAME_POSE_M**2
        return distances, apart.take(self.owners, axis=1)

    @cached_property
    def _as_floats(self) -> tuple[Array, Array]:
        descriptors = self.descriptors.astype(np.float32)
        return descriptors, (descriptors**2).sum(axis=1)


@jit(fastmath=True)
def _nearest(
    rays: Array, descriptors: Array, spans: Array, seen: Array, observations: Array, radius: float
) -> tuple[Array, Array, Array]:
    """For each keypoint: its best observation, the distance to that, and to the best elsewhere."""
    best = np.zeros(len(rays), np.int64)
    first, second = np.full(len(rays), 1e9), np.full(len(rays), 1e9)
    for i in range(len(rays)):
        for j in range(spans[i, 0], spans[i, 1]):
            if abs(seen[j, 1] - rays[i, 1]) > radius:
                continue
            total = np.int32(0)
            for k in range(128):
                step = np.int32(descriptors[i, k]) - np.int32(observations[j, k])
                total = np.int32(total + np.int32(step * step))
            elsewhere = (
                abs(seen[j, 0] - seen[best[i], 0]) + abs(seen[j, 1] - seen[best[i], 1]) > 0.01
            )
            if total < first[i]:
                if elsewhere:
                    second[i] = first[i]
                best[i], first[i] = j, total
            elif elsewhere and total < second[i]:
                second[i] = total
    return best, np.sqrt(first), np.sqrt(second)
