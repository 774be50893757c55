"""The hand-over to a particle filter, on its topics."""

import time
from collections import deque
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseWithCovarianceStamped

from laser_ros.handover.fix import Fix
from laser_ros.handover.seeding import Seeder, State
from laser_ros.ros import messages
from laser_ros.ros.entities import Entities
from laser_ros.ros.health import ERROR, OK, WARN, status_message
from laser_ros.ros.map_sources import MapSources
from laser_ros.ros.parameters import Parameters
from laser_ros.ros.worker import Answer
from laser_ros.sensors.assembly import FrameAssembler
from laser_ros.sensors.transforms import frame_name, nanoseconds

_KNOWN_OUTPUTS = ("amcl_pose", "pose")
"""Nav2's and Beluga's."""
_POSE = "geometry_msgs/msg/PoseWithCovarianceStamped"
_REPORTS = {
    State.WAITING_FOR_FILTER: (OK, "Waiting for a filter to subscribe to initialpose."),
    State.WAITING_FOR_FIX: (OK, "Waiting for a fix to seed the filter with."),
    State.SEEDING: (OK, "Seeded the filter, and waiting for it to confirm."),
    State.CONFIRMED: (OK, "The filter has the pose."),
    State.STOOD_DOWN: (OK, "Someone else has set the filter's pose."),
    State.GAVE_UP: (
        WARN,
        "The filter has confirmed no seed. Check that it is active, gets scans and has the map's "
        "frame, or set filter_topic to its output. Then call ~/relocalize.",
    ),
    State.DISAGREEING: (
        ERROR,
        "The filter and this node disagree about where the robot is. Call ~/relocalize, or set "
        "the pose by hand.",
    ),
}


class FilterLink:
    """Tells a `Seeder` what happens on the topics, and publishes its seeds."""

    def __init__(
        self, entities: Entities, parameters: Parameters, maps: MapSources, inputs: FrameAssembler
    ) -> None:
        self._entities, self._node = entities, entities.node
        self._maps, self._inputs = maps, inputs
        self._filter_topic = parameters.filter_topic
        self._seeder = Seeder(parameters.policy, parameters.settings)
        self._graph: object = None
        self._sent: deque[Any] = deque(maxlen=10)
        self._other_floor = ""
        self._seeds = entities.publisher(PoseWithCovarianceStamped, "initialpose", 10)
        entities.tick(self._follow_graph)

    @property
    def has_handed_over(self) -> bool:
        """Whether a filter has a pose that needs only watching."""
        return self._seeder.state in (State.CONFIRMED, State.STOOD_DOWN, State.DISAGREEING)

    def has_sent(self, seed: Any) -> bool:
        """Whether a message on `initialpose` is one of its own."""
        return seed in self._sent

    def see(self, answer: Answer) -> None:
        """Take the newest answer."""
        fix = answer.best if answer.estimate.localized else None
        self._other_floor = ""
        if fix and fix.hypothesis.floor != self._maps.served_floor:
            self._other_floor, fix = answer.floors.names[fix.hypothesis.floor], None
        self._seeder.see_answer(fix, time.monotonic())
        self._send_seed()

    def see_operator(self) -> None:
        """Someone else has given the filter a pose."""
        self._seeder.see_operator()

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
        return status_message(level, message, state=name, seeds_sent=self._seeder.seeds_sent)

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
                self._entities.follow(topic, PoseWithCovarianceStamped, name, self._receive_pose, 5)
            filters |= found
        graph = {bytes(item.endpoint_gid) for item in listeners}, filters
        # A tick later the filter has discovered this node too, and the first seed is not lost.
        if graph == self._graph:
            self._seeder.see_graph(*graph)
            self._send_seed()
        self._graph = graph

    def _send_seed(self) -> None:
        if seed := self._seeder.poll(self._inputs.newest_odometry(), time.monotonic()):
            header = messages.header_message(seed.stamp_ns, self._maps.frame_id)
            self._sent.append(messages.pose_message(seed.hypothesis, header))
            self._seeds.publish(self._sent[-1])

    def _receive_pose(self, queued: list[Any]) -> None:
        message = queued[-1]
        if frame_name(message.header.frame_id) == frame_name(self._maps.frame_id):
            stamp_ns = nanoseconds(message.header.stamp)
            pose = messages.hypothesis_from(message.pose, floor=self._maps.served_floor or 0)
            self._seeder.see_filter(Fix(stamp_ns, pose, self._inputs.odometry_at(stamp_ns)))


def _owner(endpoint: Any) -> tuple[str, str]:
    return endpoint.node_namespace, endpoint.node_name
