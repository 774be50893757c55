"""What sensors and bad light do to colours."""

import torch
from torch import Tensor
from torch.nn import functional

from laser_ros.laser.geometry import centres


def augment(pictures: Tensor, hide: bool = True) -> Tensor:
    """Bytes [batch, rows, columns, 3] to floats [batch, 3, rows, columns] in 0..1."""
    x = pictures.permute(0, 3, 1, 2) / 255
    batch, _, rows, columns = x.shape

    def normal(*shape: int) -> Tensor:
        return torch.randn(batch, *(shape or (1, 1, 1)), device=x.device)

    def chance(probability: float) -> Tensor:
        return torch.rand(batch, 1, 1, 1, device=x.device) < probability

    grey = x.mean(dim=1, keepdim=True)
    x = grey + (x - grey) * (0.1 + 0.35 * normal()).exp()
    x = x * (0.05 * normal(3, 1, 1)).exp()
    x = torch.where(chance(0.1), x.mean(dim=1, keepdim=True), x)
    x = (0.48 * (x.clamp(min=1e-4) / 0.48) ** (0.03 + 0.22 * normal()).exp()) - 0.03 * normal()
    across, down = centres(columns, x), centres(rows, x)[:, None]
    shading = functional.interpolate(0.12 * normal(1, 4, 5), (rows, columns), mode="bilinear")
    vignette = 0.12 * normal().abs() * (across**2 + down**2)
    x = x * (0.15 * normal() + 0.5 * normal() * chance(0.15) + shading - vignette).exp()

    # Part of the robot in view, or a covered lens, which must give no evidence at all.
    hidden = ((across - 0.6 * normal()).abs() < 0.3 * normal().abs()) & (
        down > 1 - 0.3 * normal().abs()
    )
    x = torch.where(
        ((hidden & chance(0.15)) | chance(0.008)) & hide, 0.3 * normal().abs() + 0.3 * shading, x
    )
    return (x + 0.015 * normal() ** 2 * torch.randn_like(x)).clamp(0, 1)
