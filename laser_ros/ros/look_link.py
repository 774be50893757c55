"""Looking around, on the robot's topic for velocity commands."""

import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy

from laser_ros.handover.looking import SPEED_RAD_S, Look, LookAround, Surroundings
from laser_ros.ros.entities import Entities
from laser_ros.ros.health import OK, WARN, status_message
from laser_ros.ros.lidars import Lidars
from laser_ros.ros.parameters import Parameters
from laser_ros.ros.sensing import Sensing

_PERIOD_S = 0.05
_KINDS = {"geometry_msgs/msg/Twist": Twist, "geometry_msgs/msg/TwistStamped": TwistStamped}
_WELL = Look.WAITING, Look.TURNING, Look.LOCALIZED, Look.COMMANDED


class LookLink:
    """Tells a `LookAround` what happens, and publishes its commands."""

    def __init__(
        self,
        entities: Entities,
        parameters: Parameters,
        sensing: Sensing,
        lidars: Lidars,
        is_localized: Callable[[], bool | None],
    ) -> None:
        self._entities, self._node, self._parameters = entities, entities.node, parameters
        self._sensing, self._lidars, self._is_localized = sensing, lidars, is_localized
        self._commands: Any = None
        self._is_heard = self._is_commanded = False
        self._stop: Any = None
        self._look = LookAround()
        self._timer = entities.tick(self._steer, _PERIOD_S)
        entities.tick(self._follow_graph)

    def start_over(self) -> None:
        """Look around once more, if that is needed."""
        self.stop()
        self._look, self._is_commanded = LookAround(), False
        self._timer.reset()

    def stop(self) -> None:
        """Halt a turn."""
        if self._look.state is Look.TURNING:
            self._stop = self._send(0.0)

    def status(self) -> DiagnosticStatus:
        """For /diagnostics."""
        state = self._look.state
        level, message = OK if state in _WELL else WARN, state.value
        if state is Look.WAITING and not self._is_heard:
            level, message = (
                WARN,
                (
                    f"Cannot look around: {self._parameters.cmd_vel_topic} needs subscribers "
                    "that all take Twist, or all TwistStamped. Set cmd_vel_topic."
                ),
            )
        return status_message(level, message, state=state.name.lower())

    def _follow_graph(self) -> None:
        node, topic = self._node, self._parameters.cmd_vel_topic
        own = node.get_namespace(), node.get_name()
        listeners = node.get_subscriptions_info_by_topic(topic)
        types = {e.topic_type for e in listeners if (e.node_namespace, e.node_name) != own}
        kind = _KINDS.get(types.pop()) if len(types) == 1 else None
        if kind and not self._commands:
            self._commands = self._entities.publisher(kind, topic, 1)
            # Best effort hears every kind of publisher.
            qos = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
            self._entities.subscribe(kind, topic, self._receive, qos)
        self._is_heard = bool(kind and self._commands.msg_type is kind)

    def _receive(self, queued: list[Any]) -> None:
        for message in queued:
            if message == self._stop:
                self._stop = None
            elif getattr(message, "twist", message) != _twist(SPEED_RAD_S):
                self._is_commanded = True

    def _steer(self) -> None:
        now_s, sensing, before = time.monotonic(), self._sensing, self._look.state
        newest = sensing.assembler.newest_odometry()
        seen = Surroundings(
            self._is_localized(),
            self._is_commanded,
            self._is_heard,
            newest.odom_from_base if newest else None,
            now_s - sensing.odometry_s,
            max(now_s - sensing.frame_s, self._lidars.age_s()),
            self._lidars.nearest_m() > self._parameters.look_around_clearance,
        )
        state = self._look.update(seen, now_s)
        if state is Look.TURNING:
            self._send(SPEED_RAD_S)
        elif state is not Look.WAITING:
            self._timer.cancel()
            # A stop would fight the command that has just come.
            if before is Look.TURNING and not self._is_commanded:
                self._stop = self._send(0.0)

    def _send(self, speed: float) -> Any:
        message = _twist(speed)
        if self._commands.msg_type is TwistStamped:
            message = TwistStamped(twist=message)
            message.header.stamp = self._node.get_clock().now().to_msg()
            message.header.frame_id = self._parameters.rigs[0].base_frame
        self._commands.publish(message)
        return message


def _twist(speed: float) -> Any:
    twist = Twist()
    twist.angular.z = speed
    return twist
