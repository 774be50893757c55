"""The cameras' measurement: for each view, a table of what each possible ray would mean."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from torch import Tensor

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.measurement import GridScore, PoseScore, Rays
from laser_ros.laser.ring import on_ring, pooled
from laser_ros.laser.view import COLUMNS, View
from laser_ros.laser.view_batch import change
from laser_ros.maps.atlas import Atlas
from laser_ros.maps.rays import DISTANCES, farther, without_angle
from laser_ros.settings import CameraSettings, Sensor


@dataclass(frozen=True, eq=False)
class RayFan:
    """What one picture says. Tables [COLUMNS, codes] hold each ray's log likelihood ratio."""

    eye_from_view: Array
    """Its own eye, from that of the belief."""
    view: View
    thumbnail: Array
    grid_table: Tensor
    """It allows for the grid's spacing."""
    exact_table: Array
    expected_scores: Mapping[bool, float]
    """By whether the map has labels."""
    likeliest: Array
    """The code that each column expects most."""


@dataclass(frozen=True, eq=False)
class CameraMeasurement:
    """A `Measurement` by all cameras at one time."""

    odom_from_eye: Array
    fans: Sequence[RayFan]
    atlas: Atlas
    settings: CameraSettings
    sensor = Sensor.CAMERA

    @cached_property
    def shares(self) -> Array:
        """What each fan is worth. Those that face the same way share their worth."""
        return 1 / _overlaps(self._spans, self._spans).sum(axis=1)

    @cached_property
    def breadth(self) -> float:
        return float(self.shares.sum())

    @property
    def gain(self) -> float:
        return self.settings.gain

    @property
    def fit_gain(self) -> float:
        return self.settings.fit_gain

    def grid_score(self, turn: float) -> GridScore:
        rings = []
        for fan in self.fans:
            x, y, yaw = planar.compose(np.array([0, 0, turn]), fan.eye_from_view)
            rings.append(on_ring(fan.grid_table, fan.view, yaw, complex(x, y)))
        ring, scorer, limits = pooled(rings, self.shares), self.atlas.scorer, self.settings
        plain = scorer.against(ring)
        if self.atlas.area_m2 > limits.most_stretched_m2:
            return plain
        longer, shorter = (scorer.against(ring, side * limits.grid_stretch) for side in (1, -1))
        cost = math.log(limits.grid_stretch_odds) / (self.gain * self.breadth)
        return lambda cells: plain(cells).maximum(longer(cells).maximum(shorter(cells)).add_(cost))

    def pose_score(
        self, floor: int, track: Sequence["CameraMeasurement"], eye_from_each: Array
    ) -> PoseScore:
        caster, fans = self.atlas.floors[floor].caster, [f for each in track for f in each.fans]
        owners = np.repeat(np.arange(len(track)), [len(each.fans) for each in track])
        shares = np.concatenate([each.shares / each.breadth for each in track])
        by_owner = shares[:, None] * (owners[:, None] == np.arange(len(track)))
        origins = planar.compose(eye_from_each[owners], np.array([f.eye_from_view for f in fans]))
        bearings, each = np.array([f.view.bearings for f in fans]), np.arange(len(fans))[:, None]

        def score(poses: Array, rays: int) -> Array:
            excess = bearings.size / (rays or bearings.size)
            stride = 2 ** int(np.clip(round(math.log2(excess)), 0, 3))
            columns = np.arange(0, COLUMNS, stride) + 3 * each % stride
            codes = caster.cast(planar.compose(poses[:, None], origins), bearings[each, columns])
            codes = farther(codes, -np.rint(poses[:, 3, None, None]).astype(np.int32))
            entries = codes + columns * fans[0].exact_table.shape[1]
            ratios = np.array([fan.exact_table.take(entries[:, i]) for i, fan in enumerate(fans)])
            return (ratios @ np.full(len(columns[0]), stride / COLUMNS)).T @ by_owner

        return score

    def rays(self, floor: int, pose: Array) -> Rays:
        caster, parts = self.atlas.floors[floor].caster, []
        for fan in self.fans:
            codes = caster.cast(planar.compose(pose, fan.eye_from_view), fan.view.bearings)
            codes = farther(codes, -round(pose[3]))
            ratios = fan.exact_table[np.arange(COLUMNS), codes]
            parts.append((ratios, without_angle(codes), without_angle(fan.likeliest) % DISTANCES))
        return Rays(*map(np.concatenate, zip(*parts, strict=True)))

    def expected_score(self, floor: int | None = None) -> float:
        if floor is None:
            scores = [min(fan.expected_scores.values()) for fan in self.fans]
        else:
            scores = [fan.expected_scores[self.atlas.floors[floor].semantic] for fan in self.fans]
        return float(self.shares @ scores / self.breadth)

    def on(self, atlas: Atlas) -> "CameraMeasurement":
        return replace(self, atlas=atlas)

    def novelty(self, earlier: Sequence["CameraMeasurement"]) -> float:
        if not earlier:
            return 1.0
        spans = np.concatenate([other._spans for other in earlier])
        firsts = np.cumsum([0, *(len(other.fans) for other in earlier[:-1])])
        covered = np.add.reduceat(_overlaps(self._spans, spans), firsts, axis=1)
        apart = np.linalg.norm(self._spans[:, None, :2] - spans[:, :2], axis=2)
        moved = np.minimum.reduceat(apart, firsts, axis=1) / self.settings.fresh_m
        moved += np.maximum(1 - covered, 0)
        # Slipping wheels and a frozen camera both give the same picture under moving odometry.
        seen = [fan.thumbnail for other in earlier for fan in other.fans]
        changed = [
            min(change(f.thumbnail, each, self.settings) for each in seen) for f in self.fans
        ]
        novelties = np.minimum(moved.min(axis=1), np.square(changed)).clip(max=1)
        return float(novelties @ self.shares / self.breadth)

    @cached_property
    def _spans(self) -> Array:
        """[fans, 4]: each one's pose in the odometry's frame, and half its span."""
        poses = np.array([fan.eye_from_view for fan in self.fans])
        half_spans = [fan.view.half_span for fan in self.fans]
        return np.column_stack([planar.compose(self.odom_from_eye, poses), half_spans])


def _overlaps(spans: Array, others: Array) -> Array:
    """[spans, others]: the share of each span's bearings that each of the others has too."""
    own, turned = spans[:, 3:], planar.wrap(others[:, 2] - spans[:, 2:3])
    shared = np.minimum(own, turned + others[:, 3]) - np.maximum(-own, turned - others[:, 3])
    return shared.clip(min=0) / (2 * own)
