"""A taught site beside the SIFT peer, one frame at a time."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import torch

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.laser.view import view_of
from laser_ros.localizer import Localizer
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.research.benchmarks.timing import timed
from laser_ros.scr.head import patch_rays
from laser_ros.scr.search import PoseSearch
from laser_ros.scr.site import Site
from laser_ros.sensors.frame import Frame
from laser_ros.sensors.poses import interpolate

ACCURACY_COLUMNS = "within 5 cm, 5° | within 25 cm, 5° | median cm"


def accuracy(poses: Iterable[Array], truth: Array) -> str:
    """The cells under ACCURACY_COLUMNS. A pose that is NaN is a miss."""
    x, y, yaw = np.nan_to_num(planar.difference(np.array(list(poses)), truth), nan=1e3).T
    metres = np.hypot(x, y)
    near, far = (
        100 * np.mean((metres <= limit) & (np.abs(yaw) <= np.radians(5))) for limit in (0.05, 0.25)
    )
    return f"{near:.1f} | {far:.1f} | {100 * np.median(metres):.1f}"


def on_its_own(localizer: Localizer, frame: Frame) -> Array:
    """The best guess from this frame alone."""
    localizer.reset()
    return localizer.update(frame).best.pose


@torch.inference_mode()
def scene_coordinates_alone(site: Site, frame: Frame, confident: bool = True) -> Array:
    """The pose from PnP with RANSAC, with no gate and no final step, or NaN."""
    picture, view, base_from_eye = view_of(frame)
    rays = patch_rays(view, base_from_eye, frame.base_from_camera)
    search = PoseSearch(site)
    matches = search.scene_matches(site.model.describe(picture, view)[1], rays, confident)
    solutions = search.coarse_solutions(matches, frame.base_from_camera)
    return solutions[0].pose if solutions else np.full(3, np.nan)


def site_table(
    occupancy: OccupancyMap, site: Site, frames: Iterable[Frame], truth: Array | None
) -> Iterator[str]:
    """The lines of a Markdown table. The methods take turns. `truth` has rows (t, x, y, yaw)."""
    from laser_ros.research.benchmarks.sift_peer import SiftPeer

    methods: dict[str, Callable[[Frame], Array]] = {
        "laser_ros": partial(on_its_own, Localizer(occupancy, site)),
        "scene coordinates alone": partial(scene_coordinates_alone, site),
        "SIFT peer": SiftPeer(site.landmarks).locate,
    }
    stamps, turns = [], []
    for frame in frames:
        stamps.append(frame.stamp_ns / 1e9)
        turns.append(
            [timed(partial(method, frame), site.model.device) for method in methods.values()]
        )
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
        yield f"| {name} | {1e3 * np.median(seconds):.0f} | {figures} |"
