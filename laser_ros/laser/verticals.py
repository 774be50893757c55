"""A picture's pitch, from how its upright edges converge."""

import cv2
import numpy as np

from laser_ros.arrays import Array
from laser_ros.laser.view import HEIGHT, WIDTH, View

_LEAST_PIXELS, _LEAST_EDGES = 25, 4
_TOLERANCES = 0.1, 0.05, 0.025, 0.015
"""An edge that leans by more counts less and less, round by round."""
_EDGE_SIGMA, _LEAST_SIGMA = 0.012, 0.01


def pitch_error(picture: Array, view: View) -> tuple[float, float] | None:
    """How much further up it looks than the view says, and the variance. None with few edges."""
    ends = cv2.createLineSegmentDetector().detect(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))[0]
    if ends is None:
        return None
    pixels = ends.reshape(-1, 2, 2)
    lengths = np.linalg.norm(pixels[:, 0] - pixels[:, 1], axis=1)
    tangents = ((pixels + 0.5) * 2 / (WIDTH, HEIGHT) - 1) * (
        view.tan_half_width,
        view.tan_half_height,
    )
    rays = np.dstack([tangents, np.ones((len(pixels), 2))]) @ view.eye_from_picture.T
    normals = np.cross(rays[:, 0], rays[:, 1])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    # The plane through the camera and an upright edge has a level normal. A floor line that runs
    # towards the camera has one too, at any pitch.
    upright = (lengths > _LEAST_PIXELS) & (np.abs(normals[:, 2]) < 2 * _TOLERANCES[0])
    slopes, leans, tilt = normals[upright, :2], -normals[upright, 2], np.zeros(2)
    for tolerance in _TOLERANCES:
        agreement = 1 / (1 + ((leans - slopes @ tilt) / tolerance) ** 2) ** 2
        weights = agreement * np.minimum(lengths[upright] / (2 * _LEAST_PIXELS), 2) / _EDGE_SIGMA**2
        covariance = np.linalg.inv((slopes.T * weights) @ slopes + np.eye(2) / _TOLERANCES[0] ** 2)
        tilt = covariance @ (slopes.T * weights) @ leans
    if agreement.sum() < _LEAST_EDGES:
        return None
    return float(tilt[0]), float(covariance[0, 0] + _LEAST_SIGMA**2)
