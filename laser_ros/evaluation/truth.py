"""The true pose at each update of a bag. The localizer never sees it."""

import numpy as np

from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError
from laser_ros.sensors.bags import Bag, assemble
from laser_ros.sensors.poses import find_poses, stamps_and_odometry

_REACH_M = 0.5
"""Odometry that carries a true pose further than this drifts too much to judge by."""


def read_truth(bag: Bag, source: str, map_frame: str) -> tuple[dict[float, Array], str | None]:
    """Poses by stamp in seconds, and where they are from. Empty if the bag has none of its own."""
    poses = find_poses(bag, source, map_frame, "--truth")
    if poses is None:
        return {}, None
    items = (each for each in assemble(bag.messages(), *bag.rigs) if each.sensor is bag.leader)
    stamps, odometry, _ = stamps_and_odometry(items)
    found = zip(stamps.tolist(), poses.at(stamps, odometry, _REACH_M), strict=True)
    truth = {stamp: pose for stamp, pose in found if np.isfinite(pose).all()}
    if source and not truth:
        raise LaserRosError(
            f"No pose of {source} is near an image: they are from {poses.track[0, 0]:.3f} to "
            f"{poses.track[-1, 0]:.3f} s, and the images from {stamps.min():.3f} to "
            f"{stamps.max():.3f} s. Give this recording's poses, on the images' clock."
        )
    return truth, poses.origin if truth else None
