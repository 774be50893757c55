"""How a view agrees with a site at one pose: what matched, and what should have and did not.

A copy of a taught shelf matches as well as the shelf does. But the rest of the view does not.
"""

import numpy as np

from laser_ros.arrays import Array
from laser_ros.scr.keypoints import Keypoints
from laser_ros.scr.landmarks import Landmarks
from laser_ros.scr.projection import map_from_camera
from laser_ros.scr.solving import Matches, Solution

_TILES = 8, 6
_ENOUGH = 4
"""With so many keypoints and landmarks, a tile of the image should have a match."""


def agreement(
    landmarks: Landmarks,
    keypoints: Keypoints,
    matches: Matches,
    solution: Solution,
    mounting: Array,
) -> Array:
    """Features for the verifier, of a solution and the matches that it was fitted to."""
    observations, rays = landmarks.in_view(keypoints, solution.pose_6d, mounting, 0)
    due, points = np.unique(landmarks.owners[observations]), matches.points[solution.inliers]
    reach = np.abs(keypoints.rays).max(axis=0) + 1e-6
    found, expected, seen = (
        np.histogram2d(each[:, 0], each[:, 1], _TILES, np.outer(reach, (-1, 1)))[0]
        for each in (matches.rays[solution.inliers], rays[due], keypoints.rays)
    )
    possible = np.minimum(expected, seen)
    testable, textured = np.minimum(possible / _ENOUGH, 1), np.minimum(seen / _ENOUGH, 1)
    hit, rate = 1 - np.exp(-found), (found.sum() + 1) / (possible.sum() + 1)
    missed = (found == 0) * np.minimum(rate * possible, 3)
    shares = [(hit * each).sum() / (each.sum() + 1) for each in (testable, textured)]
    shares += [missed.sum() / (testable.sum() + 1), testable.sum() / (textured.sum() + 1)]

    _, (centre,) = map_from_camera(solution.pose_6d[None], mounting[None])
    ranges, due_ranges = (
        np.log(np.linalg.norm(each - centre, axis=1)) if len(each) else np.zeros(1)
        for each in (points, landmarks.points[due])
    )
    depths = ranges.std(), np.percentile(due_ranges, 85) - np.percentile(ranges, 85)
    spread = np.percentile(points, (10, 90), axis=0) if len(points) else np.zeros((2, 3))
    across, up = np.linalg.norm(spread[1, :2] - spread[0, :2]), spread[1, 2] - spread[0, 2]
    return np.array([*np.log([1 + hit.sum(), rate, across + 0.5, up + 0.3]), *shares, *depths])
