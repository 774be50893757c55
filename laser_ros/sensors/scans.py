"""One sweep of a 2D lidar, from a sensor_msgs/LaserScan."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError

MOST_BEAMS = 100_000
_LONGEST_SWEEP_S = 1.0
_CHECK_DRIVER = "Check the lidar's driver."


@dataclass(frozen=True, eq=False)
class Scan:
    """Ranges, with the lidar's mounting and the odometry at the first beam."""

    stamp_ns: int
    ranges: Array
    """In metres, in the order in which they were measured. NaN where a beam measured nothing."""
    angles: Array
    """Of each beam, about the lidar's z from its x."""
    base_from_lidar: Array
    """4x4. The base is on the floor with z up."""
    odom_from_base: Array | None = None
    epoch: int = 0
    """As a `Frame`'s."""
    sweep: Array = field(default_factory=lambda: np.zeros(3))
    """The base's (x, y, yaw) at the last beam, from where it was at the first."""
    source: int = 0
    """Tells one of several lidars from the others."""


def read_beams(message: Any) -> tuple[Array, Array]:
    """The `ranges` and `angles` of a `Scan`.

    Drivers say "no return" with an infinity, NaN, 0, a negative number, or `range_max` or more.
    """
    ranges, step = np.array(message.ranges, float), float(message.angle_increment)
    if not 1 < len(ranges) <= MOST_BEAMS:
        raise LaserRosError(
            f"A scan has {len(ranges)} beams, not 2 to {MOST_BEAMS}. {_CHECK_DRIVER}"
        )
    if not (
        math.isfinite(message.angle_min) and 0 < abs(step) * (len(ranges) - 1) < 1.1 * math.tau
    ):
        raise LaserRosError(
            f"A scan's {len(ranges)} beams are {step:g} apart from {message.angle_min:g}, which is "
            f"no sweep in radians. {_CHECK_DRIVER}"
        )
    nearest = message.range_min if message.range_min > 0 else 0
    farthest = message.range_max if message.range_max > nearest else math.inf
    # Some drivers write a hair less than range_max.
    ranges[~((ranges > nearest) & (ranges < 0.999 * farthest))] = np.nan
    return ranges, message.angle_min + step * np.arange(len(ranges))


def sweep_ns(message: Any) -> int:
    """From the first beam to the last, or 0 if the driver does not credibly say."""
    seconds = float(message.time_increment) * (len(message.ranges) - 1)
    return round(1e9 * seconds) if abs(seconds) <= _LONGEST_SWEEP_S else 0
