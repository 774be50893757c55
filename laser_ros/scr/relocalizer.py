"""A taught site's part of an update."""

from collections.abc import Sequence

from torch import Tensor

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.grid import Belief
from laser_ros.belief.sharpening import mass_around, sharpen
from laser_ros.estimate import Hypothesis
from laser_ros.laser.view_batch import ViewBatch
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.scr.head import patch_rays
from laser_ros.scr.search import PoseSearch
from laser_ros.scr.site import Site
from laser_ros.settings import SiteSettings


class Relocalizer:
    """Looks for the first view of each update in a site."""

    def __init__(self, site: Site, maps: Sequence[OccupancyMap], settings: SiteSettings) -> None:
        """Raises `LaserRosError` unless the site was taught on one of the maps."""
        self._floor, self._gate = site.taught_on.find(maps), settings.gate
        self._search = PoseSearch(site, settings)

    def refine(
        self,
        belief: Belief,
        modes: list[Hypothesis],
        batch: ViewBatch,
        tokens: Tensor,
        base_from_eye: Array,
    ) -> tuple[Belief, list[Hypothesis]]:
        """The belief and its modes, sharpened by what the site finds, or else as they were."""
        # The site places the base as it was at that view's own stamp.
        base_from_eye = planar.between(batch.steps[0], base_from_eye)
        frame, floor, eye_from_base = batch.frames[0], self._floor, planar.invert(base_from_eye)
        rays = patch_rays(batch.views[0], batch.mountings[0], frame.base_from_camera)

        def allowed(pose: Array) -> bool:
            return mass_around(belief, floor, planar.compose(pose, base_from_eye)) > self._gate

        guesses = [planar.compose(m.pose, eye_from_base) for m in modes if m.floor == floor]
        matches = self._search.scene_matches(tokens, rays)
        findings = self._search.find(frame, matches, guesses, allowed)
        return sharpen(belief, floor, findings, base_from_eye) if findings else (belief, modes)
