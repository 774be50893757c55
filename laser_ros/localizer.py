"""Where the robot is, from its camera, its odometry and a map."""

import numpy as np
import torch

from laser_ros import planar
from laser_ros.belief.commitment import is_localized
from laser_ros.belief.fit import FITTED_FRAMES, fit
from laser_ros.belief.fusion import Fusion
from laser_ros.belief.grid_filter import GridFilter
from laser_ros.belief.modes import find_modes
from laser_ros.belief.posterior import to_posterior
from laser_ros.belief.sightings import Sighting, thumbnail
from laser_ros.estimate import Estimate, Posterior
from laser_ros.laser.image_branch import FIT, SEARCH
from laser_ros.laser.likelihood import RayLikelihood, on_ring
from laser_ros.laser.model import Model
from laser_ros.laser.scoring import Scorer
from laser_ros.laser.view import view_of
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.maps.ray_table import pose_grid, render_rings
from laser_ros.maps.rays import RayCaster
from laser_ros.sensors.frame import Frame


class Localizer:
    """Takes frames in order, from one thread. The belief is over the eye: see `View`."""

    def __init__(self, occupancy: OccupancyMap, model: Model) -> None:
        """Render the map's rays. All scoring then runs on the model's device."""
        grid = pose_grid(occupancy)
        self._model = model
        self._caster = RayCaster(occupancy)
        self._likelihood = RayLikelihood(model.codebooks, semantic=occupancy.labels is not None)
        self._scorer = Scorer(render_rings(self._caster, grid), model.device)
        self._filter = GridFilter(grid, model.device)
        self._eye_from_base = np.zeros(3)
        self._had_odometry = False
        self.reset()

    def reset(self) -> None:
        """Forget all evidence."""
        self._fusion = Fusion(self._filter)

    @torch.inference_mode()
    def update(self, frame: Frame) -> Estimate:
        """Take in a frame, and estimate the base's pose at its stamp."""
        picture, view, base_from_eye = view_of(frame)
        tables = self._likelihood.tables(self._model.rings(picture, view))

        if frame.odom_from_base is None or not self._had_odometry:
            self.reset()
        self._had_odometry = frame.odom_from_base is not None
        self._eye_from_base = planar.invert(base_from_eye)
        odom_from_base = np.eye(4) if frame.odom_from_base is None else frame.odom_from_base
        odom_from_eye = planar.compose(planar.from_matrix(odom_from_base), base_from_eye)
        self._fusion.add(
            Sighting(odom_from_eye, view, thumbnail(picture), tables[FIT].cpu().numpy()),
            lambda turn: self._scorer.score(on_ring(tables[SEARCH], view, turn)),
        )

        best, *others = find_modes(self._filter, self._fusion.belief)
        refined = fit(self._caster, best, *self._fusion.recent(FITTED_FRAMES))
        hypotheses = (mode.carried(self._eye_from_base) for mode in (refined.hypothesis, *others))
        return Estimate(frame.stamp_ns, tuple(hypotheses), is_localized(refined))

    def posterior(self) -> Posterior:
        """The whole belief after the last frame."""
        return to_posterior(self._filter, self._fusion.belief, self._eye_from_base)
