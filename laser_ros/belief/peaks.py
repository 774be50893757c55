"""Many narrow peaks of a belief at once, for a sensor that can test each of them exactly."""

from dataclasses import dataclass

import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.grid import Belief
from laser_ros.cache import jit
from laser_ros.maps.ray_table import HEADINGS

_BINS_PER_PEAK = 24


@dataclass(frozen=True, eq=False)
class Peaks:
    """Poses of the eye, the highest first."""

    floors: Array
    poses: Array
    masses: Array


def find_peaks(belief: Belief, most: int, scale: float) -> Peaks:
    """Each has the mass of the likeliest bins within this multiple of the same pose."""
    probability, count = belief.probability, most * _BINS_PER_PEAK
    rows = probability.amax(dim=1).topk(min(count // 2, len(probability)), sorted=False)[1]
    masses, bins = probability[rows].flatten().topk(min(count, len(rows) * HEADINGS))
    cells = belief.cells[rows[bins // HEADINGS]].cpu().numpy()
    headings = (bins % HEADINGS).cpu().numpy()
    floors = np.searchsorted(belief.lattice.starts, cells, "right") - 1
    poses = np.empty((len(cells), 3))
    for floor in np.unique(floors):
        here = floors == floor
        poses[here] = belief.poses(floor, cells[here], headings[here])
    owners = cluster(floors, poses, scale)
    leaders = np.unique(owners)[:most]
    totals = np.bincount(owners, masses.cpu().numpy(), len(owners))
    return Peaks(floors[leaders], poses[leaders], totals[leaders])


def cluster(floors: Array, poses: Array, scale: float) -> Array:
    """For each pose, the index of the first leader that it is near. One that has none leads."""
    return _cluster(floors, poses, scale * planar.SAME_POSE_M, scale * planar.SAME_POSE_RAD)


@jit()
def _cluster(floors: Array, poses: Array, metres: float, radians: float) -> Array:
    owners, leaders, count = np.arange(len(poses)), np.empty(len(poses), np.int64), 0
    for i in range(len(poses)):
        for j in leaders[:count]:
            x, y = poses[i, 0] - poses[j, 0], poses[i, 1] - poses[j, 1]
            if (
                x * x + y * y < metres * metres
                and floors[i] == floors[j]
                and np.cos(poses[i, 2] - poses[j, 2]) > np.cos(radians)
            ):
                owners[i] = j
                break
        if owners[i] == i:
            leaders[count], count = i, count + 1
    return owners
