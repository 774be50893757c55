"""The scene coordinate head: from a patch's token to its point in the map, with a confidence."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.laser.backbone import CHANNELS, GRID, TAPS
from laser_ros.laser.view import View

FEATURES = 384


class Head(nn.Module):
    """A point is a weighted mean of anchors strewn over the site, plus an offset.

    Choosing among anchors is learned in far fewer steps than regressing metres is.
    """

    mean: Tensor
    basis: Tensor
    anchors: Tensor

    def __init__(self, width: int, layers: int, anchors: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(len(TAPS) * CHANNELS))
        self.register_buffer("basis", torch.zeros(len(TAPS) * CHANNELS, FEATURES))
        self.register_buffer("anchors", torch.zeros(anchors, 3))
        self.entry = nn.Linear(FEATURES, width)
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(layers))
        self.choice, self.detail = nn.Linear(width, anchors), nn.Linear(width, 4)

    def features(self, tokens: Tensor) -> Tensor:
        """The tokens' principal components [..., FEATURES]."""
        return (tokens - self.mean) @ self.basis

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Points [..., 3] in the site's frame, log confidences [...], and the anchors' logits."""
        x = functional.gelu(self.entry(features))
        for layer in self.layers:
            x = x + functional.gelu(layer(functional.layer_norm(x, x.shape[-1:])))
        x = functional.layer_norm(x, x.shape[-1:])
        logits, detail = self.choice(x), self.detail(x)
        return logits.softmax(dim=-1) @ self.anchors + 0.1 * detail[..., :3], detail[..., 3], logits


def patch_rays(view: View, base_from_eye: Array, base_from_camera: Array) -> Array:
    """[patches, 2]: the centre of each patch, as a ray of the real camera."""
    down, right = (np.indices(GRID).reshape(2, -1) + 0.5) * 2 / np.array(GRID)[:, None] - 1
    in_view = np.array(
        [right * view.tan_half_width, down * view.tan_half_height, np.ones(len(down))]
    )
    camera_from_eye = base_from_camera[:3, :3].T @ planar.to_matrix(base_from_eye)[:3, :3]
    x, y, z = camera_from_eye @ view.eye_from_picture @ in_view
    return np.column_stack([x, y]) / np.maximum(z, 0.05)[:, None]
