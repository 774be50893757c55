"""Any sensor's frame while it is still a message, so that one which is dropped costs little."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError
from laser_ros.sensors.calibration import panorama_camera
from laser_ros.sensors.camera import Camera
from laser_ros.sensors.depth import DepthFrame, decode_depth
from laser_ros.sensors.frame import Frame
from laser_ros.sensors.images import decode_image
from laser_ros.sensors.rig import option
from laser_ros.sensors.scans import Scan, read_beams
from laser_ros.settings import Sensor

AnyFrame = Frame | Scan | DepthFrame
Source = tuple[Sensor, int]
"""A kind of sensor, and the index of one among those of its kind."""


def sensor_of(frame: AnyFrame) -> Sensor:
    """Its kind."""
    return {Frame: Sensor.CAMERA, Scan: Sensor.SCAN, DepthFrame: Sensor.DEPTH}[type(frame)]


@dataclass(frozen=True)
class Skipped:
    """A message that gave no frame."""

    stamp_ns: int
    reason: str
    source: int = 0
    sensor: Sensor = Sensor.CAMERA


@dataclass(frozen=True, eq=False)
class RawFrame:
    """A message, with the calibration and the transforms at its stamp."""

    stamp_ns: int
    message: Any
    camera: Camera | None
    """None for a scan, and for a panorama, whose size is known only on decoding."""
    base_from_sensor: Array
    odom_from_base: Array | None
    source: int = 0
    """The index of its sensor, among those of its kind."""
    epoch: int = 0
    sensor: Sensor = Sensor.CAMERA
    sweep: Array = field(default_factory=lambda: np.zeros(3))
    """See `Scan`."""

    def decode(self) -> AnyFrame:
        """Raises `LaserRosError` if the message is broken or does not fit its calibration."""
        placed = self.base_from_sensor, self.odom_from_base, self.epoch
        if self.sensor is Sensor.SCAN:
            ranges, angles = read_beams(self.message)
            return Scan(self.stamp_ns, ranges, angles, *placed, self.sweep, self.source)
        if self.sensor is Sensor.DEPTH:
            depth = decode_depth(self.message)
            return DepthFrame(
                self.stamp_ns, depth, self._fitting(depth, "depth_info_topic"), *placed
            )
        return self.decode_image()

    def decode_image(self) -> Frame:
        """`decode`, for a camera's."""
        image = decode_image(self.message)
        camera = self._fitting(image, "camera_info_topic")
        return Frame(
            self.stamp_ns, image, camera, self.base_from_sensor, self.odom_from_base, self.epoch
        )

    def _fitting(self, pixels: Array, setting: str) -> Camera:
        height, width = pixels.shape[:2]
        camera = self.camera or panorama_camera(width, height)
        if (width, height) != (camera.width, camera.height):
            raise LaserRosError(
                f"The image is {width}x{height}, but its CameraInfo describes "
                f"{camera.width}x{camera.height}. Calibrate the camera at this size, or set "
                f"{option(setting)} to the topic that goes with these images."
            )
        return camera
