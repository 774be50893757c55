"""Frames from a recorded bag, read as a stream."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from posixpath import basename
from typing import Any

from laser_ros.errors import LaserRosError, one_line
from laser_ros.sensors.assembly import FrameAssembler, Role, inputs_of
from laser_ros.sensors.bag_files import open_reader
from laser_ros.sensors.frame import Frame
from laser_ros.sensors.frame_sets import FrameSet, RawFrames, thinned
from laser_ros.sensors.raw_frames import RawFrame, Skipped
from laser_ros.sensors.rig import Rig, frame_topics
from laser_ros.sensors.synchronizer import Synchronizer
from laser_ros.sensors.topics import TRANSFORMS, find_all_topics
from laser_ros.settings import Sensor

Arrival = tuple[Role, Any, int, int]
"""What a message is for, the message, when it was recorded, and the index of its sensor."""


class Bag:
    """An open bag. `rigs` name the sensors' topics as they were found in it."""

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
        self.topics = frame_topics(self.rigs)
        self.leader = next(iter(self.topics))[0]
        """The sensor whose frames get answers: the camera, or else the lidar."""
        self._leading = [topic for (kind, _), topic in self.topics.items() if kind is self.leader]
        self.frame_count = sum(
            item.msgcount for item in connections if _absolute(item.topic) in self._leading
        )
        """The leader's."""
        self.frames_read = 0
        """Of those, by the last call of `messages`."""
        self._inputs: dict[str, list[tuple[Role, int]]] = defaultdict(list)
        for topic, role, source in (*self._tf_inputs(), *inputs_of(self.rigs)):
            self._inputs[topic].append((role, source))
        self.roles = {topic: uses[0][0] for topic, uses in self._inputs.items()}

    @property
    def noun(self) -> str:
        """What the leader's frames are called."""
        return {Sensor.CAMERA: "images", Sensor.SCAN: "scans"}.get(self.leader, "depth images")

    @property
    def unit(self) -> str:
        """What its updates are called."""
        return self.noun if len(self._leading) == 1 else "updates"

    def close(self) -> None:
        """Release the files."""
        self.reader.close()

    def messages(self) -> Iterator[Arrival]:
        """The messages that the localizer may read, in the order of recording."""
        self.frames_read = 0
        for topic, message, time_ns in self.read(self.roles):
            self.frames_read += topic in self._leading
            yield from self.arrivals(topic, message, time_ns)
        if not self.frames_read:
            cure = f"No {self.noun} can be read. Give the bag's whole folder, or record again."
            raise LaserRosError(" ".join([*self.notes, cure]))

    def arrivals(self, topic: str, message: Any, time_ns: int) -> list[Arrival]:
        """What a message is for. A CameraInfo may serve both the camera and its depth."""
        return [(role, message, time_ns, source) for role, source in self._inputs[topic]]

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
        """One for each update: with one camera, for each image, whether it is usable or not.

        `rate_hz`, unless 0, caps the updates in a second. The frames between are never decoded.
        """
        skipped: list[Skipped] = []
        groups = synchronize(self.messages(), *self.rigs)
        for group in thinned(groups, rate_hz) if rate_hz else groups:
            found = FrameSet((), (group,)) if isinstance(group, Skipped) else FrameSet.of(group)
            skipped += found.skipped
            if found.frames or (len(self._leading) == 1 and skipped[-1].sensor is self.leader):
                yield FrameSet(found.frames, tuple(skipped))
                skipped = []
        if skipped and skipped[-1].sensor is self.leader:
            yield FrameSet((), tuple(skipped))

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def _tf_inputs(self) -> Iterator[tuple[str, Role, int]]:
        """Another robot's tree, in its own namespace, may use the same frame names."""
        for topic, kind in self.types.items():
            if kind == TRANSFORMS and (name := basename(topic)) in ("tf", "tf_static"):
                namespace = topic.removesuffix(name)
                if any(each.startswith(namespace) for each in self._leading):
                    yield topic, Role(name), 0


def assemble(messages: Iterable[Arrival], *rigs: Rig) -> Iterator[RawFrame | Skipped]:
    """One item for each image or scan among the messages."""
    for items, _ in _assembled(messages, rigs):
        yield from items


def synchronize(messages: Iterable[Arrival], *rigs: Rig) -> Iterator[RawFrames | Skipped]:
    """The frames of each update, and what could not be used."""
    synchronizer = Synchronizer(rigs)
    for items, now_ns in _assembled(messages, rigs):
        yield from synchronizer.take(items, now_ns)


def read_frames(path: Path, rig: Rig | None = None) -> Iterator[Frame]:
    """One camera's usable frames. If there is none, raises `LaserRosError` with the reason."""
    reason, is_any_usable = "", False
    with closing(Bag(path, replace(rig or Rig(), sensors="camera"))) as bag:
        for frame_set in bag.moments():
            yield from (frame for frame in frame_set.frames if isinstance(frame, Frame))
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
