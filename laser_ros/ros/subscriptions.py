"""Subscribing to the robot's topics as they appear, with the type and QoS that they are sent in."""

from collections.abc import Callable
from functools import partial
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from tf2_msgs.msg import TFMessage

from laser_ros.sensors import topics
from laser_ros.sensors.assembly import Role
from laser_ros.sensors.rig import Rig

CLASSES = {
    topics.IMAGE: Image,
    topics.COMPRESSED_IMAGE: CompressedImage,
    topics.CAMERA_INFO: CameraInfo,
    topics.ODOMETRY: Odometry,
    topics.TRANSFORMS: TFMessage,
}


def latched(depth: int = 1) -> QoSProfile:
    """Reliable, and kept for subscribers that come later."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Subscriptions:
    """Passes each message to `receive` with its role."""

    def __init__(self, node: Node, receive: Callable[[Role, Any], None]) -> None:
        self._node, self._receive = node, receive
        self._types: dict[str, str] | None = None
        self._open: dict[Role, tuple[tuple[str, str, QoSProfile], Any]] = {}
        node.create_subscription(TFMessage, "/tf", partial(receive, Role.TF), 100)
        node.create_subscription(
            TFMessage, "/tf_static", partial(receive, Role.TF_STATIC), latched(100)
        )

    def refresh(self, rig: Rig) -> Rig | None:
        """Follow the graph, and return `rig` with the topics that are now being read.

        Returns None while publishers are still being discovered, lest the first of two cameras be
        taken for the only one. Raises `LaserRosError` if a topic is missing or in doubt.
        """
        previous, self._types = self._types, self._published_types(rig)
        if self._types != previous:
            return None
        rig = topics.find_topics(rig, self._types)
        for role, topic, depth in (
            (Role.CAMERA_INFO, rig.camera_info_topic, 5),
            (Role.ODOMETRY, rig.odom_topic, 100),
            (Role.IMAGE, rig.image_topic, 5),
        ):
            if topic:
                self._follow(role, topic, self._types[topic], self._matching_qos(topic, depth))
        return rig

    def _published_types(self, rig: Rig) -> dict[str, str]:
        """Of the topics that are named or in the node's namespace: not another robot's."""
        namespace = self._node.get_namespace().rstrip("/") + "/"
        beside = topics.camera_info_beside(rig.image_topic) if rig.image_topic else ""
        named = (rig.image_topic, rig.camera_info_topic or beside, rig.odom_topic)
        return {
            name: publishers[0].topic_type
            for name, kinds in self._node.get_topic_names_and_types()
            if (name.startswith(namespace) or name in named) and CLASSES.keys() & kinds
            if (publishers := self._node.get_publishers_info_by_topic(name))
        }

    def _matching_qos(self, topic: str, depth: int) -> QoSProfile:
        """As strong as every publisher allows: best effort loses large images."""
        offers = [item.qos_profile for item in self._node.get_publishers_info_by_topic(topic)]
        is_latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
        qos = latched(depth) if is_latched else QoSProfile(depth=depth)
        if any(offer.reliability != ReliabilityPolicy.RELIABLE for offer in offers):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        return qos

    def _follow(self, role: Role, topic: str, kind: str, qos: QoSProfile) -> None:
        wanted = topic, kind, qos
        if role in self._open:
            if self._open[role][0] == wanted:
                return
            self._node.destroy_subscription(self._open[role][1])
        receive = partial(self._receive, role)
        self._open[role] = (
            wanted,
            self._node.create_subscription(CLASSES[kind], topic, receive, qos),
        )
