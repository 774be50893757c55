"""Frames from a stream of messages. The bag reader and the node both feed this one class."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError
from laser_ros.odometry import Odometry
from laser_ros.sensors.calibration import camera_from_info
from laser_ros.sensors.camera import Camera
from laser_ros.sensors.mounting import optical_mounting
from laser_ros.sensors.raw_frames import RawFrame, Skipped, Source
from laser_ros.sensors.rig import ImageGeometry, Rig, frame_topics, option
from laser_ros.sensors.scans import sweep_ns
from laser_ros.sensors.topics import is_rectified
from laser_ros.sensors.transforms import (
    HOLD_NS,
    MAX_DISORDER_NS,
    NotAtThatTimeError,
    NotConnectedError,
    TransformBuffer,
    frame_name,
    nanoseconds,
)
from laser_ros.settings import Sensor

PATIENCE_NS = 1_000_000_000
"""How long a frame waits for its calibration and transforms."""
MAX_WAITING = 30
"""For each sensor."""


class Role(Enum):
    """What a topic is read for."""

    IMAGE = "image"
    CAMERA_INFO = "camera_info"
    SCAN = "scan"
    DEPTH = "depth"
    DEPTH_INFO = "depth_info"
    ODOMETRY = "odom"
    TF = "tf"
    TF_STATIC = "tf_static"


FRAME_ROLES = {Role.IMAGE: Sensor.CAMERA, Role.SCAN: Sensor.SCAN, Role.DEPTH: Sensor.DEPTH}
_INFO_ROLES = {Role.CAMERA_INFO: Sensor.CAMERA, Role.DEPTH_INFO: Sensor.DEPTH}
_NOUNS = {Sensor.CAMERA: "camera", Sensor.SCAN: "lidar", Sensor.DEPTH: "depth camera"}


def inputs_of(rigs: Sequence[Rig]) -> list[tuple[str, Role, int]]:
    """Each topic but TF's, what it is read for, and the index of its sensor."""
    roles = {sensor: role for role, sensor in FRAME_ROLES.items()}
    inputs = [(rigs[0].odom_topic, Role.ODOMETRY, 0)]
    inputs += [(rig.camera_info_topic, Role.CAMERA_INFO, i) for i, rig in enumerate(rigs)]
    inputs += [(rigs[0].depth_info_topic, Role.DEPTH_INFO, 0)]
    inputs += [(topic, roles[sensor], i) for (sensor, i), topic in frame_topics(rigs).items()]
    return [each for each in inputs if each[0]]


@dataclass
class _Stream:
    """What has come from one sensor."""

    info: Any = None
    waiting: deque[tuple[int, Any]] = field(default_factory=deque)
    """Messages, each after its deadline."""
    stamp_ns: int = 0
    """Of the last one."""


class FrameAssembler:
    """Holds each image or scan until its calibration and the transforms at its stamp have arrived.

    Times named `now_ns` are on any one clock that runs forward, and need not be the stamps' own.
    """

    def __init__(self, *rigs: Rig) -> None:
        """A rig for each camera."""
        self.rigs = rigs
        self.invalid_transforms = 0
        self.epoch = 0
        """Rises when time or odometry jumps. What was made of an earlier epoch's frames is void."""
        self.odometry_ns: int | None = None
        """The stamp of the newest odometry."""
        self._jump_ns: int | None = None
        """When odometry jumped, if that is what began this epoch."""
        self._streams: dict[Source, _Stream] = defaultdict(_Stream)
        self._stale: deque[Skipped] = deque()
        self._tf = TransformBuffer()
        self._odometry = TransformBuffer()
        self._odometry_child = ""
        self._knows_sources = False
        """Whether a whole wait has passed, after which absent odometry delays no more images."""

    @property
    def rig(self) -> Rig:
        """The first camera's, which stands for all in what they share."""
        return self.rigs[0]

    def add(self, role: Role, message: Any, now_ns: int, source: int = 0) -> None:
        """Take a message as it arrives. `source` is the index of its sensor, if it is of one."""
        if sensor := FRAME_ROLES.get(role):
            stream, stamp_ns = self._streams[sensor, source], nanoseconds(message.header.stamp)
            # A frame that was never stamped says nothing about the time. Nor does a lidar with a
            # clock of its own get to reset the camera.
            keeps_time = sensor is Sensor.CAMERA or not self.rig.image_topic
            if keeps_time and 0 < stamp_ns < stream.stamp_ns - MAX_DISORDER_NS:
                self._rewind(stamp_ns)
            stream.stamp_ns = stamp_ns or stream.stamp_ns
            stream.waiting.append((now_ns + PATIENCE_NS, message))
        elif sensor := _INFO_ROLES.get(role):
            self._streams[sensor, source].info = message
        elif role is Role.ODOMETRY:
            pose, header = message.pose.pose, message.header
            self._odometry_child = message.child_frame_id or self.rig.base_frame
            link = header.frame_id, self._odometry_child, nanoseconds(header.stamp)
            self._store(self._odometry, *link, pose.position, pose.orientation)
        else:
            for item in message.transforms:
                at_ns = None if role is Role.TF_STATIC else nanoseconds(item.header.stamp)
                link_ends, pose = (item.header.frame_id, item.child_frame_id), item.transform
                self._store(self._tf, *link_ends, at_ns, pose.translation, pose.rotation)

    def take(self, now_ns: float) -> Iterator[RawFrame | Skipped]:
        """The frames that are complete or have waited long enough, in order of arrival.

        A frame holds up only the later ones of its own sensor.
        """
        while self._stale:
            yield self._stale.popleft()
        queues = {source: stream.waiting for source, stream in self._streams.items()}
        while heads := [(queue[0][0], source) for source, queue in queues.items() if queue]:
            _, source = min(heads)
            deadline_ns, message = queues[source][0]
            overdue = now_ns >= deadline_ns or len(queues[source]) > MAX_WAITING
            stamp_ns = nanoseconds(message.header.stamp)
            result: RawFrame | Skipped
            try:
                result = self._raw_frame(source, message, stamp_ns, overdue)
            except (LaserRosError, NotConnectedError, NotAtThatTimeError) as error:
                if not overdue:
                    del queues[source]
                    continue
                result = Skipped(stamp_ns, str(error), source[1], source[0])
            queues[source].popleft()
            yield result

    def odometry_at(self, stamp_ns: int) -> Array | None:
        """odom_from_base as (x, y, yaw), if it is known."""
        odom_from_base = self._odom_from_base(stamp_ns, overdue=True)
        return None if odom_from_base is None else planar.from_matrix(odom_from_base)

    def odometry_near(self, stamp_ns: int) -> Array | None:
        """The same, or else the newest."""
        odom, newest = self.odometry_at(stamp_ns), self.newest_odometry()
        return newest.odom_from_base if odom is None and newest else odom

    def newest_odometry(self) -> Odometry | None:
        """The last sample, from the source that frames use."""
        odom, base = self.rig.odom_frame, self.rig.base_frame
        if self._tf_has_odometry():
            stamp_ns = self._tf.newest_ns(odom, base)
        else:
            stamp_ns = self._odometry.newest_ns(odom, self._odometry_child)
        if stamp_ns is None or (pose := self.odometry_at(stamp_ns)) is None:
            return None
        return Odometry(stamp_ns, pose)

    def _rewind(self, stamp_ns: int) -> None:
        """Time has jumped back to this stamp, as it does when a bag loops."""
        self.epoch, self._jump_ns, self.odometry_ns = self.epoch + 1, None, None
        self._tf.forget_after(stamp_ns)
        self._odometry.forget_after(stamp_ns)
        reason = "Time jumped back while a frame waited for its transforms."
        for (sensor, index), stream in self._streams.items():
            stream.stamp_ns = 0
            while stream.waiting:
                frame_ns = nanoseconds(stream.waiting[0][1].header.stamp)
                if frame_ns <= stamp_ns + MAX_DISORDER_NS:
                    break
                stream.waiting.popleft()
                self._stale.append(Skipped(frame_ns, reason, index, sensor))

    def _store(
        self, buffer: TransformBuffer, parent: str, child: str, stamp_ns: int | None, *pose: Any
    ) -> None:
        odom = frame_name(self.rig.odom_frame)
        # What lies above the odometry's frame is another localizer's answer.
        if frame_name(child) == odom:
            return
        if not buffer.add(parent, child, stamp_ns, *pose):
            self.invalid_transforms += 1
        elif stamp_ns is not None and frame_name(parent) == odom and self._is_in_use(buffer, child):
            if (jump_ns := buffer.jump_at(child, stamp_ns)) not in (None, self._jump_ns):
                self.epoch, self._jump_ns = self.epoch + 1, jump_ns
            if self.odometry_ns is not None and stamp_ns < self.odometry_ns - MAX_DISORDER_NS:
                self._rewind(stamp_ns)
            self.odometry_ns = max(stamp_ns, self.odometry_ns or 0)

    def _is_in_use(self, buffer: TransformBuffer, child: str) -> bool:
        """Whether this link from the odometry's frame is the one that moves the base."""
        if buffer is self._tf:
            return frame_name(child) in self._tf.ancestors(self.rig.base_frame)
        return not self._tf_has_odometry()

    def _tf_has_odometry(self) -> bool:
        return frame_name(self.rig.odom_frame) in self._tf.ancestors(self.rig.base_frame)

    def _raw_frame(self, source: Source, message: Any, stamp_ns: int, overdue: bool) -> RawFrame:
        (sensor, index), info = source, self._streams[source].info
        rig, camera = self.rigs[index if sensor is Sensor.CAMERA else 0], None
        if sensor is Sensor.DEPTH:
            camera = _depth_camera(rig, info)
        elif sensor is Sensor.CAMERA:
            camera = _camera(rig, info)
        frame = rig.camera_frame if sensor is Sensor.CAMERA else ""
        frame = frame or message.header.frame_id or (info.header.frame_id if info else "")
        mounting = self.mounting(_NOUNS[sensor], frame, stamp_ns, HOLD_NS if overdue else 0)
        if sensor is not Sensor.SCAN:
            mounting = optical_mounting(mounting, frame, rig.camera_axes)
        epoch = self.epoch - (self._jump_ns is not None and stamp_ns <= self._jump_ns)
        self._knows_sources |= overdue
        start = end = self._odom_from_base(stamp_ns, overdue)
        if sensor is Sensor.SCAN and (duration_ns := sweep_ns(message)):
            end = self._odom_from_base(stamp_ns + duration_ns, overdue)
        sweep = np.zeros(3)
        if start is not None and end is not None and end is not start:
            sweep = planar.from_matrix(np.linalg.solve(start, end))
        return RawFrame(stamp_ns, message, camera, mounting, start, index, epoch, sensor, sweep)

    def mounting(self, noun: str, frame: str, stamp_ns: int, hold_ns: int = HOLD_NS) -> Array:
        """base_from_sensor. Raises `LaserRosError` if TF does not have it."""
        base = self.rig.base_frame
        try:
            return self._tf.lookup(base, frame, stamp_ns, hold_ns)
        except NotConnectedError:
            above = ", ".join(self._tf.ancestors(frame)[1:]) or "nothing"
            raise LaserRosError(
                f"There is no transform from {base!r} to the {noun}'s frame {frame!r}, above which "
                f"TF has {above}. Publish the {noun}'s mounting, or set {option('base_frame')} to "
                "a frame on the floor."
            ) from None
        except NotAtThatTimeError as error:
            raise LaserRosError(
                f"There is no transform to the {noun} at its stamp: {error}. "
                "Stamp the sensors and TF from one clock."
            ) from None

    def _odom_from_base(self, stamp_ns: int, overdue: bool) -> Array | None:
        """From TF if it is there, else from the topic: the two may disagree, so they never mix."""
        hold_ns = HOLD_NS if overdue else 0
        odom, base = self.rig.odom_frame, self.rig.base_frame
        for buffer, child in ((self._tf, base), (self._odometry, self._odometry_child)):
            try:
                odom_from_child = buffer.lookup(odom, child, stamp_ns, hold_ns)
                return odom_from_child @ self._tf.lookup(child, base, stamp_ns, hold_ns)
            except NotConnectedError:
                if not (self._knows_sources or overdue):
                    raise
            except NotAtThatTimeError:
                if not overdue:
                    raise
                break
        return None


def _camera(rig: Rig, info: Any) -> Camera | None:
    """None for a panorama, which only the user or the CameraInfo can declare."""
    if rig.image_geometry is ImageGeometry.EQUIRECTANGULAR:
        return None
    if info is None:
        raise LaserRosError(
            f"No CameraInfo has come on {rig.camera_info_topic}. Check the camera's "
            f"driver, or set {option('camera_info_topic')}."
        )
    if info.distortion_model.lower() == ImageGeometry.EQUIRECTANGULAR:
        return None
    return camera_from_info(info, is_rectified(rig))


def _depth_camera(rig: Rig, info: Any) -> Camera:
    if info is None:
        raise LaserRosError(
            f"No CameraInfo has come on {rig.depth_info_topic}. Check the depth camera's driver, "
            f"or set {option('depth_info_topic')}."
        )
    return camera_from_info(info, is_rectified(Rig(rig.depth_topic)))
