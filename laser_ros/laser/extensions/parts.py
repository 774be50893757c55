"""The localizer's parts as a model needs them: the plain ones, unless it has been extended."""

from dataclasses import replace
from typing import cast

import torch
from torch import Tensor

from laser_ros.arrays import Array
from laser_ros.belief.filter import State
from laser_ros.belief.fit import Fit, Fitter
from laser_ros.estimate import Hypothesis
from laser_ros.laser.extensions.point_codebooks import PointCodebooks
from laser_ros.laser.extensions.refinement import Refiner
from laser_ros.laser.likelihood import RayLikelihood
from laser_ros.laser.measurement import CameraMeasurement
from laser_ros.laser.model import Model
from laser_ros.laser.ring import all_round, on_ring
from laser_ros.laser.sensor_model import CameraSensorModel
from laser_ros.laser.view import View
from laser_ros.maps.atlas import Atlas
from laser_ros.maps.floor import Floor
from laser_ros.maps.kinds import MapKind
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.settings import Sensor, Settings


def floor_for(model: Model, occupancy: OccupancyMap) -> Floor:
    """Per-point codebooks tell more kinds of surface apart than the map does."""
    books = model.codebooks
    floor = Floor(occupancy, books.labelled if isinstance(books, PointCodebooks) else None)
    # The optional parts are trained on the rings for any map.
    if model.extended or not model.tells_kinds:
        floor.kind = MapKind.ANY
    return floor


def sensor_model_for(model: Model, atlas: Atlas, settings: Settings) -> CameraSensorModel:
    """Per-point codebooks are compared with segments of the ring."""
    kind = _Segmented if isinstance(model.codebooks, PointCodebooks) else CameraSensorModel
    return kind(model, atlas, settings)


def fitter_for(model: Model, atlas: Atlas, settings: Settings) -> Fitter:
    """The learned refinement comes before the fit."""
    if model.refiner is None:
        return Fitter(atlas.errors_m, settings)
    return _Refining(model, model.refiner, atlas, settings)


class _Segmented(CameraSensorModel):
    def _describe(self, picture: Array, view: View) -> tuple[Tensor, Tensor]:
        rings, tokens = super()._describe(picture, view)
        return cast(PointCodebooks, self._model.codebooks).pooled(rings, view), tokens


class _Refining(Fitter):
    """It takes all views to be from the eye."""

    def __init__(self, model: Model, refiner: Refiner, atlas: Atlas, settings: Settings) -> None:
        super().__init__(atlas.errors_m, settings)
        self._refiner, self._atlas = refiner, atlas
        kinds = {floor.semantic for floor in atlas.floors}
        self._likelihoods = {kind: RayLikelihood(model.codebooks, kind) for kind in kinds}

    def fit(self, mode: Hypothesis, state: State) -> Fit:
        if track := state.tracks.get(Sensor.CAMERA):
            floor, rings = self._atlas.floors[mode.floor], []
            likelihood = self._likelihoods[floor.semantic]
            for fan in cast(CameraMeasurement, track.measurements[-1]).fans:
                table = torch.from_numpy(fan.exact_table[:, : len(likelihood.features)])
                expected = likelihood.expected_features(table.to(self._atlas.device))
                rings.append(on_ring(expected, fan.view, fan.eye_from_view[2]))
            ring = all_round(rings)
            pose = self._refiner.refine(ring, likelihood.features, floor.caster, mode.pose)
            mode = replace(mode, pose=pose)
        return super().fit(mode, state)
