"""What is wrong or suspicious in a bag's lidars and depth camera."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from laser_ros.evaluation.findings import Finding, Level, warning
from laser_ros.ranges.depth_points import DepthPoints, FloorCheck
from laser_ros.ranges.lidar_health import LidarHealth
from laser_ros.sensors.depth import DepthFrame
from laser_ros.sensors.scans import Scan


def check_lidar(scans: Sequence[Scan], base_frame: str) -> Iterator[Finding]:
    """Of one lidar's scans, in order."""
    scan, health, faults = scans[0], LidarHealth(), Counter[str]()
    (x, y, _), (_, _, up) = scan.base_from_lidar[:3, 0], scan.base_from_lidar[:3, 2]
    returned = np.mean([np.isfinite(each.ranges).mean() for each in scans])
    text = (
        f"{len(scan.angles)} beams over {np.degrees(np.ptp(scan.angles)):.0f}°, of which "
        f"{returned:.0%} return. {scan.base_from_lidar[2, 3]:.2f} m above {base_frame}, "
        f"{'upside down, ' * bool(up < 0)}turned by {round(np.degrees(np.arctan2(y, x)))}°."
    )
    yield Level.OK, "Lidar", text
    if abs(up) < np.cos(np.radians(10)):
        yield warning("Lidar", "It is tilted by more than 10°, so it shows little of the map.")
    for scan in scans:
        health = health.after(scan)
        faults[health.fault] += bool(health.fault)
    yield from (warning("Lidar", fault) for fault, count in faults.most_common(1) if count)


def check_depth(frames: Sequence[DepthFrame]) -> Iterator[Finding]:
    """Its readings, and the height and tilt that the floor in them shows."""
    camera, floor, clouds = frames[0].camera, FloorCheck(), list(map(DepthPoints.of, frames))
    read = np.mean([np.isfinite(frame.depth).mean() for frame in frames])
    yield (
        Level.OK,
        "Depth",
        f"{camera.width}x{camera.height}, with a reading at {read:.0%} of pixels.",
    )
    if all(cloud.is_blank for cloud in clouds):
        yield warning("Depth", "It shows no obstacle. Check its unit: 16UC1 is mm, and 32FC1 is m.")
    for cloud in clouds:
        floor = floor.after(cloud)
    if floor.fault:
        yield warning("Depth", floor.fault)
    elif errors := floor.errors:
        within = f"{100 * abs(errors[0]):.1f} cm and {np.degrees(errors[1]):.1f}°"
        yield Level.OK, "Depth", f"The floor confirms its height and tilt, to {within}."
