"""LASER's learned refinement: a pose offset, read from the image's ring and the rendered one."""

import numpy as np
import torch
from torch import Tensor, nn

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.laser.codebooks import DIMENSIONS
from laser_ros.maps.ray_table import HEADING_STEP, HEADINGS
from laser_ros.maps.rays import RayCaster

REACH = np.array([0.5, 0.5, np.radians(30)])
"""The largest offset that it is trained on."""
_ROUNDS, _WIDTH = 3, 48


class Refiner(nn.Module):
    """Two circular convolutions and a linear layer."""

    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            nn.Conv1d(2 * DIMENSIONS, _WIDTH, 3, padding=1, padding_mode="circular"),
            nn.GELU(),
            nn.Conv1d(_WIDTH, _WIDTH, 3, padding=1, padding_mode="circular"),
            nn.GELU(),
        )
        self.offset = nn.Linear(_WIDTH * HEADINGS, 3)

    def forward(self, image: Tensor, rendered: Tensor) -> Tensor:
        """Offsets [batch, 3] in units of REACH, from rings [batch, HEADINGS, DIMENSIONS].

        The image's rays are unit vectors, or zero where nothing was seen.
        """
        rendered = rendered * image.any(dim=2, keepdim=True)
        rings = DIMENSIONS**0.5 * torch.cat([image + rendered, image - rendered], dim=2) / 4
        return self.offset(self.convolutions(rings.mT).flatten(1))

    def refine(self, image: Tensor, features: Tensor, caster: RayCaster, pose: Array) -> Array:
        """Move a pose up to three times, for as long as the rings grow more alike."""
        rendered = render(features, caster, pose)
        for _ in range(_ROUNDS):
            offset = self(image[None], rendered[None])[0].cpu().numpy() * REACH
            moved = planar.compose(pose, offset)
            after = render(features, caster, moved)
            if (image * after).sum() <= (image * rendered).sum():
                break
            pose, rendered = moved, after
        return pose


def render(features: Tensor, caster: RayCaster, poses: Array) -> Tensor:
    """The rings [..., HEADINGS, DIMENSIONS] around poses [..., 3], given each code's feature."""
    codes = caster.cast(poses, np.arange(HEADINGS) * HEADING_STEP)
    return features[torch.from_numpy(codes.astype(np.int64)).to(features.device)]
