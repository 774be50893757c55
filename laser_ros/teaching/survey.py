"""From keyframes to landmarks, and to the poses that can be taught from."""

import numpy as np
import torch

from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError
from laser_ros.progress import Progress
from laser_ros.scr.keypoints import find_keypoints
from laser_ros.scr.landmarks import Landmarks
from laser_ros.scr.projection import map_from_camera
from laser_ros.teaching.adjustment import Structure
from laser_ros.teaching.keyframes import Keyframes
from laser_ros.teaching.tracks import Correspondences, alike, partner_frames

_MOST_OBSERVATIONS = 85_000
_LEAST_LANDMARKS = 50


def find_correspondences(
    keyframes: Keyframes, taught: Array, device: torch.device, progress: Progress
) -> Correspondences:
    """The keypoints of the taught keyframes, matched with those of their neighbours."""
    found = [
        find_keypoints(keyframes.frame(i)) for i in progress(taught.tolist(), "Finding keypoints")
    ]
    counts = [len(keypoints.rays) for keypoints in found]
    starts = np.cumsum([0, *counts])
    pairs = [
        alike(found[i], found[j], device) + starts[[i, j]]
        for i, j in progress(partner_frames(keyframes.poses[taught]), "Matching keyframes")
    ]
    return Correspondences(
        np.concatenate([keypoints.rays for keypoints in found]),
        np.concatenate([keypoints.sigmas for keypoints in found]),
        np.concatenate([keypoints.descriptors for keypoints in found]),
        np.repeat(taught, counts),
        np.concatenate([np.zeros((0, 2), int), *pairs]),
    )


def misplaced(correspondences: Correspondences, structure: Structure) -> Array:
    """[keyframes] bool: those that share much with their neighbours, of which little fits."""
    count = len(structure.poses_6d)
    matched = np.bincount(correspondences.frames[np.unique(correspondences.pairs)], minlength=count)
    fitting = np.bincount(correspondences.frames[structure.keypoints], minlength=count)
    share = fitting / np.maximum(matched, 1)
    return (matched > 100) & (share < 0.15 * np.median(share[matched > 0]))


def landmarks_of(
    correspondences: Correspondences, structure: Structure, mountings: Array
) -> Landmarks:
    """Where there is too much to store, long tracks are thinned and two-frame ones go."""
    if len(structure.points) < _LEAST_LANDMARKS:
        raise LaserRosError(
            f"Only {len(structure.points)} landmarks fit the poses. Check the camera's calibration "
            "and mounting, and that the robot drives, not only turns, in a lit building."
        )
    lengths = np.bincount(structure.owners)[structure.owners]
    worth = np.random.default_rng(0).random(len(lengths)) * np.minimum(
        lengths - 1.5, 6 / np.sqrt(lengths)
    )
    observations = np.sort(np.argsort(-worth)[:_MOST_OBSERVATIONS])
    kept, owners = np.unique(structure.owners[observations], return_inverse=True)
    keypoints = structure.keypoints[observations]
    _, centres = map_from_camera(structure.poses_6d, mountings)
    return Landmarks(
        structure.points[kept],
        structure.covariances[kept].astype(np.float32),
        owners.astype(np.int32),
        (structure.points[kept][owners] - centres[correspondences.frames[keypoints]]).astype(
            np.float16
        ),
        correspondences.descriptors[keypoints],
    )
