"""From scans to a measurement."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.maps.atlas import Atlas
from laser_ros.maps.rays import DISTANCES, level_of
from laser_ros.odometry import Stamped, motion
from laser_ros.ranges.beams import Beams, beams_of
from laser_ros.ranges.measurement import RangeMeasurement, RangeRing, bins_of, eye_poses
from laser_ros.sensors.scans import Scan
from laser_ros.settings import RangeSettings, Sensor


@dataclass(frozen=True, eq=False)
class ScanMeasurement(RangeMeasurement):
    """It keeps its beams, for matching."""

    beams: Beams


def measure_scans(
    scans: Sequence[Scan],
    reference: Stamped,
    base_from_eye: Array,
    atlas: Atlas,
    settings: RangeSettings,
) -> ScanMeasurement:
    """All lidars make one measurement, from the eye as it was at the reference frame."""
    steps = [motion(reference, scan) for scan in scans]
    beams = beams_of(scans, [planar.between(base_from_eye, step) for step in steps])
    bins, rows = np.unique(bins_of(beams.ends), return_inverse=True)
    ranges = np.abs(beams.ends)
    # Far beams see more of the building, and passers-by are near.
    weights = beams.lengths / np.sqrt(ranges)
    hits = np.bincount(rows * DISTANCES + level_of(ranges), weights, len(bins) * DISTANCES)
    totals = np.bincount(rows, weights)
    hits = (hits.reshape(-1, DISTANCES) / totals[:, None]).astype(np.float32)
    ring = RangeRing(bins, totals / totals.sum(), hits, hits.cumsum(axis=1))
    odom_from_eye, taken_from = eye_poses(reference, steps[0], base_from_eye)
    return ScanMeasurement(Sensor.SCAN, odom_from_eye, ring, taken_from, atlas, settings, beams)
