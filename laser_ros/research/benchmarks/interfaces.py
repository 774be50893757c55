"""The command and the node, timed from outside."""

import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from laser_ros.errors import LaserRosError
from laser_ros.laser.model import Model
from laser_ros.localizer import Localizer
from laser_ros.maps.loading import save_map
from laser_ros.research.benchmarks.timing import timed
from laser_ros.research.benchmarks.workload import EPISODE, Workload
from laser_ros.sensors.bag_writer import write_bag


class Interfaces:
    """Writes the workload to a folder, as a user would have it. Times are in seconds."""

    def __init__(self, workload: Workload, folder: Path) -> None:
        self._workload, self._folder = workload, folder
        save_map(workload.occupancy, folder / "map.yaml")
        write_bag(folder / "first", workload.frames[:1])
        write_bag(folder / "all", workload.frames)
        given = {name: getattr(workload, name) for name in ("model", "backbone", "device")}
        self._settings = {name: str(value) for name, value in given.items() if value}
        self._settings["map"] = str(folder / "map.yaml")

    def help(self) -> float:
        """`laser-ros --help`."""
        return _run("--help")

    def command(self) -> tuple[float, float]:
        """`laser-ros localize` from its start to its end: with one image, and with all."""
        options = [f"--{name}={value}" for name, value in self._settings.items()]
        options += [f"--restart-every={EPISODE}", f"--out={self._folder / 'poses.csv'}"]
        one, every = (_run("localize", str(self._folder / b), *options) for b in ("first", "all"))
        return one, every

    def node(self, model: Model) -> tuple[float, float] | None:
        """The median latencies of the node and of the library, or None if there is no node."""
        if not (find_spec("rclpy") and find_spec("laser_ros.msg")):
            return None
        from laser_ros.research.benchmarks.latency import latencies

        localizer, frames = Localizer(self._workload.occupancy, model), iter(self._workload.frames)
        turns = [
            (latency, timed(lambda: localizer.update(next(frames)), model.device)[1])
            for latency in latencies(self._folder / "all", self._settings)
        ]
        node, library = np.median(turns, axis=0)
        return node, library


def _run(*arguments: str) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "laser_ros", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        last_line = "".join(done.stderr.strip().splitlines()[-1:])
        raise LaserRosError(f"`laser-ros {arguments[0]}` failed: {last_line}")
    return time.perf_counter() - start
