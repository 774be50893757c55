"""How far odometry is trusted."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.estimate import Hypothesis
from laser_ros.settings import DEFAULTS, Settings

_JUMP_M, _JUMP_RAD = 0.2, 0.3
_FASTEST_M_S, _FASTEST_RAD_S = 5.0, math.tau


@dataclass(frozen=True, eq=False)
class Odometry:
    """The base's (x, y, yaw) in the odometry's frame at one time."""

    stamp_ns: int
    odom_from_base: Array


class Stamped(Protocol):
    """Any sensor's frame."""

    @property
    def stamp_ns(self) -> int: ...
    @property
    def odom_from_base(self) -> Array | None: ...
    @property
    def epoch(self) -> int: ...


def drift(step: Array, settings: Settings) -> tuple[float, float]:
    """The variances that a step (x, y, yaw) adds: of each coordinate (m²), and of heading (rad²).

    They allow for a random walk and for a wrong scale. The defaults are mediocre wheel odometry.
    """
    metres, radians = float(np.hypot(step[0], step[1])), abs(float(step[2]))
    position = 0.05**2 * metres + (0.04 * metres) ** 2 + 0.02**2 * radians
    heading = 0.03**2 * metres + 0.04**2 * radians + (0.03 * radians) ** 2
    return (
        position * (settings.odom_linear_noise / DEFAULTS.odom_linear_noise) ** 2,
        heading * (settings.odom_angular_noise / DEFAULTS.odom_angular_noise) ** 2,
    )


def driven(guess: Hypothesis, step: Array, settings: Settings) -> Hypothesis:
    """After a step by odometry, with its drift."""
    moved, (position, heading) = guess.carried(step), drift(step, settings)
    return replace(moved, covariance=moved.covariance + np.diag([position, position, heading]))


def odom_pose(frame: Stamped) -> Array | None:
    """odom_from_base in the plane."""
    return None if frame.odom_from_base is None else planar.from_matrix(frame.odom_from_base)


def step_between(start: Array | None, end: Array | None) -> Array:
    """The motion from one `odom_pose` to another. Without odometry there is none."""
    return np.zeros(3) if start is None or end is None else planar.between(start, end)


def motion(start: Stamped, end: Stamped) -> Array:
    """The base's pose at one frame, from its pose at another."""
    return step_between(odom_pose(start), odom_pose(end))


def is_jump(metres: float, radians: float, seconds: float) -> bool:
    """Whether no robot could have moved so far in this time."""
    return not (
        metres <= _JUMP_M + _FASTEST_M_S * seconds
        and radians <= _JUMP_RAD + _FASTEST_RAD_S * seconds
    )


def follows(frame: Stamped, earlier: Stamped) -> bool:
    """Whether odometry links the two frames: it has not been absent, reset or rewound."""
    seconds = (frame.stamp_ns - earlier.stamp_ns) / 1e9
    if frame.odom_from_base is None or earlier.odom_from_base is None:
        return False
    if seconds < 0 or frame.epoch != earlier.epoch:
        return False
    x, y, yaw = motion(earlier, frame)
    # Equal stamps are those of a source that has no clock.
    return not seconds or not is_jump(math.hypot(x, y), abs(yaw), seconds)
