"""Frames from a stream of messages. The bag reader and the node both feed this one class."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Any

from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError
from laser_ros.sensors.calibration import camera_from_info
from laser_ros.sensors.camera import Camera
from laser_ros.sensors.frame import Frame
from laser_ros.sensors.images import decode_image
from laser_ros.sensors.mounting import optical_mounting
from laser_ros.sensors.rig import Rig, option
from laser_ros.sensors.topics import is_rectified
from laser_ros.sensors.transforms import (
    NotAtThatTimeError,
    NotConnectedError,
    TransformBuffer,
    frame_name,
    nanoseconds,
)

PATIENCE_NS = 1_000_000_000
"""How long an image waits for its calibration and transforms."""
MAX_WAITING = 30
_HOLD_NS = 100_000_000
"""Once that wait is over, a transform this near in time will do."""


class Role(Enum):
    """What a topic is read for."""

    IMAGE = "image"
    CAMERA_INFO = "camera_info"
    ODOMETRY = "odom"
    TF = "tf"
    TF_STATIC = "tf_static"


@dataclass(frozen=True)
class Skipped:
    """An image that gave no frame."""

    stamp_ns: int
    reason: str


@dataclass(frozen=True, eq=False)
class Capture:
    """A frame whose image is still a message, so that one which is dropped costs no decoding."""

    stamp_ns: int
    message: Any
    camera: Camera
    base_from_camera: Array
    odom_from_base: Array | None

    def decode(self) -> Frame:
        """The frame. Raises `LaserRosError` if the image is broken or is not the calibrated one."""
        image, camera = decode_image(self.message), self.camera
        if image.shape[:2] != (camera.height, camera.width):
            raise LaserRosError(
                f"The image is {image.shape[1]}x{image.shape[0]}, but its CameraInfo describes "
                f"{camera.width}x{camera.height}. Calibrate the camera at this size, or set "
                f"{option('camera_info_topic')} to the topic that goes with these images."
            )
        return Frame(self.stamp_ns, image, camera, self.base_from_camera, self.odom_from_base)


class FrameAssembler:
    """Holds each image until its calibration and the transforms at its stamp have arrived.

    Times named `now_ns` are on any one clock that runs forward, and need not be the stamps' own.
    """

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.invalid_transforms = 0
        self._info: Any = None
        self._tf = TransformBuffer()
        self._odometry = TransformBuffer()
        self._odometry_child = ""
        self._waiting: deque[tuple[int, Any]] = deque()
        self._knows_sources = False
        """Whether a whole wait has passed, after which absent odometry delays no more images."""

    def add(self, role: Role, message: Any, now_ns: int) -> None:
        """Take a message as it arrives."""
        if role is Role.IMAGE:
            self._waiting.append((now_ns + PATIENCE_NS, message))
        elif role is Role.CAMERA_INFO:
            self._info = message
        elif role is Role.ODOMETRY:
            pose, header = message.pose.pose, message.header
            self._odometry_child = message.child_frame_id or self.rig.base_frame
            link = header.frame_id, self._odometry_child, nanoseconds(header.stamp)
            self._store(self._odometry, *link, pose.position, pose.orientation)
        else:
            for item in message.transforms:
                stamp_ns = None if role is Role.TF_STATIC else nanoseconds(item.header.stamp)
                link_ends, pose = (item.header.frame_id, item.child_frame_id), item.transform
                self._store(self._tf, *link_ends, stamp_ns, pose.translation, pose.rotation)

    def take(self, now_ns: float) -> Iterator[Capture | Skipped]:
        """The images that are complete or have waited long enough, in order of arrival."""
        while self._waiting:
            deadline_ns, image = self._waiting[0]
            overdue = now_ns >= deadline_ns or len(self._waiting) > MAX_WAITING
            stamp_ns = nanoseconds(image.header.stamp)
            result: Capture | Skipped
            try:
                result = self._capture(image, stamp_ns, overdue)
            except (LaserRosError, NotConnectedError, NotAtThatTimeError) as error:
                if not overdue:
                    return
                result = Skipped(stamp_ns, str(error))
            self._waiting.popleft()
            yield result

    def _store(self, buffer: TransformBuffer, parent: str, child: str, *sample: Any) -> None:
        # What lies above the odometry's frame is another localizer's answer.
        if frame_name(child) != frame_name(self.rig.odom_frame):
            self.invalid_transforms += not buffer.add(parent, child, *sample)

    def _capture(self, image: Any, stamp_ns: int, overdue: bool) -> Capture:
        if self._info is None:
            raise LaserRosError(
                f"No CameraInfo has come on {self.rig.camera_info_topic}. Check the camera's "
                f"driver, or set {option('camera_info_topic')}."
            )
        camera = camera_from_info(self._info, is_rectified(self.rig))
        frame = self.rig.camera_frame or image.header.frame_id or self._info.header.frame_id
        mounting = self._mounting(frame, stamp_ns, _HOLD_NS if overdue else 0)
        return Capture(stamp_ns, image, camera, mounting, self._odom_from_base(stamp_ns, overdue))

    def _mounting(self, frame: str, stamp_ns: int, hold_ns: int) -> Array:
        base = self.rig.base_frame
        try:
            base_from_frame = self._tf.lookup(base, frame, stamp_ns, hold_ns)
        except NotConnectedError:
            above = ", ".join(self._tf.ancestors(frame)[1:]) or "nothing"
            raise LaserRosError(
                f"There is no transform from {base!r} to the camera's frame {frame!r}, above which "
                f"TF has {above}. Publish the camera's mounting, or set {option('base_frame')} to "
                "a frame on the floor."
            ) from None
        except NotAtThatTimeError as error:
            raise LaserRosError(
                f"There is no transform to the camera at the image's time: {error}. "
                "Stamp the images and TF from one clock."
            ) from None
        return optical_mounting(base_from_frame, frame, self.rig.camera_axes)

    def _odom_from_base(self, stamp_ns: int, overdue: bool) -> Array | None:
        """From TF if it is there, else from the topic: the two may disagree, so they never mix."""
        hold_ns = _HOLD_NS if overdue else 0
        odom, base = self.rig.odom_frame, self.rig.base_frame
        self._knows_sources |= overdue
        for buffer, child in ((self._tf, base), (self._odometry, self._odometry_child)):
            try:
                odom_from_child = buffer.lookup(odom, child, stamp_ns, hold_ns)
                return odom_from_child @ self._tf.lookup(child, base, stamp_ns, hold_ns)
            except NotConnectedError:
                if not self._knows_sources:
                    raise
            except NotAtThatTimeError:
                if not overdue:
                    raise
                break
        return None
