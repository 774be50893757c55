"""Turning on the spot until the robot is localized, for as long as that is safe."""

import math
from dataclasses import dataclass
from enum import Enum

import numpy as np

from laser_ros.arrays import Array
from laser_ros.odometry import step_between

SPEED_RAD_S = 0.3473
"""About 20° a second. No other program sends just this number, which tells our commands apart."""
_STALE_ODOMETRY_S, _STALE_FRAME_S = 0.6, 1.2
_PATIENCE_S = 2.0
"""For a fix without moving, and for the turn to show in the odometry."""
_STILL_M, _STILL_RAD, _PUSHED_M = 0.02, 0.02, 0.25
_BRAKING_RAD = 0.15


class Look(Enum):
    """Each value says what it does, or why it has ended."""

    WAITING = "Waiting until it is safe to look around."
    TURNING = "Turning on the spot to look around."
    LOCALIZED = "There is no need to look around."
    ONCE_ROUND = "The robot has turned once round, and is not localized."
    COMMANDED = "Not looking around: something else drives the robot."
    STALE = "Stopped looking around: odometry, images or scans stopped coming."
    NEAR = "Not looking around: the lidar shows something near."
    STUCK = "Stopped looking around: by its odometry the robot does not turn."


@dataclass(frozen=True)
class Surroundings:
    """What is known at one moment. Ages are in seconds."""

    is_localized: bool | None
    """None until the first answer."""
    is_commanded: bool
    is_heard: bool
    """Whether anything takes velocity commands."""
    odom_from_base: Array | None
    odometry_age: float
    frame_age: float
    """Of the oldest among the newest image and each lidar's newest scan."""
    is_clear: bool


class LookAround:
    """Once it has ended, it never starts again."""

    def __init__(self) -> None:
        self.state = Look.WAITING
        self._odom_from_base: Array | None = None
        self._last_change: Array | None = None
        self._since_s, self._turned = math.inf, 0.0

    def update(self, seen: Surroundings, now_s: float) -> Look:
        """Call it many times a second, and turn while it returns TURNING."""
        if self.state in (Look.WAITING, Look.TURNING):
            self.state = self._next(seen, now_s)
        return self.state

    def _next(self, seen: Surroundings, now_s: float) -> Look:
        if seen.is_commanded:
            return Look.COMMANDED
        if seen.is_localized:
            return Look.LOCALIZED
        is_fresh = seen.odometry_age < _STALE_ODOMETRY_S and seen.frame_age < _STALE_FRAME_S
        is_ready = is_fresh and seen.odom_from_base is not None and seen.is_localized is not None
        if self.state is Look.TURNING:
            if not is_ready:
                return Look.STALE
            return self._turn(seen, now_s) if seen.is_clear else Look.NEAR
        if not (is_ready and seen.is_heard) or self._odom_from_base is None:
            self._odom_from_base, self._since_s = seen.odom_from_base, now_s
            return Look.WAITING
        x, y, yaw = step_between(self._odom_from_base, seen.odom_from_base)
        if math.hypot(x, y) > _STILL_M or abs(yaw) > _STILL_RAD:
            return Look.COMMANDED
        if now_s < self._since_s + _PATIENCE_S:
            return Look.WAITING
        self._last_change, self._since_s = seen.odom_from_base, now_s
        return Look.TURNING if seen.is_clear else Look.NEAR

    def _turn(self, seen: Surroundings, now_s: float) -> Look:
        if np.hypot(*step_between(self._odom_from_base, seen.odom_from_base)[:2]) > _PUSHED_M:
            return Look.COMMANDED
        if abs(yaw := step_between(self._last_change, seen.odom_from_base)[2]) > _STILL_RAD:
            self._last_change, self._since_s = seen.odom_from_base, now_s
            self._turned += abs(yaw)
        if self._turned > math.tau - _BRAKING_RAD:
            return Look.ONCE_ROUND
        return Look.STUCK if now_s > self._since_s + _PATIENCE_S else Look.TURNING
