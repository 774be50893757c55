"""Where the robot is, from its cameras, its odometry and the map of each floor."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import torch

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.filter import Filter, State
from laser_ros.belief.fit import Fit
from laser_ros.belief.lattice import Lattice
from laser_ros.belief.modes import find_modes
from laser_ros.belief.posterior import to_posterior
from laser_ros.belief.ranking import ranked
from laser_ros.belief.verifier import Verifier
from laser_ros.errors import LaserRosError
from laser_ros.estimate import Estimate, Hypothesis, Posterior, Sensor, Stage
from laser_ros.laser.extensions.parts import fitter_for, floor_for, sensor_model_for
from laser_ros.laser.measurement import CameraMeasurement
from laser_ros.laser.model import Model
from laser_ros.laser.view_batch import ViewBatch
from laser_ros.maps.atlas import Atlas
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.odometry import follows
from laser_ros.scr.relocalizer import Relocalizer
from laser_ros.scr.site import Site
from laser_ros.sensors.frame import Frame
from laser_ros.settings import DEFAULTS, Settings


class Localizer:
    """Takes frames in order, from one thread.

    The belief is over the eye (see `View`) of the first view in a search, fixed to the base.
    """

    def __init__(
        self,
        maps: OccupancyMap | Sequence[OccupancyMap],
        model: Model | Site,
        settings: Settings = DEFAULTS,
    ) -> None:
        """Render each floor's rays. A taught site brings its own model. All runs on its device."""
        maps = [maps] if isinstance(maps, OccupancyMap) else list(maps)
        if not maps:
            raise LaserRosError("There is no map: give one for each floor.")
        self._settings, self._site = settings, None
        if isinstance(model, Site):
            self._site, model = Relocalizer(model, maps, settings.site), model.model
        atlas = Atlas([floor_for(model, each) for each in maps], model.device)
        lattice = Lattice([floor.grid for floor in atlas.floors], atlas.device)
        self._camera = sensor_model_for(model, atlas, settings)
        self._filter = Filter(lattice, settings)
        self._fitter = fitter_for(model, atlas, settings)
        self._verifier = Verifier(lattice.area_m2, settings.verifier)
        self._base_from_eye = np.zeros(3)
        self.reset()

    def reset(self) -> None:
        """Forget all evidence."""
        self._state = self._filter.initial
        self._frame: Frame | None = None
        self._answered: tuple[ViewBatch, Estimate] | None = None

    @torch.inference_mode()
    def update(self, frame: Frame, *others: Frame) -> Estimate:
        """Take in a frame and those of any other cameras. Estimates the base at `frame`'s stamp."""
        batch = ViewBatch([frame, *others], frame, keep_first_whole=bool(self._site))
        if not (self._frame and follows(frame, self._frame)):
            self.reset()
            self._base_from_eye = batch.base_from_views[0]
        self._frame, eye = frame, self._base_from_eye
        if self._answered and batch.repeats(self._answered[0], self._settings.camera):
            return replace(self._answered[1], stamp_ns=frame.stamp_ns, faults=tuple(batch.faults))

        measurement, tokens = self._camera.measure(batch, eye, needs_first=bool(self._site))
        state = self._filter.predict(self._state, [measurement])
        state = self._filter.update(state, [measurement])
        belief = state.belief
        fit, modes = ranked(find_modes(belief), lambda m: self._fit(m, state), self._settings.fit)
        if self._site:
            belief, modes = self._site.refine(belief, modes, batch, tokens, eye)
            if modes[0].stage is not Stage.LASER:
                fit = self._fitter.check(modes[0], state)
        verdict = self._verifier.verify(modes[0], fit, state)

        self._state = replace(state, belief=belief, tracking=verdict.tracking)
        modes[0] = replace(modes[0], probability=verdict.probability)
        hypotheses = tuple(mode.carried(planar.invert(eye)) for mode in modes)
        self._answered = (
            batch,
            Estimate(frame.stamp_ns, hypotheses, verdict.reason, tuple(batch.faults)),
        )
        return self._answered[1]

    def posterior(self, floor: int | None = None) -> Posterior:
        """The belief after the last frame, on one floor: by default that of the best guess."""
        if floor is None:
            floor = self._answered[1].best.floor if self._answered else 0
        return to_posterior(self._state.belief, floor, planar.invert(self._base_from_eye))

    def rays(self) -> Array:
        """[rays, 2]: where the network thinks that the last frame's rays end, from the base."""
        if not (track := self._state.tracks.get(Sensor.CAMERA)):
            return np.zeros((0, 2))
        ends = self._camera.ray_ends(cast(CameraMeasurement, track.measurements[-1]))
        return planar.compose(self._base_from_eye, ends)[:, :2]

    def _fit(self, mode: Hypothesis, state: State) -> Fit:
        return self._fitter.fit(mode, state)
