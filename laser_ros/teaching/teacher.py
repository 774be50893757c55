"""From keyframes to a site, in steps that are saved as they finish."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from laser_ros.arrays import Array
from laser_ros.laser.extensions.parts import floor_for
from laser_ros.laser.model import Model
from laser_ros.maps.identity import MapIdentity
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.progress import Progress
from laser_ros.scr.head import FEATURES, Head
from laser_ros.scr.projection import map_from_camera
from laser_ros.scr.repetition import repetition
from laser_ros.scr.site import Site
from laser_ros.teaching.adaptation import LabelledViews, adapt
from laser_ros.teaching.adjustment import Structure, reconstruct
from laser_ros.teaching.anchors import first_weights
from laser_ros.teaching.budget import Budget
from laser_ros.teaching.buffer import (
    Buffer,
    ViewFeatures,
    fill,
    principal_components,
    view_features,
)
from laser_ros.teaching.egfs import HeadTrainer, Masker
from laser_ros.teaching.keyframes import Keyframes, spread_out
from laser_ros.teaching.survey import find_correspondences, landmarks_of, misplaced
from laser_ros.teaching.tracks import Correspondences
from laser_ros.teaching.workspace import Workspace

_HELD_BACK = 24
_SAVED_TOGETHER = 50


class Teacher:
    """Making one surveys the keyframes and fills the buffer."""

    def __init__(
        self,
        model: Model,
        keyframes: Keyframes,
        budget: Budget,
        workspace: Workspace,
        progress: Progress,
    ) -> None:
        self._model, self._keyframes, self._budget = model, keyframes, budget
        self._step, self._progress = workspace.step, progress
        count = min(_HELD_BACK, len(keyframes) // 10)
        self.held_back = ((np.arange(count) + 0.5) * len(keyframes) / count).astype(int)
        surveyed = np.setdiff1d(np.arange(len(keyframes)), self.held_back)

        self._correspondences = self._step(
            "correspondences",
            Correspondences,
            lambda: find_correspondences(keyframes, surveyed, model.device, progress),
        )
        self.structure = self._step(
            "reconstruction",
            Structure,
            lambda: reconstruct(
                self._correspondences, keyframes.poses, keyframes.mountings, progress
            ),
        )
        self._landmarks = landmarks_of(self._correspondences, self.structure, keyframes.mountings)
        self.rejected = np.flatnonzero(misplaced(self._correspondences, self.structure))
        self.taught = np.setdiff1d(surveyed, self.rejected)
        self.landmark_counts = np.bincount(
            self._correspondences.frames[self.structure.keypoints], minlength=len(keyframes)
        )
        self._origin = np.append(keyframes.poses[:, :2].mean(axis=0), 0)
        self._components: dict[str, Array] = self._step("components", dict, self._find_components)
        self.buffer = self._fill_buffer()

    def new_head(self, budget: Budget) -> HeadTrainer:
        """An untrained head, with its trainer."""
        features, points = self.buffer.features, self.buffer.targets - self._origin
        weights = first_weights(
            features.reshape(-1, FEATURES), points.reshape(-1, 3), budget.anchors
        )
        head = self._head(len(weights["anchors"]))
        _load(head, weights)
        rotations, centres = map_from_camera(self.structure.poses_6d, self._keyframes.mountings)
        return HeadTrainer(head, self.buffer, rotations, centres, self._origin, budget)

    def train_head(self, masker: Masker | None) -> Head:
        """EGFS: after the first round, each trains on the patches that the last one points to."""
        trainer = self.new_head(self._budget)

        def trained(index: int) -> dict[str, Array]:
            trainer.train_round(index, masker, self._progress)
            return {
                name: tensor.cpu().numpy() for name, tensor in trainer.head.state_dict().items()
            }

        for index in range(self._budget.rounds):
            _load(
                trainer.head, self._step(f"head-{index}", dict[str, Array], partial(trained, index))
            )
        return trainer.head.requires_grad_(False)

    def adapt_model(self, occupancy: OccupancyMap) -> None:
        """Change the model's image branch to suit this site."""

        def work() -> dict[str, Array]:
            rng, poses = np.random.default_rng(0), self.structure.poses_6d[:, :3]
            floor = floor_for(self._model, occupancy)
            chosen = self._spread(self._budget.adaptation_views)
            seen = [
                self._view_features(i, rng if i % 2 else None)
                for i in self._progress(chosen, "Labelling views for LASER")
            ]
            labelled = LabelledViews.of(floor.caster, seen, poses[chosen])
            tests = LabelledViews.of(
                floor.caster, list(map(self._view_features, self.held_back)), poses[self.held_back]
            )
            return adapt(self._model, labelled, tests, floor, self._progress)

        weights: dict[str, Array] = self._step("adapted", dict, work)
        _load(self._model.image_branch, weights)

    def site(self, head: Head, occupancy: OccupancyMap) -> Site:
        """The head, with all that the survey found."""
        sigmas, taught_on = self.structure.sigmas, MapIdentity.of(occupancy)
        repeats = repetition(self._landmarks)
        return Site(self._model, head, self._origin, self._landmarks, sigmas, taught_on, repeats)

    def _head(self, anchors: int) -> Head:
        torch.manual_seed(0)
        head = Head(anchors).to(self._model.device)
        _load(head, self._components)
        return head

    def _spread(self, count: int) -> list[int]:
        return self.taught[spread_out(self._keyframes.poses[self.taught], count)].tolist()

    def _view_features(self, index: int, rng: np.random.Generator | None = None) -> ViewFeatures:
        return view_features(self._model, self._keyframes.frame(index), rng)

    def _find_components(self) -> dict[str, Array]:
        chosen = self._progress(self._spread(40), "Choosing features")
        return principal_components(
            torch.cat([self._view_features(index).tokens for index in chosen])
        )

    def _fill_buffer(self) -> Buffer:
        head, count = self._head(0), len(self.taught)
        scene = self._model, head, self._keyframes, self._correspondences, self.structure

        def part(views: range) -> Buffer:
            indices = self.taught[np.array(views) % count]
            rngs = [np.random.default_rng(view) if view >= count else None for view in views]
            return Buffer.join(
                [
                    fill(*scene, i, self._view_features(i, rng))
                    for i, rng in zip(indices, rngs, strict=True)
                ]
            )

        views = range(max(min(self._budget.views, self._budget.views_per_keyframe * count), count))
        return Buffer.join(
            [
                self._step(
                    f"buffer-{first}", Buffer, partial(part, views[first : first + _SAVED_TOGETHER])
                )
                for first in self._progress(views[::_SAVED_TOGETHER], "Filling the buffer")
            ]
        )


def _load(module: nn.Module, arrays: dict[str, Any]) -> None:
    module.load_state_dict(
        {name: torch.from_numpy(array) for name, array in arrays.items()}, strict=False
    )
