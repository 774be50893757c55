"""The scene coordinate head: from a patch's token to its point in the map, with a confidence."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.laser.backbone import CHANNELS, GRID, TAPS
from laser_ros.laser.image_branch import mlp
from laser_ros.laser.view import View

FEATURES, KEY = 384, 128
ALPHA, FOCAL_PX = 10.0, 400.0
"""A confidence of c predicts an error of ALPHA / c pixels, at this focal length."""
_HIDDEN = 256
_CANDIDATES = 12
_SHARPNESS = 30.0


class Prediction(NamedTuple):
    """For each of n patches. Points are measured from the site's origin."""

    points: Tensor
    log_confidence: Tensor
    candidates: Tensor
    """[n, k, 3]: the places of the recalled anchors."""
    chances: Tensor
    """[n, k]."""


class Head(nn.Module):
    """A patch recalls anchors by their keys. Its point is their weighted mean, plus an offset.

    Anchors are strewn over the site's surfaces, and their keys start as the mean feature seen
    there. That takes a small part of the steps that a plain MLP needs to learn a building.
    """

    mean: Tensor
    basis: Tensor
    anchors: Tensor
    spacing: Tensor

    def __init__(self, anchors: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(len(TAPS) * CHANNELS))
        self.register_buffer("basis", torch.zeros(len(TAPS) * CHANNELS, FEATURES))
        self.register_buffer("anchors", torch.zeros(anchors, 3))
        self.register_buffer("spacing", torch.ones(()))
        self.keys = nn.Parameter(torch.zeros(anchors, KEY))
        self.shifts = nn.Parameter(torch.zeros(anchors, 3))
        self.linear = nn.Linear(FEATURES, KEY, bias=False)
        self.bend = mlp(FEATURES, _HIDDEN, KEY)
        self.detail = mlp(2 * KEY + 3, _HIDDEN, 4)
        for parameter in (*self.bend[-1].parameters(), *self.detail[-1].parameters()):
            nn.init.zeros_(parameter)

    def features(self, tokens: Tensor) -> Tensor:
        """The tokens' principal components [..., FEATURES]."""
        return (tokens - self.mean) @ self.basis

    def forward(self, features: Tensor, hints: Tensor | None = None) -> Prediction:
        """Of features [n, FEATURES]. In training, the anchors `hints` [n] must be candidates."""
        query = functional.normalize(self.linear(features) + self.bend(features), dim=1)
        with torch.no_grad():
            recalled = (query @ functional.normalize(self.keys, dim=1).T).topk(_CANDIDATES).indices
        if hints is not None:
            recalled[:, -1] = hints
        keys = functional.normalize(functional.embedding(recalled, self.keys), dim=2)
        cosines = (keys * query[:, None]).sum(dim=2)
        places = self.anchors[recalled] + self.spacing * functional.embedding(recalled, self.shifts)
        chances = (_SHARPNESS * cosines).softmax(dim=1)

        # Only the candidates around the best are averaged. Those elsewhere lower the confidence.
        weights = chances * ((places - places[:, :1]).norm(dim=2) < 2.5 * self.spacing)
        consensus = weights.sum(dim=1, keepdim=True)
        weights = (weights / consensus)[..., None]
        clues = [consensus, cosines[:, :1], chances[:, :1]]
        detail = self.detail(torch.cat([8 * query, 8 * (weights * keys).sum(dim=1), *clues], dim=1))
        points = (weights * places).sum(dim=1) + self.spacing * detail[:, :3]
        log_confidence = (
            detail[:, 3] + (consensus * cosines[:, :1].clamp(min=0.01)).log()[:, 0].detach()
        )
        return Prediction(points, log_confidence, places, chances)


def patch_rays(view: View, base_from_eye: Array, base_from_camera: Array) -> Array:
    """[patches, 2]: the centre of each patch, as a ray of the real camera."""
    down, right = (np.indices(GRID).reshape(2, -1) + 0.5) * 2 / np.array(GRID)[:, None] - 1
    in_view = np.array(
        [right * view.tan_half_width, down * view.tan_half_height, np.ones(len(down))]
    )
    camera_from_eye = base_from_camera[:3, :3].T @ planar.to_matrix(base_from_eye)[:3, :3]
    x, y, z = camera_from_eye @ view.eye_from_picture @ in_view
    return np.column_stack([x, y]) / np.maximum(z, 0.05)[:, None]
