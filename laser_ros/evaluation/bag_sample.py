"""The start of a bag, as far as it takes to check it."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from laser_ros.sensors.assembly import PATIENCE_NS, RawFrame, Role, Skipped
from laser_ros.sensors.bags import Arrival, Bag, assemble
from laser_ros.sensors.frame_sets import FrameSet
from laser_ros.sensors.transforms import frame_name, nanoseconds, rigid_pose

SECONDS, _MOST_IMAGES = 20, 300
"""How much of the bag is read, from its first image."""
_DECODE_EVERY_NS = 2_000_000_000


@dataclass
class BagSample:
    """The start of a bag. Of its images, only a few are kept."""

    raw_frames: list[RawFrame] = field(default_factory=list)
    unplaced: list[Skipped] = field(default_factory=list)
    decoded: dict[int, list[FrameSet]] = field(default_factory=lambda: defaultdict(list))
    stamps: dict[str, list[tuple[int, int]]] = field(default_factory=lambda: defaultdict(list))
    """For each camera and moving link: the stamps, and when they were recorded."""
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
        """Raises `LaserRosError` if there is no image."""
        for item in assemble(self._arrivals(bag), *bag.rigs):
            if isinstance(item, Skipped):
                self.unplaced.append(item)
                continue
            decoded = self.decoded[item.source]
            if not decoded or abs(item.stamp_ns - decoded[-1].stamp_ns) >= _DECODE_EVERY_NS:
                decoded.append(FrameSet.of((item,)))
            self.raw_frames.append(replace(item, message=None))

    def _arrivals(self, bag: Bag) -> Iterator[Arrival]:
        """Transforms are read for a second longer than images, which wait for them."""
        end_ns = math.inf
        for arrival in bag.messages():
            role, message, time_ns, source = arrival
            if time_ns > end_ns + PATIENCE_NS:
                return
            if role is Role.IMAGE:
                if time_ns > end_ns:
                    continue
                left_ns = SECONDS * 10**9 if bag.images_read < _MOST_IMAGES else 0
                end_ns = min(end_ns, time_ns + left_ns)
                rig = bag.rigs[source]
                self.camera_frames[source] = rig.camera_frame or message.header.frame_id
                self._see(rig.image_topic, message, time_ns)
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
