"""A taught site beside the SIFT peer, one frame at a time."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import torch

from laser_ros.arrays import Array
from laser_ros.laser.view import view_of
from laser_ros.localizer import Localizer
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.research.benchmarks.peers import on_its_own, side_by_side
from laser_ros.scr.head import patch_rays
from laser_ros.scr.search import PoseSearch
from laser_ros.scr.site import Site
from laser_ros.sensors.frame import Frame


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
    """See `side_by_side`."""
    from laser_ros.research.benchmarks.sift_peer import SiftPeer

    methods: dict[str, Callable[[Frame], Array]] = {
        "laser_ros": partial(on_its_own, Localizer(occupancy, site)),
        "scene coordinates alone": partial(scene_coordinates_alone, site),
        "SIFT peer": SiftPeer(site.landmarks).locate,
    }
    return side_by_side(methods, frames, truth, site.model.device)
