"""Drive through a generated building, localize, and draw the posterior closing in."""

import tempfile
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from laser_ros.estimate import Estimate, Posterior
from laser_ros.evaluation.outcomes import compare
from laser_ros.laser.storage import load_model
from laser_ros.localizer import Localizer
from laser_ros.maps.loading import load_map, save_map
from laser_ros.research.demo_picture import draw_convergence
from laser_ros.research.simulation.cameras import SimulatedCamera
from laser_ros.research.simulation.driving import simulate_drive
from laser_ros.research.simulation.studio import Studio
from laser_ros.sensors.bag_writer import write_bag
from laser_ros.sensors.bags import read_frames

_DEMO = 3
"""Starts the demo's seeds, which keeps its buildings apart from training's and validation's."""
_FRAMES = 20


def run_demo(folder: Path, seed: int, report: Callable[[str], None]) -> None:
    """Leave `demo_map.yaml` and `posterior.png` in the folder."""
    report("Generating a building and driving through it.")
    rng = np.random.default_rng([_DEMO, seed])
    drive = simulate_drive(Studio(), rng, "office", "lidar", SimulatedCamera(70, 0.6), _FRAMES)
    folder.mkdir(parents=True, exist_ok=True)
    map_yaml, picture = folder / "demo_map.yaml", folder / "posterior.png"
    save_map(drive.occupancy, map_yaml)
    answers = []
    with tempfile.TemporaryDirectory() as scratch:
        write_bag(bag := Path(scratch) / "bag", drive.frames)
        for answer, truth in zip(_localize(bag, map_yaml, report), drive.truth, strict=True):
            answers.append(answer)
            outcome = compare(answer[0], truth)
            state = "localized" if outcome.localized else "searching"
            report(f"Frame {len(answers):2}: {state}, best guess {outcome.metres:5.2f} m off")
    draw_convergence(drive, answers, picture)
    report(f"Wrote {picture}")


def _localize(
    bag: Path, map_yaml: Path, report: Callable[[str], None]
) -> Iterator[tuple[Estimate, Posterior]]:
    if find_spec("rclpy") and find_spec("laser_ros.msg"):
        from laser_ros.ros.replay import replay_through_node

        report("Localizing through the ROS 2 node.")
        yield from replay_through_node(bag, map_yaml)
    else:
        report("Localizing with the library, because the ROS 2 node is not installed.")
        localizer = Localizer(load_map(map_yaml), load_model())
        for frame in read_frames(bag):
            yield localizer.update(frame), localizer.posterior()
