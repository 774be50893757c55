"""The LASER model: an image branch and the codebooks that it is compared with."""

import torch
from torch import Tensor, nn

from laser_ros.arrays import Array
from laser_ros.laser import geometry
from laser_ros.laser.backbone import CHANNELS, GRID, Backbone
from laser_ros.laser.codebooks import Codebooks
from laser_ros.laser.image_branch import ImageBranch, mlp
from laser_ros.laser.view import View


class Model(nn.Module):
    """Describes a picture as rings of features, one for each of its view's bearings."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone
        self.hint = mlp(geometry.HINTS, 64, CHANNELS)
        for parameter in self.hint[-1].parameters():
            nn.init.zeros_(parameter)
        self.image_branch = ImageBranch()
        self.codebooks = Codebooks()

    @property
    def device(self) -> torch.device:
        """Where the model, and all scoring with it, runs."""
        return self.codebooks.angle.device

    def forward(self, pictures: Tensor, views: Tensor) -> tuple[Tensor, Tensor]:
        """The rings and depth (see `ImageBranch`) of pictures [batch, 3, HEIGHT, WIDTH] in 0..1."""
        return self.image_branch(self.tokens(pictures, views), views)

    def tokens(self, pictures: Tensor, views: Tensor) -> Tensor:
        """The backbone's part of `forward`."""
        hints = self.hint(geometry.pixel_hints(views, *GRID).flatten(1, 2))
        return self.backbone(pictures, 0.1 * hints)

    def views(self, view: View) -> Tensor:
        """One view as a batch."""
        return torch.from_numpy(view.vector).to(self.device)[None]

    @torch.inference_mode()
    def describe(self, picture: Array, view: View) -> tuple[Tensor, Tensor]:
        """The rings [2, COLUMNS, DIMENSIONS] and the tokens of one picture [HEIGHT, WIDTH, 3]."""
        pixels, views = torch.from_numpy(picture).to(self.device), self.views(view)
        tokens = self.tokens(pixels.permute(2, 0, 1)[None] / 255, views)
        return self.image_branch(tokens, views)[0][0], tokens[0]
