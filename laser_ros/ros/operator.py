"""Poses that someone else publishes on `initialpose`, which the search then starts from."""

from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.qos import QoSProfile

from laser_ros.estimate import Prior
from laser_ros.ros import messages
from laser_ros.ros.entities import Entities
from laser_ros.ros.map_sources import MapSources
from laser_ros.sensors.assembly import FrameAssembler
from laser_ros.sensors.transforms import frame_name, nanoseconds


class OperatorPoses:
    """Passes each on as a prior, or a blank one as None."""

    def __init__(
        self,
        entities: Entities,
        maps: MapSources,
        inputs: FrameAssembler,
        is_own: Callable[[Any], bool],
        take: Callable[[Prior | None], None],
    ) -> None:
        self._maps, self._inputs, self._is_own, self._take = maps, inputs, is_own, take
        qos = QoSProfile(depth=10)
        entities.subscribe(PoseWithCovarianceStamped, "initialpose", self._receive, qos)

    def _receive(self, queued: list[Any]) -> None:
        for message in queued:
            self._consider(message)

    def _consider(self, message: Any) -> None:
        frame, stamp_ns = frame_name(message.header.frame_id), nanoseconds(message.header.stamp)
        if self._is_own(message) or frame not in ("", frame_name(self._maps.frame_id)):
            return
        guess = messages.hypothesis_from(message.pose, floor=self._maps.served_floor or 0)
        numbers = np.array([*guess.pose, *guess.covariance.flat])
        # Nav2's Simple Commander sends a blank pose where its script has set none.
        if not (stamp_ns or numbers.any()):
            self._take(None)
        elif np.isfinite(numbers).all():
            self._take(Prior(guess, self._inputs.odometry_near(stamp_ns)))
