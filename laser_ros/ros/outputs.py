"""The topics that carry the localizer's answers."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np
from geometry_msgs.msg import PoseArray, PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import Image
from std_msgs.msg import String

from laser_ros.handover.particles import sample
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.msg import Hypotheses, PosteriorGrid
from laser_ros.ros import messages
from laser_ros.ros.entities import Entities, latched
from laser_ros.ros.health import Health
from laser_ros.ros.overlay import draw_rays
from laser_ros.ros.worker import Answer
from laser_ros.sensors.frame import Frame
from laser_ros.sensors.topics import DEBUG_IMAGE

if TYPE_CHECKING:
    from laser_ros.localizer import Localizer


class Outputs:
    """The pose goes first. What takes time to build is built only for a subscriber."""

    def __init__(
        self, entities: Entities, particles: int, health: Health, notify: Callable[[], None]
    ) -> None:
        """`notify` is called once the pose is out."""
        self._clock, self._health, self._notify = entities.node.get_clock(), health, notify
        self._count, self._rng = particles, np.random.default_rng()
        self._pose = entities.publisher(PoseWithCovarianceStamped, "~/pose", 10)
        self._floor = entities.publisher(String, "~/floor", latched())
        self._hypotheses = entities.publisher(Hypotheses, "~/hypotheses", 10)
        self._posterior = entities.publisher(PosteriorGrid, "~/posterior", 1)
        self._posterior_map = entities.publisher(OccupancyGrid, "~/posterior_map", latched())
        self._particles = entities.publisher(PoseArray, "~/particles", 1)
        self._map = entities.publisher(OccupancyGrid, "~/map", latched())
        self._picture = entities.publisher(Image, f"~{DEBUG_IMAGE}", 1)
        self._last_floor = ""
        self._last_map: OccupancyMap | None = None

    def prepare(self, answer: Answer, localizer: "Localizer") -> Iterator[Callable[[], None]]:
        """Yields a call for each step of publishing. The worker drops those that come too late."""
        estimate, names = answer.estimate, answer.floors.names
        header = messages.header_message(estimate.stamp_ns, answer.floors.frame_id)

        def publish_pose() -> None:
            if estimate.localized:
                if (name := names[estimate.best.floor]) != self._last_floor:
                    self._last_floor = name
                    self._floor.publish(String(data=name))
                self._pose.publish(messages.pose_message(estimate.best, header))
            self._health.latency_s = (self._clock.now().nanoseconds - estimate.stamp_ns) / 1e9
            self._notify()

        yield publish_pose
        posterior = cache(localizer.posterior)
        builders = {
            self._hypotheses: lambda: messages.hypotheses_message(estimate, header, names),
            self._posterior: lambda: messages.posterior_message(posterior(), header, names),
            self._posterior_map: lambda: messages.posterior_map_message(posterior(), header),
            self._particles: lambda: messages.particles_message(
                sample(posterior(), self._count, self._rng), header
            ),
        }
        if isinstance(frame := answer.frame, Frame):
            builders[self._picture] = lambda: messages.image_message(
                draw_rays(frame, localizer.rays()), header.stamp
            )
        for publisher, build in builders.items():
            if publisher.get_subscription_count():
                yield partial(publisher.publish, build())
        occupancy = answer.floors.maps[estimate.best.floor]
        if occupancy is not self._last_map and self._map.get_subscription_count():
            yield partial(self._map.publish, messages.map_message(occupancy, header))
            self._last_map = occupancy
