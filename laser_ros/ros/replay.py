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
from laser_ros.sensors.bags import Arrival, Bag, synchronize
from laser_ros.sensors.raw_frames import Skipped


def replay_through_node(bag: Path, map_yaml: Path) -> Iterator[tuple[Estimate, Posterior]]:
    """Start the installed node on loopback and yield its answer to each usable image."""
    with (
        closing(Bag(bag)) as recording,
        run_node(map=Path(map_yaml).resolve(), watch_period=0) as node,
    ):
        yield from replay(recording, node)


def replay(bag: Bag, node: NodeProcess) -> Iterator[tuple[Estimate, Posterior]]:
    """A running node's answers to one camera or lidar. Raises `LaserRosError` if it has none."""
    answers = node.listen(Hypotheses, f"{NAME}/hypotheses")
    posteriors = node.listen(PosteriorGrid, f"{NAME}/posterior")
    player = Player(bag, node)
    leading = bag.topics[bag.leader, 0]

    def all_but_the_leader_published() -> Iterator[Arrival]:
        for topic, message, time_ns in bag.read(bag.roles):
            if topic != leading:
                player.publish(topic, message)
            yield from bag.arrivals(topic, message, time_ns)

    def is_dealt_with() -> bool:
        return bool(answers and posteriors) or node.value("images_skipped") != str(skipped)

    player.wait_for_node()
    skipped, answered, reason = 0, 0, ""
    # Each image or scan is held back until what it needs has gone ahead of it.
    for item in synchronize(all_but_the_leader_published(), bag.rig):
        if isinstance(item, Skipped):
            reason = item.reason if item.sensor is bag.leader else reason
            continue
        player.publish(leading, item[0].message)
        node.wait_for(is_dealt_with)
        if answers:
            answered += 1
            yield estimate_from(answers.pop()), posterior_from(posteriors.pop())
        else:
            skipped, reason = skipped + 1, node.status.message
    if not answered:
        raise LaserRosError(reason)
