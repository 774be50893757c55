"""Playing a bag through the real node, one image at a time, so that none is dropped."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from laser_ros.errors import LaserRosError
from laser_ros.estimate import Estimate, Posterior
from laser_ros.msg import Hypotheses, PosteriorGrid
from laser_ros.ros.messages import estimate_from, posterior_from
from laser_ros.ros.node import NAME
from laser_ros.ros.player import Player
from laser_ros.ros.process import NodeProcess, run_node
from laser_ros.sensors.assembly import RawFrame, Role
from laser_ros.sensors.bags import Arrival, Bag, assemble


def replay_through_node(bag: Path, map_yaml: Path) -> Iterator[tuple[Estimate, Posterior]]:
    """Start the installed node on loopback and yield its answer to each usable image."""
    with (
        closing(Bag(bag)) as recording,
        run_node(map=Path(map_yaml).resolve(), watch_period=0) as node,
    ):
        yield from replay(recording, node)


def replay(bag: Bag, node: NodeProcess) -> Iterator[tuple[Estimate, Posterior]]:
    """The answers of a running node to one camera. Raises `LaserRosError` if it can give none."""
    answers = node.listen(Hypotheses, f"{NAME}/hypotheses")
    posteriors = node.listen(PosteriorGrid, f"{NAME}/posterior")
    player = Player(bag, node)
    topics = {role: topic for topic, role in bag.roles.items()}

    def all_but_images_published() -> Iterator[Arrival]:
        for arrival in bag.messages():
            if arrival[0] is not Role.IMAGE:
                player.publish(topics[arrival[0]], arrival[1])
            yield arrival

    def is_dealt_with() -> bool:
        return bool(answers and posteriors) or node.value("images_skipped") != str(skipped)

    player.wait_for_node()
    skipped, answered, reason = 0, 0, ""
    # Each image is held back until what it needs has gone ahead of it.
    for item in assemble(all_but_images_published(), bag.rig):
        if not isinstance(item, RawFrame):
            reason = item.reason
            continue
        player.publish(topics[Role.IMAGE], item.message)
        node.wait_for(is_dealt_with)
        if answers:
            answered += 1
            yield estimate_from(answers.pop()), posterior_from(posteriors.pop())
        else:
            skipped, reason = skipped + 1, node.status.message
    if not answered:
        raise LaserRosError(reason)
