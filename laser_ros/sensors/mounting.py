"""Telling an optical frame (z forward) from a body frame (x forward)."""

import numpy as np

from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError
from laser_ros.sensors.rig import CameraAxes, option

_BODY_FROM_OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]], float)


def optical_mounting(base_from_frame: Array, frame: str, axes: CameraAxes) -> Array:
    """base_from_camera, given the pose of the frame that the images name."""
    if axes is CameraAxes.BODY:
        return np.asarray(base_from_frame @ _BODY_FROM_OPTICAL)
    if axes is CameraAxes.AUTO and _looks_like_body_frame(base_from_frame, frame):
        # A level body frame and a camera that faces the ceiling have the same transform.
        raise LaserRosError(
            f"The image's frame {frame!r} is mounted like a body frame (x forward), not an optical "
            f"one (z forward). Set {option('camera_axes')} to body, or to optical if the camera "
            "does look along z."
        )
    return base_from_frame


def _looks_like_body_frame(base_from_frame: Array, frame: str) -> bool:
    """A body frame keeps y near level and z off level, whatever its pitch or if upside down."""
    _, y_rise, z_rise = base_from_frame[2, :3]
    if "optical" in frame:
        return bool(z_rise > 0.9)
    return bool(abs(y_rise) < 0.5 and abs(z_rise) > 0.25)
