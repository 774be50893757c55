"""The measurement of any range sensor: a ring of what it shows along each bearing from the eye."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import torch

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.measurement import GridScore, PoseScore, Rays
from laser_ros.maps.atlas import Atlas
from laser_ros.maps.ray_table import HEADINGS
from laser_ros.maps.rays import DISTANCES, LEVELS_M, Label, without_angle
from laser_ros.odometry import Stamped, odom_pose
from laser_ros.settings import RangeSettings, Sensor

BINS = 4 * HEADINGS
"""Of bearing. Bin k begins k steps anticlockwise from the eye's heading."""
_BIN = 2 * np.pi / BINS
_LOG_SPAN = 3.0
"""An arbitrary ray's log range is spread over about this much."""


def bins_of(points: Array) -> Array:
    """The bin of each point x + iy."""
    return np.floor(np.angle(points) / _BIN).astype(int) % BINS


def eye_poses(reference: Stamped, step: Array, base_from_eye: Array) -> tuple[Array, Array]:
    """A measurement's `odom_from_eye` and `taken_from`, given the base's step to its own stamp."""
    odom = odom_pose(reference)
    bases = planar.compose(np.zeros(3) if odom is None else odom, np.array([np.zeros(3), step]))
    odom_from_eye, taken_from = planar.compose(bases, base_from_eye)
    return odom_from_eye, taken_from


@dataclass(frozen=True, eq=False)
class RangeRing:
    """The arrays [bins, DISTANCES] are over the distance levels of a ray of the map."""

    bins: Array
    """Those in which the sensor shows anything, in rising order."""
    weights: Array
    """Of each. They add up to 1."""
    hits: Array
    """Where the bin shows an obstacle. Each row adds up to 1, or to 0 if it shows none."""
    hidden: Array
    """How far the sensor cannot tell that there is no surface, from 0 to 1."""


@dataclass(frozen=True, eq=False)
class RangeMeasurement:
    """A `Measurement` by lidars or by a depth camera."""

    sensor: Sensor
    odom_from_eye: Array
    ring: RangeRing
    taken_from: Array
    """The eye's pose in the odometry's frame at the sensor's own stamp."""
    atlas: Atlas
    settings: RangeSettings
    breadth = 1.0

    @property
    def gain(self) -> float:
        return self.settings.gain

    @property
    def fit_gain(self) -> float:
        return self.settings.fit_gain

    def grid_score(self, turn: float) -> GridScore:
        ring, per_ray = self.ring, BINS // HEADINGS
        rays = (ring.bins + round(turn / _BIN) + (BINS + per_ray) // 2) // per_ray % HEADINGS
        rays -= HEADINGS // 2
        reach = int(np.abs(rays).max())
        pooling = np.zeros((2 * reach + 1, len(rays)), np.float32)
        pooling[rays + reach, np.arange(len(rays))] = ring.weights
        weights = pooling.sum(axis=1, keepdims=True)
        pooling /= np.maximum(weights, 1e-12)
        table = self._table(pooling @ ring.hits, pooling @ ring.hidden, self.settings.grid_sigma_m)
        weighted = torch.from_numpy(weights * table).to(self.atlas.device)
        return self.atlas.scorer.against_ranges(weighted)

    def pose_score(
        self, floor: int, track: Sequence["RangeMeasurement"], eye_from_each: Array
    ) -> PoseScore:
        caster = self.atlas.floors[floor].caster

        def score(poses: Array, rays: int) -> Array:
            total, columns = sum(len(each.ring.bins) for each in track), []
            stride = min(max(total // (rays or total), 1), 8)
            for index, (each, offset) in enumerate(zip(track, eye_from_each, strict=True)):
                count = len(each.ring.bins)
                rows = np.arange(min(3 * index % stride, count - 1), count, stride)
                bearings, weights = (each.ring.bins[rows] + 0.5) * _BIN, each.ring.weights[rows]
                codes = without_angle(caster.cast(planar.compose(poses[:, :3], offset), bearings))
                columns.append(each._exact_table[rows, codes] @ weights / weights.sum())
            return np.column_stack(columns)

        return score

    def rays(self, floor: int, pose: Array) -> Rays:
        bins = self.ring.bins
        codes = without_angle(self.atlas.floors[floor].caster.cast(pose[:3], (bins + 0.5) * _BIN))
        return Rays(self._exact_table[np.arange(len(bins)), codes], codes, self.ring.hits.argmax(1))

    def expected_score(self, floor: int | None = None) -> float:
        return self._expected_score

    def on(self, atlas: Atlas) -> "RangeMeasurement":
        return replace(self, atlas=atlas)

    def novelty(self, earlier: Sequence["RangeMeasurement"]) -> float:
        if not earlier:
            return 1.0
        steps = planar.between(self.taken_from, np.array([each.taken_from for each in earlier]))
        profiles = np.array([each._profile for each in earlier])
        turned = (self.ring.bins - np.rint(steps[:, 2:] / _BIN).astype(int)) % BINS
        unseen = np.isnan(np.take_along_axis(profiles, turned, axis=1)) @ self.ring.weights
        moved = np.hypot(steps[:, 0], steps[:, 1]) / self.settings.fresh_m + unseen
        # Slipping wheels give the same ranges under moving odometry.
        gaps = np.abs(profiles - self._profile)[:, self.ring.bins]
        changed = ~(gaps < 1.5) @ self.ring.weights / self.settings.fresh_share
        return float(min(moved.min(), changed.min() ** 2, 1))

    @cached_property
    def _profile(self) -> Array:
        """[BINS]: the mean level of what each bin shows, or NaN."""
        profile = np.full(BINS, np.nan)
        profile[self.ring.bins] = self.ring.hits @ np.arange(DISTANCES)
        return profile

    @cached_property
    def _exact_table(self) -> Array:
        return self._table(self.ring.hits, self.ring.hidden, self.settings.exact_sigma_m)

    @cached_property
    def _expected_score(self) -> float:
        ring, limits = self.ring, self.settings
        on_target = np.log(_peaks(limits.sigma_share, limits.exact_sigma_m).diagonal())
        return limits.expected_share * float(ring.weights @ ring.hits @ on_target)

    def _table(self, hits: Array, hidden: Array, sigma_m: float) -> Array:
        """[rows, labels * DISTANCES]: the log likelihood ratio of a ray that ends so."""
        limits = self.settings
        peaks = limits.hit_share * hits @ _peaks(limits.sigma_share, sigma_m)
        surface = peaks + limits.stray + limits.unmapped * hidden
        # A beam may go on through a door or a window, or into space that was never mapped.
        opening = np.log(surface + limits.onward * (1 - hidden))
        table = np.empty((len(hits), len(Label), DISTANCES), np.float32)
        table[:, [Label.OBSTACLE, Label.WALL]] = np.log(surface)[:, None]
        table[:, [Label.DOOR, Label.WINDOW]] = opening[:, None]
        table[:, Label.UNKNOWN] = np.log(np.exp(opening) - limits.unknown_discount * peaks)
        return table.reshape(len(hits), -1)


@cache
def _peaks(sigma_share: float, sigma_m: float) -> Array:
    """[measured level, the map's]: a Gaussian in log range, over an arbitrary ray's density."""
    sigmas = np.hypot(sigma_share, sigma_m / LEVELS_M)[:, None]
    errors = np.log(LEVELS_M[:, None] / LEVELS_M) / sigmas
    bell = np.exp(-0.5 * np.minimum(errors**2, 60))
    return (_LOG_SPAN * bell / (np.sqrt(2 * np.pi) * sigmas)).astype(np.float32)
