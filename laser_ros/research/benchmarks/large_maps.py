"""A global search with a large floor beside the true one, in a process of its own."""

import os
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from laser_ros import planar
from laser_ros.errors import LaserRosError
from laser_ros.laser.extensions.parts import floor_for
from laser_ros.localizer import Localizer
from laser_ros.research.benchmarks.floor_plans import irregular_floor
from laser_ros.research.benchmarks.timing import in_turns, timed
from laser_ros.research.benchmarks.whole_map import WholeMap
from laser_ros.research.benchmarks.workload import EPISODE, Workload

_MOST_SCORED_M2 = 20_000


@dataclass(frozen=True)
class Search:
    """Times are in seconds."""

    cells: int
    cold_start: float
    """Making the Localizer, with no table on disk."""
    warm_start: float
    frame: float
    slowest_frame: float
    small_frame: float
    """The same frames on the true floor alone."""
    same_pose: bool
    """Whether both searches ended at the same place."""
    peak_bytes: int
    scoring: float | None
    """Of every cell of the large floor, unless it is very large."""


def search_beside(workload: Workload, free_m2: float) -> Search:
    """A new process shows its own peak of memory, and the tables stay out of the user's cache."""
    with (
        tempfile.TemporaryDirectory() as cache,
        ProcessPoolExecutor(1, get_context("spawn")) as pool,
    ):
        try:
            return pool.submit(_search, workload, free_m2, cache).result()
        except BrokenProcessPool:
            raise LaserRosError(
                f"The search on {free_m2:,.0f} m² ended, perhaps out of memory: lower --up-to."
            ) from None


@torch.inference_mode()
def _search(workload: Workload, free_m2: float, cache: str) -> Search:
    model, large = workload.load(), irregular_floor(free_m2)
    os.environ["LASER_ROS_CACHE"] = cache
    device, maps = model.device, [workload.occupancy, large]
    small = workload.player(Localizer(workload.occupancy, model))
    cold_start = timed(lambda: Localizer(maps, model), device)[1]
    localizer, warm_start = timed(lambda: Localizer(maps, model), device)
    players = workload.player(localizer), small
    turns = [[timed(play, device) for play in players] for _ in workload.frames[:EPISODE]]
    (end, _), (small_end, _) = turns[-1]
    frames, small_frames = np.array([[seconds for _, seconds in turn] for turn in turns]).T
    (peak_kb,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())

    floor, scoring = floor_for(model, large), None
    if free_m2 <= _MOST_SCORED_M2:
        whole = WholeMap(floor, model, workload.frames[0])
        scoring = float(np.median(in_turns([whole.score], 4, device)[1:]))
    return Search(
        len(floor.rings),
        cold_start,
        warm_start,
        frames.mean(),
        frames.max(),
        small_frames.mean(),
        end.best.floor == 0 and bool(planar.is_near(end.best.pose, small_end.best.pose)),
        1024 * int(peak_kb),
        scoring,
    )
