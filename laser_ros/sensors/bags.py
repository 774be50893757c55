"""Frames from a recorded bag, read as a stream."""

import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from posixpath import basename
from typing import Any

from laser_ros.errors import LaserRosError, one_line
from laser_ros.sensors.assembly import FrameAssembler, RawFrame, Role, Skipped
from laser_ros.sensors.bag_files import open_reader
from laser_ros.sensors.frame import Frame
from laser_ros.sensors.frame_sets import FrameSet, Grouper, RawFrames, thinned
from laser_ros.sensors.rig import Rig
from laser_ros.sensors.topics import TRANSFORMS, find_all_topics

Arrival = tuple[Role, Any, int, int]
"""What a message is for, the message, when it was recorded, and the index of its camera."""


class Bag:
    """An open bag. `rigs` name each camera's topics as they were found in it."""

    def __init__(self, path: Path, *rigs: Rig) -> None:
        self.reader, notes = open_reader(Path(path).expanduser())
        self.notes: list[str] = notes
        """What is lost of the recording, as far as it has been read."""
        connections = [item for item in self.reader.connections if item.msgcount]
        self.types = {_absolute(item.topic): item.msgtype for item in connections}
        try:
            self.rigs = find_all_topics(rigs or [Rig()], self.types)
        except LaserRosError as error:
            self.close()
            raise LaserRosError(" ".join([f"{path}: {error}", *notes])) from None
        self.rig = self.rigs[0]
        self.roles = {name: role for name in self.types if (role := self._role(name))}
        self.images_read = 0
        """By the last call of `messages`."""
        self.image_count = sum(
            item.msgcount
            for item in connections
            if self.roles.get(_absolute(item.topic)) is Role.IMAGE
        )

    def close(self) -> None:
        """Release the files."""
        self.reader.close()

    def messages(self) -> Iterator[Arrival]:
        """The messages that the localizer may read, in the order of recording."""
        sources = {
            topic: source
            for source, rig in enumerate(self.rigs)
            for topic in (rig.image_topic, rig.camera_info_topic)
        }
        self.images_read = 0
        for topic, message, time_ns in self.read(self.roles):
            self.images_read += self.roles[topic] is Role.IMAGE
            yield self.roles[topic], message, time_ns, sources.get(topic, 0)
        if not self.images_read:
            cure = "No image can be read. Give the bag's whole folder, or record again."
            raise LaserRosError(" ".join([*self.notes, cure]))

    def read(self, topics: Iterable[str]) -> Iterator[tuple[str, Any, int]]:
        """Each message on these topics, with its topic and when it was recorded."""
        names = set(topics)
        connections = [item for item in self.reader.connections if _absolute(item.topic) in names]
        try:
            for item, time_ns, data in self.reader.messages(connections) if connections else ():
                topic = _absolute(item.topic)
                try:
                    message = self.reader.deserialize(data, item.msgtype)
                except Exception:
                    self._note(f"The bag is damaged: some messages on {topic} cannot be read.")
                else:
                    yield topic, message, time_ns
        # A damaged file raises whatever its container, compression or database does.
        except Exception as error:
            self._note(f"The bag is damaged ({one_line(error)}), and is read up to that point.")

    def moments(self, rate_hz: float = 0) -> Iterator[FrameSet]:
        """One for each update. With one camera that is one for each image, usable or not.

        `rate_hz`, unless 0, caps the updates in a second. The images between are never decoded.
        """
        skipped: list[Skipped] = []
        for group in thinned(self._groups(), rate_hz) if rate_hz else self._groups():
            frame_set = FrameSet((), (group,)) if isinstance(group, Skipped) else FrameSet.of(group)
            skipped += frame_set.skipped
            if frame_set.frames or len(self.rigs) == 1:
                yield FrameSet(frame_set.frames, tuple(skipped))
                skipped = []
        if skipped:
            yield FrameSet((), tuple(skipped))

    def _groups(self) -> Iterator[RawFrames | Skipped]:
        grouper = Grouper(len(self.rigs))
        for items, now_ns in _assembled(self.messages(), self.rigs):
            yield from grouper.take(items, now_ns)

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def _role(self, topic: str) -> Role | None:
        if self.types[topic] == TRANSFORMS and basename(topic) in ("tf", "tf_static"):
            # Another robot's tree, in its own namespace, may use the same frame names.
            namespace = topic.removesuffix(basename(topic))
            is_ours = any(rig.image_topic.startswith(namespace) for rig in self.rigs)
            return Role(basename(topic)) if is_ours else None
        roles = {self.rig.odom_topic: Role.ODOMETRY}
        for rig in self.rigs:
            roles |= {rig.image_topic: Role.IMAGE, rig.camera_info_topic: Role.CAMERA_INFO}
        return roles.get(topic)


def assemble(messages: Iterable[Arrival], *rigs: Rig) -> Iterator[RawFrame | Skipped]:
    """One item for each image among the messages."""
    for items, _ in _assembled(messages, rigs):
        yield from items


def read_frames(path: Path, rig: Rig | None = None) -> Iterator[Frame]:
    """One camera's usable frames. If there is none, raises `LaserRosError` with the reason."""
    reason, is_any_usable = "", False
    with closing(Bag(path, rig or Rig())) as bag:
        for frame_set in bag.moments():
            yield from frame_set.frames
            is_any_usable |= bool(frame_set.frames)
            reason = frame_set.skipped[-1].reason if frame_set.skipped else reason
    if not is_any_usable:
        raise LaserRosError(reason)
    for note in bag.notes:
        warnings.warn(note, stacklevel=2)


def _assembled(
    messages: Iterable[Arrival], rigs: Sequence[Rig]
) -> Iterator[tuple[Iterator[RawFrame | Skipped], float]]:
    """What is complete after each message and at the end, with the time."""
    assembler, now_ns = FrameAssembler(*rigs), 0
    for role, message, now_ns, source in messages:
        assembler.add(role, message, now_ns, source)
        yield assembler.take(now_ns), now_ns
    yield assembler.take(math.inf), now_ns
    yield iter(()), math.inf


def _absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")
