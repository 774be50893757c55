"""The frames of one update, sorted by sensor, less those that cannot be believed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.estimate import Fault
from laser_ros.laser.view_batch import ViewBatch
from laser_ros.odometry import Stamped
from laser_ros.ranges.depth_points import DepthPoints, FloorCheck
from laser_ros.ranges.lidar_health import LidarHealth
from laser_ros.sensors.depth import DepthFrame
from laser_ros.sensors.frame import Frame
from laser_ros.sensors.raw_frames import AnyFrame
from laser_ros.sensors.scans import Scan
from laser_ros.settings import Sensor


@dataclass(frozen=True, eq=False)
class SensorHealth:
    """What the frames so far have shown of the sensors themselves."""

    lidars: Mapping[int, LidarHealth] = field(default_factory=dict)
    """By each one's `Scan.source`."""
    floor: FloorCheck = field(default_factory=FloorCheck)


class Readings:
    """The first frame is the reference: it gives the stamp, and the base's pose in the odometry."""

    def __init__(
        self,
        frames: Sequence[AnyFrame],
        images: Sequence[Frame],
        before: SensorHealth,
        has_site: bool,
    ) -> None:
        """`images` stand in for those among the frames, as self-calibration has corrected them."""
        self.reference: Stamped = frames[0]
        self.faults: list[Fault] = []
        self.views = ViewBatch(images, self.reference, has_site)
        self.faults += self.views.faults

        self.scans, lidars = [], dict(before.lidars)
        for scan in (frame for frame in frames if isinstance(frame, Scan)):
            health = lidars[scan.source] = lidars.get(scan.source, LidarHealth()).after(scan)
            self.faults += [Fault(Sensor.SCAN, health.fault)] if health.fault else []
            self.scans += [] if health.fault else [scan]
        self.discredits_scans = any(health.has_misled for health in lidars.values()) and not any(
            health.has_misled for health in before.lidars.values()
        )
        """Whether a lidar has just turned out to be wrong, and so may have been before."""

        depth = next((frame for frame in frames if isinstance(frame, DepthFrame)), None)
        self.depth = DepthPoints.of(depth) if depth else None
        floor = before.floor.after(self.depth) if self.depth else before.floor
        if self.depth and floor.fault:
            self.faults.append(Fault(Sensor.DEPTH, floor.fault, is_used=True))
        if self.depth and self.depth.is_blank:
            self.faults.append(Fault(Sensor.DEPTH, "The depth image shows no obstacle."))
            self.depth = None
        self.health = SensorHealth(lidars, floor)

    @property
    def sensors(self) -> tuple[Sensor, ...]:
        """Those that can be used."""
        parts = self.views.views, self.scans, self.depth
        return tuple(sensor for sensor, part in zip(Sensor, parts, strict=True) if part)

    def eye(self) -> Array:
        """base_from_eye for a search that begins here: under the first sensor."""
        if self.views.views:
            return np.asarray(self.views.base_from_views[0])
        if self.depth and not self.scans:
            return planar.from_matrix(self.depth.frame.base_from_camera) * (1, 1, 0)
        return np.mean([planar.from_matrix(s.base_from_lidar) for s in self.scans], 0) * (1, 1, 0)
