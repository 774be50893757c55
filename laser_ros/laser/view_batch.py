"""The cameras' frames of one update, as the network will see them."""

from collections.abc import Sequence

import cv2
import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError
from laser_ros.estimate import Fault
from laser_ros.laser.cutting import cut
from laser_ros.laser.view import View, view_of
from laser_ros.odometry import Stamped, motion, odom_pose
from laser_ros.sensors.frame import Frame
from laser_ros.settings import CameraSettings, Sensor

_STILL = 1e-3
"""In metres and in radians."""


class ViewBatch:
    """Poses are from the base as it was at the `reference` frame."""

    def __init__(self, frames: Sequence[Frame], reference: Stamped, keep_first_whole: bool) -> None:
        """A camera that gives no view, as when it faces the ceiling, costs only its own image."""
        self.frames: list[Frame] = []
        self.faults: list[Fault] = []
        made: list[tuple[Array, View, Array]] = []
        for frame in frames:
            try:
                whole = keep_first_whole and not (made or frame.camera.panorama)
                parts = [frame] if whole else cut(frame)
                made += [view_of(part) for part in parts]
                self.frames += parts
            except LaserRosError as error:
                self.faults.append(Fault(Sensor.CAMERA, str(error)))
        self.pictures, self.views = [each[0] for each in made], [each[1] for each in made]
        self.mountings = np.array([each[2] for each in made]).reshape(-1, 3)
        self.thumbnails = list(map(_thumbnail, self.pictures))
        # Other cameras' frames may be a little older, and were taken from where the robot was then.
        self.steps = np.array([motion(reference, frame) for frame in self.frames]).reshape(-1, 3)
        self.base_from_views = planar.compose(self.steps, self.mountings)
        odom = odom_pose(reference)
        self.odom_from_base = np.zeros(3) if odom is None else odom
        poses = planar.compose(self.odom_from_base, self.base_from_views)
        self._geometries = [np.append(p, v.vector) for p, v in zip(poses, self.views, strict=True)]

    def repeats(self, earlier: "ViewBatch", settings: CameraSettings) -> bool:
        """Whether they would say nothing new, as when the robot is parked."""
        before = list(zip(earlier._geometries, earlier.thumbnails, strict=True))
        return all(
            any(
                np.abs(geometry - other_geometry).max() < _STILL
                and change(small, other, settings) < settings.same_picture
                for other_geometry, other in before
            )
            for geometry, small in zip(self._geometries, self.thumbnails, strict=True)
        )


def change(thumbnail: Array, other: Array, settings: CameraSettings) -> float:
    """From 0 for the same picture. From 1 on, it is another."""
    return cv2.norm(thumbnail, other, cv2.NORM_L1) / thumbnail.size / settings.fresh_grey


def _thumbnail(picture: Array) -> Array:
    """A picture without its noise or its exposure."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, None, fx=1 / 6, fy=1 / 6, interpolation=cv2.INTER_AREA)
    return small * np.float32(128 / max(small.mean(), 16))
