"""A taught site's part of an update."""

from collections.abc import Callable, Sequence

from torch import Tensor

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.grid import Belief
from laser_ros.belief.sharpening import mass_around, sharpen
from laser_ros.estimate import Finding, Hypothesis
from laser_ros.laser.view_batch import ViewBatch
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.scr.head import patch_rays
from laser_ros.scr.search import PoseSearch
from laser_ros.scr.site import Site
from laser_ros.settings import SiteSettings

_POLISH_SCALE = 0.25
"""A solution may move a verified pose by this multiple of the same pose."""


class Relocalizer:
    """Looks for the first view of each update in a site."""

    def __init__(self, site: Site, maps: Sequence[OccupancyMap], settings: SiteSettings) -> None:
        """Raises `LaserRosError` unless the site was taught on one of the maps."""
        self._floor, self._gate = site.floor_among(maps), settings.gate
        self._search = PoseSearch(site, settings)

    def refine(
        self,
        belief: Belief,
        modes: list[Hypothesis],
        batch: ViewBatch,
        tokens: Tensor,
        base_from_eye: Array,
    ) -> tuple[Belief, list[Hypothesis], Array | None]:
        """The belief and its modes, sharpened by what the site finds, or else as they were.

        Also the features of the best mode's landmarks, if it has any.
        """
        floor = self._floor

        def allowed(pose: Array) -> bool:
            return mass_around(belief, floor, pose) > self._gate

        findings, eye = self._find(modes, allowed, batch, tokens, base_from_eye)
        if not findings:
            return belief, modes, None
        belief, modes = sharpen(belief, floor, findings, eye)
        base = planar.compose(modes[0].pose, planar.invert(eye))
        own = (each.features for each in findings if planar.is_near(each.pose, base, 1e-3))
        return belief, modes, next(own, None)

    def polish(
        self, fix: Hypothesis, batch: ViewBatch, tokens: Tensor, base_from_eye: Array
    ) -> Hypothesis:
        """A pose that is verified already, or the site's own there if that is more precise."""
        if fix.floor != self._floor:
            return fix
        findings, eye = self._find(
            [fix],
            lambda pose: bool(planar.is_near(pose, fix.pose, _POLISH_SCALE)),
            batch,
            tokens,
            base_from_eye,
        )
        solutions = (
            Hypothesis(f.pose, f.covariance, fix.probability, f.stage, fix.floor).carried(eye)
            for f in findings[:1]
        )
        return min([fix, *solutions], key=lambda each: each.covariance[:2, :2].trace())

    def _find(
        self,
        modes: list[Hypothesis],
        allowed: Callable[[Array], bool],
        batch: ViewBatch,
        tokens: Tensor,
        base_from_eye: Array,
    ) -> tuple[list[Finding], Array]:
        """The findings are of the base as it was at the view's own stamp. So is the eye's pose."""
        eye, frame = planar.between(batch.steps[0], base_from_eye), batch.frames[0]
        rays = patch_rays(batch.views[0], batch.mountings[0], frame.base_from_camera)
        guesses = [
            planar.compose(m.pose, planar.invert(eye)) for m in modes if m.floor == self._floor
        ]
        matches = self._search.scene_matches(tokens, rays)
        findings = self._search.find(
            frame, matches, guesses, lambda p: allowed(planar.compose(p, eye))
        )
        return findings, eye
