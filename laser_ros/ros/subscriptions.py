"""Subscribing to the robot's topics as they appear, with the type and QoS that they are sent in."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan
from tf2_msgs.msg import TFMessage

from laser_ros.ros.entities import Entities, Valve, latched
from laser_ros.sensors import topics
from laser_ros.sensors.assembly import Role, inputs_of
from laser_ros.sensors.rig import Rig

CLASSES = {
    topics.IMAGE: Image,
    topics.COMPRESSED_IMAGE: CompressedImage,
    topics.CAMERA_INFO: CameraInfo,
    topics.LASER_SCAN: LaserScan,
    topics.ODOMETRY: Odometry,
    topics.TRANSFORMS: TFMessage,
}
_RANGE_TOPICS = "scan_topic", "depth_topic", "depth_info_topic"


class Subscriptions:
    """Passes a topic's new messages to `receive`, after their role and their sensor's index."""

    def __init__(self, entities: Entities, receive: Callable[[Role, int, list[Any]], None]) -> None:
        self._entities, self._node, self._receive = entities, entities.node, receive
        self.valve = Valve()
        """Of all but the transforms and the odometry, which others wait for."""
        self._found: tuple[Rig, ...] = ()
        self._types: dict[str, str] | None = None
        self.tf_topics = {Role.TF: "/tf", Role.TF_STATIC: "/tf_static"}
        """The global ones, until the namespace turns out to have its own, as in Nav2."""
        for role, qos in ((Role.TF, QoSProfile(depth=100)), (Role.TF_STATIC, latched(100))):
            names = {self._node.resolve_topic_name(t): t for t in (role.value, f"/{role.value}")}
            for topic in names.values():
                entities.subscribe(TFMessage, topic, partial(self._receive_tf, role, topic), qos)

    def refresh(self, rigs: Sequence[Rig]) -> tuple[Rig, ...] | None:
        """Follow the graph, and return `rigs` with the topics that are now being read.

        Returns None while publishers are still being discovered, lest the first of two cameras be
        taken for the only one. Raises `LaserRosError` if a topic is missing or in doubt.
        """
        previous, self._types = self._types, self._published_types(rigs)
        if self._types != previous:
            return None
        # The camera stays the one that was found, and a range sensor is missed once it is gone.
        before = self._found or rigs
        asked = [
            replace(rig, image_topic=last.image_topic)
            for rig, last in zip(rigs, before, strict=True)
        ]
        first, *others = topics.find_all_topics(asked, self._types)
        kept = {name: getattr(first, name) or getattr(before[0], name) for name in _RANGE_TOPICS}
        self._found = replace(first, **kept) if self._found else first, *others
        for topic, role, source in inputs_of(self._found):
            if topic in self._types:
                kind, receive = CLASSES[self._types[topic]], partial(self._receive, role, source)
                depth, valve = (100, None) if role is Role.ODOMETRY else (5, self.valve)
                self._entities.follow((role, source), kind, topic, receive, depth, valve)
        return self._found

    def _receive_tf(self, role: Role, topic: str, queued: list[Any]) -> None:
        if topic == role.value:
            self.tf_topics[role] = topic
        # The global tree may be another robot's, with the same frame names.
        if topic == self.tf_topics[role]:
            self._receive(role, 0, queued)

    def _published_types(self, rigs: Sequence[Rig]) -> dict[str, str]:
        """Of the topics that are named or in the node's namespace: not another robot's."""
        namespace = self._node.get_namespace().rstrip("/") + "/"
        named = topics.named_topics(rigs)
        return {
            name: publishers[0].topic_type
            for name, kinds in self._node.get_topic_names_and_types()
            if (name.startswith(namespace) or name in named) and CLASSES.keys() & kinds
            if (publishers := self._node.get_publishers_info_by_topic(name))
        }
