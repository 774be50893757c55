"""Whether a lidar can be believed. No map is needed for this."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.odometry import follows, motion
from laser_ros.ranges.beams import usable_ends
from laser_ros.sensors.scans import Scan

_LEAST_BEAMS = 12
_STILL_M, _STILL_RAD = 0.05, 0.05
_LEAST_STEP_M, _LEAST_STEP_RAD, _LONGEST_STEP_M = 0.35, 0.5, 2.0
_TURNS = np.radians(np.arange(0, 360, 15))
_FACTORS = np.exp(1j * _TURNS)[:, None]
_IS_FAULT = np.append(np.abs(planar.wrap(_TURNS)) > np.radians(20), np.ones(len(_TURNS), bool))
_POINTS = 48
_FADE, _MISPLACED, _WELL_PLACED = 0.75, 0.3, 0.97


@dataclass(frozen=True, eq=False)
class LidarHealth:
    """After a lidar's last scan."""

    fault: str = ""
    """What is wrong, and the cure. Empty if nothing is."""
    unchanged: Scan | None = None
    """The first scan that had the last one's ranges."""
    compared: Scan | None = None
    """The scan that the next is compared with, once the robot has moved on."""
    advantages: Array | float = 0.0
    """For each turn of the mounting, upright and then upside down: how much better successive
    scans overlap with it than with TF's."""

    @property
    def has_misled(self) -> bool:
        """Whether its earlier scans are in doubt too."""
        return self.fault not in ("", _BLIND)

    def after(self, scan: Scan) -> "LidarHealth":
        """With one more scan."""
        first = self.unchanged
        if len(usable_ends(scan)[1]) < _LEAST_BEAMS:
            return replace(self, fault=_BLIND)
        if not (first and np.array_equal(first.ranges, scan.ranges, equal_nan=True)):
            first = scan
        elif self.fault == _FROZEN or _has_moved(motion(first, scan), _STILL_M, _STILL_RAD):
            return replace(self, fault=_FROZEN, compared=None)
        compared, advantages = self.compared, self.advantages
        step = motion(compared, scan) if compared and follows(scan, compared) else None
        if compared is None or step is None or np.hypot(*step[:2]) > _LONGEST_STEP_M:
            compared = scan
        elif _has_moved(step, _LEAST_STEP_M, _LEAST_STEP_RAD):
            compared, advantages = scan, _FADE * advantages + _advantages(compared, scan, step)
        return LidarHealth(_misplacement(np.asarray(advantages)), first, compared, advantages)


_BLIND = "The lidar returns next to nothing. Check that it turns, and that nothing covers it."
_FROZEN = "The lidar repeats the same ranges while the robot moves. Restart its driver."


def _has_moved(step: Array, metres: float, radians: float) -> bool:
    return bool(np.hypot(*step[:2]) > metres or abs(step[2]) > radians)


def _advantages(earlier: Scan, scan: Scan, step: Array) -> Array:
    """A mounting that is turned or mirrored makes the same step lead somewhere else."""
    place = complex(*scan.base_from_lidar[:2, 3])
    before, now = (usable_ends(each)[1] - place for each in (earlier, scan))
    now = now[:: len(now) // _POINTS + 1]
    tree, tolerances = (
        KDTree(np.column_stack([before.real, before.imag])),
        0.06 + 0.03 * np.abs(now),
    )
    shift, turn = planar.move(step, np.array(place)) - place, np.exp(1j * step[2])

    def overlaps(points: Array) -> Array:
        gaps, _ = tree.query(np.stack([points.real, points.imag], axis=-1), distance_upper_bound=1)
        return (1 / (1 + (gaps / tolerances) ** 4)).mean(axis=-1)

    if (as_told := overlaps(shift + turn * now)) > _WELL_PLACED:
        return np.zeros(len(_IS_FAULT))
    upright, mirrored = shift / _FACTORS + turn * now, (shift / _FACTORS).conj() + now / turn
    found = overlaps(np.concatenate([upright, mirrored]))
    return found - max(as_told, found[~_IS_FAULT].max())


def _misplacement(advantages: Array) -> str:
    if advantages.max() < _MISPLACED:
        return ""
    mirrored, turn = divmod(int(advantages.argmax()), len(_TURNS))
    degrees = 180 - (180 - round(np.degrees(float(_TURNS[turn])))) % 360
    how = "upside down" if mirrored else f"turned by about {degrees}°"
    return (
        f"The scans contradict the odometry: the lidar seems {how}, compared with what TF says. "
        "Correct its transform."
    )
