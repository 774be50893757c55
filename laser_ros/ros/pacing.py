"""Which images can wait, so that a node with nothing to learn leaves the CPU to others."""

import numpy as np

from laser_ros.odometry import motion
from laser_ros.sensors.raw_frames import RawFrame

_STILL_M, _STILL_RAD = 0.01, 0.01


def can_wait(raw: RawFrame, last: RawFrame | None, period_s: float, watching: bool) -> bool:
    """Whether it comes within a period of the last one answered, while parked or only watching."""
    if last is None or not 0 <= raw.stamp_ns - last.stamp_ns < period_s * 1e9:
        return False
    if watching or raw.odom_from_base is None or last.odom_from_base is None:
        return watching
    x, y, yaw = motion(last, raw)
    return bool(np.hypot(x, y) < _STILL_M and abs(yaw) < _STILL_RAD)
