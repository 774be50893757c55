"""The localizer beside a peer, one frame at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.localizer import Localizer
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.research.benchmarks.correlative_peer import CorrelativePeer
from laser_ros.research.benchmarks.timing import timed
from laser_ros.sensors.poses import interpolate
from laser_ros.sensors.raw_frames import AnyFrame
from laser_ros.sensors.scans import Scan

ACCURACY_COLUMNS = "within 5 cm, 5° | within 25 cm, 5° | median cm"


def accuracy(poses: Iterable[Array], truth: Array) -> str:
    """The cells under ACCURACY_COLUMNS. A pose that is NaN is a miss."""
    x, y, yaw = np.nan_to_num(planar.difference(np.array(list(poses)), truth), nan=1e3).T
    metres = np.hypot(x, y)
    near, far = (
        100 * np.mean((metres <= limit) & (np.abs(yaw) <= np.radians(5))) for limit in (0.05, 0.25)
    )
    return f"{near:.1f} | {far:.1f} | {100 * np.median(metres):.1f}"


def on_its_own(localizer: Localizer, frame: AnyFrame) -> Array:
    """The best guess from this frame alone."""
    localizer.reset()
    return localizer.update(frame).best.pose


def side_by_side(
    methods: Mapping[str, Callable[[Any], Array]],
    frames: Iterable[AnyFrame],
    truth: Array | None,
    device: torch.device,
) -> Iterator[str]:
    """The lines of a Markdown table. The methods take turns. `truth` has rows (t, x, y, yaw)."""
    stamps, turns = [], []
    for frame in frames:
        stamps.append(frame.stamp_ns / 1e9)
        turns.append([timed(partial(method, frame), device) for method in methods.values()])
    true = (
        np.full((len(stamps), 3), np.nan)
        if truth is None
        else interpolate(truth, np.array(stamps), 0.2)
    )
    known = ~np.isnan(true[:, 0])
    yield f"| {len(stamps)} frames | median ms | {ACCURACY_COLUMNS} |\n|---|---|---|---|---|"
    for name, results in zip(methods, zip(*turns, strict=True), strict=True):
        poses, seconds = map(np.array, zip(*results, strict=True))
        figures = accuracy(poses[known], true[known]) if known.any() else "- | - | -"
        yield f"| {name} | {1e3 * np.median(seconds):.1f} | {figures} |"


def scan_table(
    occupancy: OccupancyMap, scans: Sequence[Scan], truth: Array | None
) -> Iterator[str]:
    """A global search with each scan, `side_by_side` with a correlative matcher."""
    reach_m = max(np.nanmax(scan.ranges, initial=1) for scan in scans)
    methods: dict[str, Callable[[Scan], Array]] = {
        "laser_ros": partial(on_its_own, Localizer(occupancy)),
        "correlative peer": CorrelativePeer(occupancy, reach_m).locate,
    }
    return side_by_side(methods, scans, truth, torch.device("cpu"))
