"""How long the real node takes to answer an image."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from laser_ros.msg import Hypotheses
from laser_ros.ros.node import NAME
from laser_ros.ros.player import Player
from laser_ros.ros.process import run_node
from laser_ros.sensors.assembly import Role
from laser_ros.sensors.bags import Bag

_TIMEOUT_S = 60.0


def latencies(bag: Path, parameters: Mapping[str, Any]) -> Iterator[float]:
    """Seconds from publishing each image to receiving its hypotheses, which follow its pose.

    The bag is one from `write_bag`, where all that an image needs comes before it.
    """
    with closing(Bag(bag)) as recording, run_node(**parameters, watch_period=0) as node:
        answers = node.listen(Hypotheses, f"{NAME}/hypotheses")
        player = Player(recording, node)
        player.wait_for_node()
        for topic, message, _ in recording.read(recording.roles):
            start = time.perf_counter()
            player.publish(topic, message)
            if recording.roles[topic] is Role.IMAGE:
                node.wait_for(lambda: answers, _TIMEOUT_S).clear()
                yield time.perf_counter() - start
