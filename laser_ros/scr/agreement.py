"""How a view agrees with a site at one pose: what matched, and what should have and did not.

A copy of a taught shelf matches as well as the shelf does. But the rest of the view does not.
"""

import numpy as np

from laser_ros.arrays import Array
from laser_ros.scr.keypoints import Keypoints
from laser_ros.scr.landmarks import LandmarkMatches, Landmarks
from laser_ros.scr.projection import map_from_camera
from laser_ros.scr.solving import Solution

_TILES, _MOST_TRIED = (8, 6), 24
_ENOUGH = 4
"""With so many keypoints and landmarks, a tile of the image should have a match."""


def agreement(
    landmarks: Landmarks,
    keypoints: Keypoints,
    matches: LandmarkMatches,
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
    rate = (found.sum() + 1) / (possible.sum() + 1)
    missed = ((found == 0) * np.minimum(rate * possible, 3)).sum() / (testable.sum() + 1)
    hit, known = (
        each.sum() / (textured.sum() + 1) for each in (-np.expm1(-found) * textured, testable)
    )

    # What lies behind a copy does not match.
    _, (centre,) = map_from_camera(solution.pose_6d[None], mounting[None])
    far, due_far = (
        np.percentile(np.log(np.linalg.norm(each - centre, axis=1)), 85) if len(each) else 0
        for each in (points, landmarks.points[due])
    )
    tried = np.flatnonzero(solution.inliers)[:: solution.support // _MOST_TRIED + 1]
    ratios = landmarks.uniqueness(matches.descriptors[tried], matches.points[tried])
    unique = [(ratios > least).sum() / (len(ratios) + 1) for least in (1.05, 1.3)]
    return np.array([np.log(rate), hit, missed, known, due_far - far, *unique])


def familiarity(landmarks: Landmarks, keypoints: Keypoints, pose: Array, mounting: Array) -> float:
    """How much was taught of the view from a pose. Where little was, a copy may be standing."""
    observations, _ = landmarks.in_view(keypoints, np.append(pose, np.zeros(3)), mounting, 0)
    return float(np.log1p(len(observations) / 100))
