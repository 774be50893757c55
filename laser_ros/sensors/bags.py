"""Frames from a recorded bag, read as a stream."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from posixpath import basename
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from laser_ros.errors import LaserRosError, one_line
from laser_ros.sensors.assembly import Capture, FrameAssembler, Role, Skipped
from laser_ros.sensors.frame import Frame
from laser_ros.sensors.rig import Rig
from laser_ros.sensors.topics import TRANSFORMS, find_topics

Arrival = tuple[Role, Any, int]
"""A message, with what it is for and when it was recorded."""


class Bag:
    """An open bag. `rig` names the topics that were found in it."""

    def __init__(self, path: Path, rig: Rig | None = None) -> None:
        self._path = path = Path(path)
        if not path.exists():
            raise LaserRosError(f"There is no bag at {path}. Give the folder that was recorded.")
        with self._reading():
            # Humble's bags do not hold the definitions of their messages.
            self.reader = AnyReader(
                [path.parent if path.name == "metadata.yaml" else path],
                default_typestore=get_typestore(Stores.ROS2_HUMBLE),
            )
            self.reader.open()
        connections = [item for item in self.reader.connections if item.msgcount]
        self.types = {_absolute(item.topic): item.msgtype for item in connections}
        try:
            self.rig = find_topics(rig or Rig(), self.types)
        except LaserRosError as error:
            self.close()
            raise LaserRosError(f"{path}: {error}") from None
        self.roles = {name: role for name in self.types if (role := self._role(name))}
        self.image_count = sum(
            item.msgcount for item in connections if _absolute(item.topic) == self.rig.image_topic
        )

    def close(self) -> None:
        """Release the files."""
        self.reader.close()

    def messages(self) -> Iterator[Arrival]:
        """The messages that the localizer may read, in the order of recording."""
        for topic, message, time_ns in self.read(self.roles):
            yield self.roles[topic], message, time_ns

    def read(self, topics: Iterable[str]) -> Iterator[tuple[str, Any, int]]:
        """Each message on these topics, with its topic and when it was recorded."""
        names = set(topics)
        connections = [item for item in self.reader.connections if _absolute(item.topic) in names]
        with self._reading():
            for item, time_ns, data in self.reader.messages(connections) if connections else ():
                yield _absolute(item.topic), self.reader.deserialize(data, item.msgtype), time_ns

    def frames(self) -> Iterator[Frame | Skipped]:
        """One item for each image."""
        for item in assemble(self.messages(), self.rig):
            try:
                yield item.decode() if isinstance(item, Capture) else item
            except LaserRosError as error:
                yield Skipped(item.stamp_ns, str(error))

    def _role(self, topic: str) -> Role | None:
        if self.types[topic] == TRANSFORMS and basename(topic) in ("tf", "tf_static"):
            # Another robot's tree, in its own namespace, may use the same frame names.
            namespace = topic.removesuffix(basename(topic))
            return Role(basename(topic)) if self.rig.image_topic.startswith(namespace) else None
        return {
            self.rig.image_topic: Role.IMAGE,
            self.rig.camera_info_topic: Role.CAMERA_INFO,
            self.rig.odom_topic: Role.ODOMETRY,
        }.get(topic)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        # A damaged file raises whatever its container, compression or database does.
        except Exception as error:
            raise LaserRosError(
                f"Cannot read the bag {self._path} ({one_line(error)}). "
                "Give a whole ROS 2 bag folder, or an .mcap, .db3 or .bag file."
            ) from None


def assemble(messages: Iterable[Arrival], rig: Rig) -> Iterator[Capture | Skipped]:
    """One item for each image among the messages."""
    assembler = FrameAssembler(rig)
    for role, message, time_ns in messages:
        assembler.add(role, message, time_ns)
        yield from assembler.take(time_ns)
    yield from assembler.take(math.inf)


def read_frames(path: Path, rig: Rig | None = None) -> Iterator[Frame]:
    """The bag's usable frames. If there is none, raises `LaserRosError` with the reason."""
    skipped = []
    with closing(Bag(path, rig)) as bag:
        for item in bag.frames():
            if isinstance(item, Frame):
                yield item
            else:
                skipped.append(item.reason)
    if len(skipped) == bag.image_count:
        raise LaserRosError(skipped[-1])


def _absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")
