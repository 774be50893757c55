"""Playing a bag through the real node, one image at a time, so that none is dropped."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus

from laser_ros.errors import LaserRosError
from laser_ros.estimate import Estimate, Posterior
from laser_ros.msg import Hypotheses, PosteriorGrid
from laser_ros.ros.messages import estimate_from, posterior_from
from laser_ros.ros.node import NAME
from laser_ros.ros.process import NodeProcess, run_node
from laser_ros.ros.subscriptions import CLASSES, latched
from laser_ros.sensors.assembly import Capture, Role
from laser_ros.sensors.bags import Arrival, Bag, assemble


def replay_through_node(bag: Path, map_yaml: Path) -> Iterator[tuple[Estimate, Posterior]]:
    """Start the installed node on loopback and yield its answer to each usable image."""
    with closing(Bag(bag)) as recording, run_node(map=Path(map_yaml).resolve()) as node:
        yield from replay(recording, node)


def replay(bag: Bag, node: NodeProcess) -> Iterator[tuple[Estimate, Posterior]]:
    """The answers of a running node. Raises `LaserRosError` if it can give none."""
    if not bag.reader.is2:
        raise LaserRosError("A ROS 1 bag cannot be played. Convert it with rosbags-convert.")
    answers = node.listen(Hypotheses, f"{NAME}/hypotheses")
    posteriors = node.listen(PosteriorGrid, f"{NAME}/posterior")
    publishers = {
        role: node.client.create_publisher(
            CLASSES[bag.types[topic]],
            role.value if role in (Role.TF, Role.TF_STATIC) else topic.lstrip("/"),
            # Latched, so that nothing is lost while the two sides discover each other.
            latched(1 if role is Role.IMAGE else 1000),
        )
        for topic, role in bag.roles.items()
    }

    def publish(role: Role, message: Any) -> None:
        data = bag.reader.typestore.serialize_cdr(message, message.__msgtype__)
        publishers[role].publish(bytes(data))

    def all_but_images_published() -> Iterator[Arrival]:
        for arrival in bag.messages():
            if arrival[0] is not Role.IMAGE:
                publish(*arrival[:2])
            yield arrival

    def is_dealt_with() -> bool:
        return bool(answers and posteriors) or node.value("images_skipped") != str(skipped)

    _wait_until_ready(node, list(publishers.values()))
    skipped, answered, reason = 0, 0, ""
    # Each image is held back until what it needs has gone ahead of it.
    for item in assemble(all_but_images_published(), bag.rig):
        if not isinstance(item, Capture):
            reason = item.reason
            continue
        publish(Role.IMAGE, item.message)
        node.wait_for(is_dealt_with)
        if answers:
            answered += 1
            yield estimate_from(answers.pop()), posterior_from(posteriors.pop())
        else:
            skipped, reason = skipped + 1, node.status.message
    if not answered:
        raise LaserRosError(reason)


def _wait_until_ready(node: NodeProcess, publishers: list[Any]) -> None:
    def failed() -> bool:
        return bool(node.status and node.status.level == DiagnosticStatus.ERROR)

    def ready() -> bool:
        connected = all(publisher.get_subscription_count() for publisher in publishers)
        return connected and node.value("ready") == "True"

    node.wait_for(lambda: failed() or ready())
    if failed():
        raise LaserRosError(node.status.message)
