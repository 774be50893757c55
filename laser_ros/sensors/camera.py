"""The camera model."""

from dataclasses import dataclass

import cv2
import numpy as np

from laser_ros.arrays import Array


@dataclass(frozen=True)
class Camera:
    """The geometry of an image as delivered. Pixel centres are at whole numbers, as in OpenCV."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    """OpenCV's coefficients. Empty for a rectified image."""
    fisheye: bool = False
    """Whether the model is `equidistant`, with four coefficients."""

    @property
    def matrix(self) -> Array:
        """The 3x3 intrinsic matrix."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def project(self, directions: Array) -> Array:
        """Pixels [n, 2] of directions [n, 3] that lie in front of the camera."""
        project = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        points = np.ascontiguousarray(directions, np.float64).reshape(-1, 1, 3)
        coefficients = np.array(self.distortion or (0.0,) * 4)
        return project(points, np.zeros(3), np.zeros(3), self.matrix, coefficients)[0][:, 0]
