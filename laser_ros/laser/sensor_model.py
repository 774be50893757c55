"""From pictures to a measurement, by the network."""

import numpy as np
from torch import Tensor

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.laser.image_branch import FIT, SEARCH
from laser_ros.laser.likelihood import RayLikelihood, merged
from laser_ros.laser.measurement import CameraMeasurement, RayFan
from laser_ros.laser.model import Model
from laser_ros.laser.saliency import most_salient
from laser_ros.laser.view import View
from laser_ros.laser.view_batch import ViewBatch
from laser_ros.maps.atlas import Atlas
from laser_ros.maps.rays import distance_m
from laser_ros.settings import Settings


class CameraSensorModel:
    """Runs the network."""

    def __init__(self, model: Model, atlas: Atlas, settings: Settings) -> None:
        model.runtime()
        self._model, self._atlas, self._settings = model, atlas, settings
        self._likelihoods = {
            semantic: RayLikelihood(model.codebooks, semantic, atlas.kind)
            for semantic in {floor.semantic for floor in atlas.floors}
        }

    def measure(
        self, batch: ViewBatch, base_from_eye: Array, needs_first: bool = False
    ) -> tuple[CameraMeasurement, Tensor]:
        """Of all views, or the most salient if there are too many. Also the first one's tokens."""
        chosen, most = list(range(len(batch.views))), self._settings.most_views
        if 0 < most < len(chosen):
            rest = most_salient(batch.pictures[needs_first:], most - needs_first)
            chosen = [0] * needs_first + [index + needs_first for index in rest]
        eye_from_views = planar.between(base_from_eye, batch.base_from_views)
        fans, tokens = [], []
        for index in chosen:
            view, thumbnail = batch.views[index], batch.thumbnails[index]
            rings, its_tokens = self._describe(batch.pictures[index], view)
            kinds = {kind: each.tables(rings) for kind, each in self._likelihoods.items()}
            expected = {k: self._likelihoods[k].expected_score(kinds[k][FIT]) for k in kinds}
            table = merged(kinds)
            tables = table[SEARCH], table[FIT].cpu().numpy()
            likeliest = self._likelihoods[min(kinds)].likeliest(tables[1])
            fans.append(
                RayFan(eye_from_views[index], view, thumbnail, *tables, expected, likeliest)
            )
            tokens.append(its_tokens)
        odom_from_eye = planar.compose(batch.odom_from_base, base_from_eye)
        return CameraMeasurement(odom_from_eye, fans, self._atlas, self._settings.camera), tokens[0]

    def ray_ends(self, measurement: CameraMeasurement) -> Array:
        """[rays, 3]: where each column's likeliest ray ends, as a pose from the eye."""
        ends = []
        for fan in measurement.fans:
            ranges, bearings = distance_m(fan.likeliest), fan.view.bearings
            seen = np.column_stack([ranges * np.cos(bearings), ranges * np.sin(bearings), bearings])
            ends.append(planar.compose(fan.eye_from_view, seen))
        return np.concatenate(ends)

    def _describe(self, picture: Array, view: View) -> tuple[Tensor, Tensor]:
        rings, tokens = self._model.describe(picture, view)
        return rings[self._atlas.kind], tokens
