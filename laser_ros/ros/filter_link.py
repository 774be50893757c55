"""The hand-over to a particle filter, on its topics."""

import math
import time
from collections import deque
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseWithCovarianceStamped

from laser_ros import planar
from laser_ros.handover.fix import Fix
from laser_ros.handover.scan_check import fits_as_well
from laser_ros.handover.seeding import Seeder, State
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.ros import messages
from laser_ros.ros.entities import Entities
from laser_ros.ros.health import ERROR, OK, WARN, status_message
from laser_ros.ros.lidars import Lidars
from laser_ros.ros.map_sources import MapSources
from laser_ros.ros.parameters import Parameters
from laser_ros.ros.worker import Answer
from laser_ros.sensors.assembly import FrameAssembler
from laser_ros.sensors.transforms import frame_name, nanoseconds

_KNOWN_OUTPUTS = ("amcl_pose", "pose")
"""Nav2's and Beluga's."""
_POSE = "geometry_msgs/msg/PoseWithCovarianceStamped"
_STEADY_TICKS = 2
"""After so many, the filter has discovered this node, and any latched pose of its own has come."""
_WATCHED = State.SEEDED, State.CONFIRMED, State.STOOD_DOWN, State.DISAGREEING, State.SILENT
_TURNED_MAP = (
    "The map's origin has a yaw, which Nav2's AMCL ignores, so it gets no seed. Set that yaw to 0 "
    "in the map's YAML file."
)
_REPORTS = {
    State.WAITING_FOR_FILTER: (OK, "Waiting for a filter to subscribe to initialpose."),
    State.WAITING_FOR_FIX: (OK, "Waiting for a fix to seed the filter with."),
    State.SEEDING: (OK, "Sent the filter a seed, and waiting for it to answer."),
    State.SEEDED: (OK, "The filter has taken the seed. It can confirm it once the robot drives."),
    State.LEFT_ALONE: (
        WARN,
        "The filter has another pose, and no scan shows it to be wrong. ~/seed overrules it.",
    ),
    State.SILENT: (
        WARN,
        "The filter is gone, or says nothing while the robot moves. Check that it is active and "
        "gets scans.",
    ),
    State.CONFIRMED: (OK, "The filter has the pose."),
    State.STOOD_DOWN: (OK, "Someone else has set the filter's pose."),
    State.GAVE_UP: (
        WARN,
        "The filter has taken no seed. Check that it is active, gets scans and has the map's "
        "frame, or set filter_topic to its output. Then call ~/seed.",
    ),
    State.DISAGREEING: (
        ERROR,
        "The filter and this node disagree about where the robot is. Call ~/seed to give it "
        "this node's pose, or set the pose by hand.",
    ),
}


class FilterLink:
    """Tells a `Seeder` what happens on the topics, and publishes its seeds."""

    def __init__(
        self,
        entities: Entities,
        parameters: Parameters,
        maps: MapSources,
        inputs: FrameAssembler,
        lidars: Lidars,
    ) -> None:
        self._entities, self._node = entities, entities.node
        self._maps, self._inputs, self._lidars = maps, inputs, lidars
        self._filter_topic = parameters.filter_topic
        self._seeder = Seeder(parameters.policy, self._support, parameters.settings)
        self._graph: object = None
        self._steady_ticks, self._ignores_yaw = 0, False
        self._occupancy: OccupancyMap | None = None
        self._sent: deque[Any] = deque(maxlen=10)
        self._other_floor = ""
        self._seeds = entities.publisher(PoseWithCovarianceStamped, "initialpose", 10)
        entities.tick(self._follow_graph)

    @property
    def has_handed_over(self) -> bool:
        """Whether a filter has a pose that needs only watching."""
        return self._seeder.state in _WATCHED

    @property
    def filter_has_pose(self) -> bool:
        """See `Seeder`."""
        return self._seeder.filter_has_pose

    def has_sent(self, seed: Any) -> bool:
        """Whether a message on `initialpose` is one of its own."""
        return seed in self._sent

    def see(self, answer: Answer) -> None:
        """Take the newest answer."""
        fix = answer.best if answer.estimate.localized else None
        self._other_floor, self._occupancy = "", answer.floors.maps[answer.best.hypothesis.floor]
        if self._is_turned:
            fix = None
        if fix and fix.hypothesis.floor != self._maps.served_floor:
            self._other_floor, fix = answer.floors.names[fix.hypothesis.floor], None
        self._seeder.see_answer(fix, time.monotonic())
        self._send_seed()

    def see_operator(self) -> None:
        """Someone else has given the filter a pose."""
        self._seeder.see_operator()

    def see_blank(self) -> None:
        """Someone has sent the filter to the map's origin, for want of a pose."""
        self._seeder.see_reset()
        self._send_seed()

    def seed(self) -> None:
        """From the present fix, whatever the filter says."""
        self._seeder.start_over()
        self._send_seed()

    def forget(self) -> None:
        """The belief has been forgotten."""
        self._other_floor = ""
        self._seeder.forget()

    def start_over(self) -> None:
        """Seed again, from a fix that has yet to come."""
        self.forget()
        self._seeder.start_over()

    def status(self) -> DiagnosticStatus:
        """For /diagnostics."""
        state = self._seeder.state
        name, (level, message) = state.value, _REPORTS[state]
        if self._other_floor and state is not State.WAITING_FOR_FILTER:
            name, level = "other_floor", ERROR
            message = (
                f"The robot is on {self._other_floor}, which is not the map on the topic map. "
                "Have map_server load it."
            )
        elif self._is_turned:
            name, level, message = "turned_map", ERROR, _TURNED_MAP
        return status_message(level, message, state=name, seeds_sent=self._seeder.seeds_sent)

    @property
    def _is_turned(self) -> bool:
        yaw = self._occupancy.map_from_grid[2] if self._occupancy else 0
        return self._ignores_yaw and abs(math.remainder(yaw, math.tau)) > 1e-3

    def _support(self, theirs: Fix, ours: Fix) -> bool | None:
        points = self._lidars.points(ours.odom_from_base)
        pose = planar.compose(theirs.hypothesis.pose, theirs.step_to(ours.odom_from_base))
        if not self._occupancy:
            return None
        return fits_as_well(self._occupancy, points, pose, ours.hypothesis.pose)

    def _follow_graph(self) -> None:
        node = self._node
        listeners = [
            item
            for item in node.get_subscriptions_info_by_topic(self._seeds.topic_name)
            if _owner(item) != (node.get_namespace(), node.get_name())
        ]
        owners, filters = {_owner(item) for item in listeners}, set()
        for topic in [self._filter_topic] if self._filter_topic else _KNOWN_OUTPUTS:
            found = {
                bytes(item.endpoint_gid)
                for item in node.get_publishers_info_by_topic(node.resolve_topic_name(topic))
                if item.topic_type == _POSE and (self._filter_topic or _owner(item) in owners)
            }
            if found:
                name = node.resolve_topic_name(topic)
                self._ignores_yaw = name.endswith(_KNOWN_OUTPUTS[0])
                self._entities.follow(
                    topic, PoseWithCovarianceStamped, name, self._receive_pose, 20
                )
            filters |= found
        graph = {bytes(item.endpoint_gid) for item in listeners}, filters
        self._steady_ticks = self._steady_ticks + 1 if graph == self._graph else 0
        if self._steady_ticks >= _STEADY_TICKS:
            self._seeder.see_graph(*graph)
            self._send_seed()
        self._graph = graph

    def _send_seed(self) -> None:
        if self._steady_ticks < _STEADY_TICKS or self._is_turned:
            return
        if seed := self._seeder.poll(self._inputs.newest_odometry(), time.monotonic()):
            header = messages.header_message(seed.stamp_ns, self._maps.frame_id)
            self._sent.append(messages.pose_message(seed.hypothesis, header))
            self._seeds.publish(self._sent[-1])

    def _receive_pose(self, queued: list[Any]) -> None:
        for message in queued:
            if frame_name(message.header.frame_id) == frame_name(self._maps.frame_id):
                stamp_ns = nanoseconds(message.header.stamp)
                pose = messages.hypothesis_from(message.pose, floor=self._maps.served_floor or 0)
                self._seeder.see_filter(Fix(stamp_ns, pose, self._inputs.odometry_near(stamp_ns)))


def _owner(endpoint: Any) -> tuple[str, str]:
    return endpoint.node_namespace, endpoint.node_name
