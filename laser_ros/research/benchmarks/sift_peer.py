"""The peer on a taught site: OpenCV's SIFT and exhaustive matcher, then PoseLib's PnP."""

import cv2
import numpy as np
import poselib

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.scr.keypoints import find_keypoints
from laser_ros.scr.landmarks import Landmarks
from laser_ros.sensors.frame import Frame

_RATIO = 0.85
_NEIGHBOURS = 8
_THRESHOLD_PX = 4.0


class SiftPeer:
    """It is given the site's own landmarks, so the two differ only in how they answer a query."""

    def __init__(self, landmarks: Landmarks) -> None:
        self._landmarks, self._descriptors = landmarks, landmarks.descriptors.astype(np.float32)

    def locate(self, frame: Frame) -> Array:
        """map_from_base, or NaN."""
        keypoints, owners = find_keypoints(frame), self._landmarks.owners
        found = cv2.BFMatcher().knnMatch(
            keypoints.descriptors.astype(np.float32), self._descriptors, _NEIGHBOURS
        )
        pairs = []
        for best, *others in found:
            # The ratio test is against the nearest look of another landmark.
            rival = next(
                (m for m in others if owners[m.trainIdx] != owners[best.trainIdx]), others[-1]
            )
            if (
                best.distance < _RATIO * rival.distance
                or owners[rival.trainIdx] == owners[best.trainIdx]
            ):
                pairs.append((best.queryIdx, owners[best.trainIdx]))
        if len(pairs) < 4:
            return np.full(3, np.nan)
        rays, points = np.array(pairs).T
        focal = frame.camera.fx
        camera = {"model": "SIMPLE_PINHOLE", "width": 0, "height": 0, "params": [focal, 0, 0]}
        options = {"max_reproj_error": _THRESHOLD_PX, "max_iterations": 10_000}
        pose, _ = poselib.estimate_absolute_pose(
            focal * keypoints.rays[rays], self._landmarks.points[points], camera, options, {}
        )
        camera_from_map = np.vstack([pose.Rt, (0, 0, 0, 1)])
        return planar.from_matrix(np.linalg.inv(frame.base_from_camera @ camera_from_map))
