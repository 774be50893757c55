"""A pose in the map, tied to the odometry so that it can be carried to another moment."""

from dataclasses import dataclass, replace

import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.estimate import Hypothesis
from laser_ros.odometry import Odometry, driven, step_between
from laser_ros.settings import DEFAULTS, Settings

_LEAST_SPREAD = np.array([0.15, 0.15, np.radians(5)])
"""A particle filter cannot leave the cloud that it starts with, so a seed is never narrower."""


@dataclass(frozen=True, eq=False)
class Fix:
    """Where the localizer or a filter puts the base at one moment."""

    stamp_ns: int
    hypothesis: Hypothesis
    odom_from_base: Array | None

    def step_to(self, odom_from_base: Array | None) -> Array:
        """The base's motion from this moment to that one. Without odometry there is none."""
        return step_between(self.odom_from_base, odom_from_base)

    def agrees_with(self, other: "Fix", scale: float = 1) -> bool:
        """Whether the two are the same answer, once the motion between them is allowed for."""
        pose = planar.compose(self.hypothesis.pose, self.step_to(other.odom_from_base))
        same_floor = self.hypothesis.floor == other.hypothesis.floor
        return same_floor and bool(planar.is_near(pose, other.hypothesis.pose, scale))


def seed_from(fix: Fix, newest: Odometry | None, settings: Settings = DEFAULTS) -> Fix | None:
    """The fix at the newest odometry, with a covariance that any filter takes. None for NaN."""
    if newest and fix.odom_from_base is not None and newest.stamp_ns > fix.stamp_ns:
        step = fix.step_to(newest.odom_from_base)
        fix = Fix(newest.stamp_ns, driven(fix.hypothesis, step, settings), newest.odom_from_base)
    best = fix.hypothesis
    if not (np.isfinite(best.pose).all() and np.isfinite(best.covariance).all()):
        return None
    scale = np.outer(_LEAST_SPREAD, _LEAST_SPREAD)
    variances, axes = np.linalg.eigh(best.covariance / scale)
    floored = axes * np.maximum(variances, 1) @ axes.T * scale
    return replace(fix, hypothesis=replace(best, covariance=(floored + floored.T) / 2))
