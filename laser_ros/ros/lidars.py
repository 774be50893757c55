"""Every lidar's newest scan, for the checks that need one whatever `sensors` says."""

import math
import time
from functools import partial
from typing import Any

import numpy as np
from sensor_msgs.msg import LaserScan

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError
from laser_ros.odometry import step_between
from laser_ros.ros.entities import Entities, Valve
from laser_ros.sensors import topics
from laser_ros.sensors.assembly import FrameAssembler
from laser_ros.sensors.scans import read_beams
from laser_ros.sensors.transforms import nanoseconds

_FRESH_S = 2.0


class Lidars:
    """Those in the node's namespace, or named. It reads them only while it is being asked."""

    def __init__(self, entities: Entities, inputs: FrameAssembler) -> None:
        self._entities, self._inputs, self._valve = entities, inputs, Valve()
        self._newest: dict[str, tuple[Any, float]] = {}
        self._asked_s = -math.inf
        entities.tick(self._follow_topics)

    def age_s(self) -> float:
        """Of the lidar that has been silent longest. 0 if there is none."""
        return max((time.monotonic() - at_s for _, at_s in self._ask()), default=0.0)

    def nearest_m(self) -> float:
        """The shortest range. -inf is a lidar's word for too near."""
        ranges = [np.array(scan.ranges)[_shows(scan)] for scan, _ in self._ask() if scan]
        return float(np.concatenate([[math.inf], *ranges]).min())

    def points(self, odom_from_base: Array | None) -> Array:
        """Where the fresh scans' beams end, as x + iy from the base at that pose."""
        parts = [np.zeros(0, complex)]
        for scan, at_s in self._ask():
            if time.monotonic() - at_s > _FRESH_S:
                continue
            try:
                stamp_ns, (ranges, angles) = nanoseconds(scan.header.stamp), read_beams(scan)
                mounting = self._inputs.mounting("lidar", scan.header.frame_id, stamp_ns)
            except LaserRosError:
                continue
            x, y = mounting[:2, :2] @ (ranges * [np.cos(angles), np.sin(angles)]) + mounting[:2, 3:]
            step = step_between(odom_from_base, self._inputs.odometry_at(stamp_ns))
            parts.append(planar.move(step, (x + 1j * y)[np.isfinite(ranges)]))
        return np.concatenate(parts)

    def _ask(self) -> list[tuple[Any, float]]:
        self._asked_s, self._valve.is_open = time.monotonic(), True
        return list(self._newest.values())

    def _follow_topics(self) -> None:
        node, named = self._entities.node, topics.named_topics(self._inputs.rigs)
        self._valve.is_open = time.monotonic() < self._asked_s + _FRESH_S
        namespace = node.get_namespace().rstrip("/") + "/"
        for name, kinds in node.get_topic_names_and_types():
            is_ours = topics.LASER_SCAN in kinds and (name.startswith(namespace) or name in named)
            if is_ours and node.count_publishers(name):
                self._newest.setdefault(name, (None, -math.inf))
                receive = partial(self._receive, name)
                self._entities.follow((self, name), LaserScan, name, receive, 1, self._valve)

    def _receive(self, name: str, queued: list[Any]) -> None:
        self._newest[name] = queued[-1], time.monotonic()


def _shows(scan: Any) -> Array:
    ranges = np.array(scan.ranges)
    return (ranges > max(scan.range_min, 0)) | np.isneginf(ranges)
