"""Publishing a bag to a running node. The launch file's `bag:=` runs `main`."""

import math
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from posixpath import basename
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args
from rosgraph_msgs.msg import Clock

from laser_ros.errors import LaserRosError
from laser_ros.msg import Hypotheses
from laser_ros.ros.client import NodeClient
from laser_ros.ros.entities import latched
from laser_ros.ros.health import ERROR
from laser_ros.ros.messages import estimate_from, header_message
from laser_ros.ros.node import NAME
from laser_ros.ros.parameters import declare_parameters
from laser_ros.ros.subscriptions import CLASSES
from laser_ros.ros.transport import allow_large_messages
from laser_ros.sensors.assembly import Role
from laser_ros.sensors.bags import Bag
from laser_ros.sensors.topics import named_topics

_LAST_ANSWER_S = 3.0


class Player:
    """Publishes what the localizer reads, inside its namespace or on the topics that it names."""

    def __init__(self, bag: Bag, node: NodeClient, named: tuple[str, ...] = ()) -> None:
        if not bag.reader.is2:
            raise LaserRosError("A ROS 1 bag cannot be played. Convert it with rosbags-convert.")
        self._bag, self._node = bag, node
        namespace = node.client.get_namespace().rstrip("/") + "/"

        def placed(topic: str, role: Role) -> str:
            if role in (Role.TF, Role.TF_STATIC):
                return basename(topic)
            return topic if topic.startswith((namespace, *named)) else topic.lstrip("/")

        self._publishers = {
            topic: node.client.create_publisher(
                CLASSES[bag.types[topic]],
                placed(topic, role),
                # Latched, so that nothing is lost while the two sides discover each other.
                latched(1 if role in (Role.IMAGE, Role.DEPTH) else 1000),
            )
            for topic, role in bag.roles.items()
        }

    def wait_for_node(self) -> None:
        """Until it is ready and listens. Raises `LaserRosError` with any error that it reports."""
        node = self._node

        def failed() -> bool:
            return bool(node.status and node.status.level == ERROR)

        def ready() -> bool:
            connected = all(item.get_subscription_count() for item in self._publishers.values())
            return connected and node.value("ready") == "True"

        node.wait_for(lambda: failed() or ready())
        if failed():
            raise LaserRosError(node.status.message)

    def publish(self, topic: str, message: Any) -> None:
        """One of the bag's messages."""
        data = self._bag.reader.typestore.serialize_cdr(message, message.__msgtype__)
        self._publishers[topic].publish(bytes(data))

    def play(self) -> str:
        """The whole bag, with /clock, at the pace of its recording. Returns the result."""
        tally, last = Counter[bool](), list[Any]()

        def receive(answer: Any) -> None:
            tally[answer.localized] += 1
            last[:] = [answer]

        self._node.client.create_subscription(Hypotheses, f"{NAME}/hypotheses", receive, 100)
        clock, offset_ns = self._node.client.create_publisher(Clock, "/clock", 1), None
        self.wait_for_node()
        for topic, message, time_ns in self._bag.read(self._publishers):
            offset_ns = offset_ns or time.monotonic_ns() - time_ns
            self._node.pause((time_ns + offset_ns - time.monotonic_ns()) / 1e9)
            clock.publish(Clock(clock=header_message(time_ns, "").stamp))
            self.publish(topic, message)
        self._node.pause(_LAST_ANSWER_S)
        if not last:
            return f"The bag has ended with no answer. {self._node.status.message}"
        estimate = estimate_from(last[0])
        x, y, yaw = estimate.best.pose
        pose = f"x {x:.2f} m, y {y:.2f} m, yaw {math.degrees(yaw):.0f}°"
        result = (
            f"Not localized. {estimate.reason.text} The best guess is"
            if estimate.reason
            else "Localized at"
        )
        fixes = f"{tally[True]} of {tally.total()} answers were fixes."
        return f"The bag has ended. {result} {pose}. {fixes}"


def main() -> None:
    """Takes a bag's path, and the localizer's own parameters, to choose the same sensors."""
    allow_large_messages()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    client = rclpy.create_node("laser_bag_player")
    try:
        if len(arguments := remove_ros_args()) != 2:
            raise LaserRosError("Give the path of one bag.")
        rigs = declare_parameters(client).rigs
        with closing(Bag(Path(arguments[1]).expanduser(), *rigs)) as bag:
            print(Player(bag, NodeClient(client), tuple(named_topics(rigs))).play(), flush=True)
    except LaserRosError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass
