"""A batch's losses, as one module."""

import torch
from torch import Tensor, nn

from laser_ros.laser.augmentation import augment
from laser_ros.laser.model import Model
from laser_ros.research.training import losses
from laser_ros.research.training.batches import Batch
from laser_ros.research.training.examples import SHARES


class Objective(nn.Module):
    """Every learned weight is used inside `forward`, as DistributedDataParallel needs."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model, self.shares = model, torch.tensor(SHARES, device=model.device)
        self._augment, self._rendering_losses = augment, losses.rendering_losses

    def compile_parts(self) -> None:
        """Compile the costly parts. The backbone's blocks share one compilation."""
        for part in (*self.model.backbone.blocks, self.model.image_branch):
            part.compile(dynamic=False)
        self._augment = torch.compile(augment)
        self._rendering_losses = torch.compile(losses.rendering_losses)

    def forward(self, batch: Batch) -> Tensor:
        """The losses, in the order of `losses.WEIGHTS`."""
        pictures = self._augment(batch.pictures)
        with torch.autocast("cuda", torch.bfloat16, enabled=pictures.is_cuda):
            rings, depth = self.model(pictures, batch.views)
        codes, negatives = batch.codes.long(), batch.negatives.long()
        parts = self._rendering_losses(self.model.codebooks, rings, codes, negatives, self.shares)
        parts["depth"] = losses.depth_loss(depth, batch.depth.float())
        return torch.stack([parts[name] for name in losses.WEIGHTS])
