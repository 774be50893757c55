"""Adapting LASER's image branch to a site. The map and the poses give the labels."""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.laser.labels import true_codes
from laser_ros.laser.likelihood import RayLikelihood
from laser_ros.laser.model import Model
from laser_ros.maps.floor import Floor
from laser_ros.maps.rays import RayCaster
from laser_ros.progress import Progress
from laser_ros.teaching.buffer import ViewFeatures

_BATCH = 4
_RATE = 2e-4
_PASSES = 2
_SHARE = 0.6
"""The weights go only this far towards the adapted ones, to stay good where nothing was taught."""


@dataclass(frozen=True, eq=False)
class LabelledViews:
    """Views through the backbone, and their true rays."""

    tokens: Array
    views: Array
    codes: Array
    """[views, ring, COLUMNS]."""

    @classmethod
    def of(cls, caster: RayCaster, features: list[ViewFeatures], poses: Array) -> "LabelledViews":
        """`poses` are map_from_base."""
        eyes = planar.compose(poses, np.array([seen.base_from_eye for seen in features]))
        bearings = np.array([seen.view.bearings for seen in features])
        return cls(
            np.stack([seen.tokens.half().cpu().numpy() for seen in features]),
            np.array([seen.view.vector for seen in features]),
            true_codes(np.random.default_rng(0), caster, eyes, bearings).astype(int),
        )


def ray_score(model: Model, labelled: LabelledViews, which: Array, floor: Floor) -> Tensor:
    """The mean log likelihood ratio of the true rays in some of the views."""
    tokens, views, codes = (
        torch.from_numpy(part[which]).to(model.device) for part in vars(labelled).values()
    )
    rings, _ = model.image_branch(tokens.float(), views)
    likelihood = RayLikelihood(model.codebooks, floor.semantic, floor.kind)
    return likelihood.ratios(rings[:, floor.kind]).gather(3, codes[..., None]).mean()


def adapt(
    model: Model,
    labelled: LabelledViews,
    held_back: LabelledViews,
    floor: Floor,
    progress: Progress,
) -> dict[str, Array]:
    """The image branch's new weights, or its old ones if those do better on the held-back views."""
    adapted = copy.deepcopy(model)
    branch, count = adapted.image_branch.requires_grad_(), len(labelled.views)
    optimizer = torch.optim.Adam(branch.parameters(), _RATE)
    order = np.concatenate(
        [np.random.default_rng(seed).permutation(count) for seed in range(_PASSES)]
    )
    batches = np.array_split(order, max(1, len(order) // _BATCH))
    for step, batch in enumerate(progress(batches, "Adapting LASER")):
        optimizer.param_groups[0]["lr"] = _RATE * min(
            (step + 1) / 10, 2 - 2 * step / len(batches), 1
        )
        optimizer.zero_grad()
        (-ray_score(adapted, labelled, batch, floor)).backward()
        optimizer.step()
    with torch.no_grad():
        for new, old in zip(branch.parameters(), model.image_branch.parameters(), strict=True):
            new.lerp_(old, 1 - _SHARE)
        tests = np.arange(len(held_back.views))
        better = max(
            model, adapted, key=lambda each: float(ray_score(each, held_back, tests, floor))
        )
    return {name: tensor.cpu().numpy() for name, tensor in better.image_branch.state_dict().items()}
