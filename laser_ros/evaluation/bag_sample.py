"""The start of a bag, as far as it takes to check it."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from laser_ros.sensors.assembly import FRAME_ROLES, PATIENCE_NS, Role
from laser_ros.sensors.bags import Arrival, Bag, assemble
from laser_ros.sensors.frame_sets import FrameSet
from laser_ros.sensors.raw_frames import RawFrame, Skipped, Source
from laser_ros.sensors.transforms import frame_name, nanoseconds, rigid_pose
from laser_ros.settings import Sensor

SECONDS, _MOST_FRAMES = 20, 300
"""How much of the bag is read, from its first frame."""
_DECODE_EVERY_NS = {Sensor.CAMERA: 2 * 10**9, Sensor.SCAN: 2 * 10**8, Sensor.DEPTH: 10**9}


@dataclass
class BagSample:
    """The start of a bag. Of its frames, only a few are kept."""

    raw_frames: list[RawFrame] = field(default_factory=list)
    """Of the sensor that leads."""
    unplaced: list[Skipped] = field(default_factory=list)
    decoded: dict[Source, list[FrameSet]] = field(default_factory=lambda: defaultdict(list))
    stamps: dict[str, list[tuple[int, int]]] = field(default_factory=lambda: defaultdict(list))
    """For each sensor and moving link: the stamps, and when they were recorded."""
    parents: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    camera_frames: dict[int, str] = field(default_factory=dict)
    invalid_transforms: int = 0

    def above(self, frame: str) -> list[str]:
        """The frame's ancestors in TF, and then the frame."""
        chain = [frame_name(frame)]
        while parents := self.parents.get(chain[0], set()).difference(chain):
            chain.insert(0, min(parents))
        return chain

    def read(self, bag: Bag) -> None:
        """Raises `LaserRosError` if there is no frame."""
        for item in assemble(self._arrivals(bag), *bag.rigs):
            if isinstance(item, Skipped):
                self.unplaced.append(item)
                continue
            decoded = self.decoded[item.sensor, item.source]
            if (
                not decoded
                or abs(item.stamp_ns - decoded[-1].stamp_ns) >= _DECODE_EVERY_NS[item.sensor]
            ):
                decoded.append(FrameSet.of((item,)))
            if item.sensor is bag.leader:
                self.raw_frames.append(replace(item, message=None))

    def _arrivals(self, bag: Bag) -> Iterator[Arrival]:
        """Transforms are read for a second longer than frames, which wait for them."""
        end_ns = math.inf
        for arrival in bag.messages():
            role, message, time_ns, source = arrival
            if time_ns > end_ns + PATIENCE_NS:
                return
            if sensor := FRAME_ROLES.get(role):
                if time_ns > end_ns:
                    continue
                left_ns = SECONDS * 10**9 if bag.frames_read < _MOST_FRAMES else 0
                end_ns = min(end_ns, time_ns + left_ns)
                self._see(bag.topics[sensor, source], message, time_ns)
                if sensor is Sensor.CAMERA:
                    given = bag.rigs[source].camera_frame
                    self.camera_frames[source] = given or message.header.frame_id
            elif role is Role.ODOMETRY:
                self._see(bag.rig.odom_topic, message, time_ns)
            for link in getattr(message, "transforms", ()):
                parent, child = frame_name(link.header.frame_id), frame_name(link.child_frame_id)
                self.parents[child].add(parent)
                self.invalid_transforms += not rigid_pose(
                    link.transform.translation, link.transform.rotation
                )
                if role is Role.TF and parent == frame_name(bag.rig.odom_frame):
                    self._see(f"TF from {parent}", link, time_ns)
            yield arrival

    def _see(self, name: str, stamped: Any, time_ns: int) -> None:
        self.stamps[name].append((nanoseconds(stamped.header.stamp), time_ns))
