"""What sensors and bad light do to colours."""

import torch
from torch import Tensor
from torch.nn import functional

from laser_ros.laser.geometry import centres


def augment(pictures: Tensor, hide: bool = True) -> Tensor:
    """Bytes [batch, rows, columns, 3] to floats [batch, 3, rows, columns] in 0..1.

    With `hide`, some pictures are partly covered, or strewn with dots.
    """
    x = pictures.permute(0, 3, 1, 2) / 255
    batch, _, rows, columns = x.shape

    def normal(*shape: int) -> Tensor:
        return torch.randn(batch, *(shape or (1, 1, 1)), device=x.device)

    def chance(probability: float) -> Tensor:
        return torch.rand(batch, 1, 1, 1, device=x.device) < probability

    grey = x.mean(dim=1, keepdim=True)
    x = grey + (x - grey) * (0.1 + 0.35 * normal()).exp()
    x = x * (0.05 * normal(3, 1, 1)).exp()
    is_infrared = chance(0.05) & hide
    x = torch.where(chance(0.09) | is_infrared, x.mean(dim=1, keepdim=True), x)
    x = (0.48 * (x.clamp(min=1e-4) / 0.48) ** (0.03 + 0.22 * normal()).exp()) - 0.03 * normal()
    across, down = centres(columns, x), centres(rows, x)[:, None]
    shading = functional.interpolate(0.12 * normal(1, 4, 5), (rows, columns), mode="bilinear")
    vignette = 0.12 * normal().abs() * (across**2 + down**2)
    x = x * (0.15 * normal() + 0.5 * normal() * chance(0.15) + shading - vignette).exp()

    if hide:
        # The dots that a depth camera projects into its infrared image.
        dots = (torch.rand_like(grey) < 0.01 + 0.025 * normal().abs()).float()
        soft = 4 * functional.avg_pool2d(dots, 3, 1, 1)
        dots = dots.lerp(soft, torch.rand_like(grey[..., :1, :1]))
        x = x + is_infrared * dots * (0.1 + 0.5 * grey) * (0.5 * normal() + 4 * shading).exp()
        # Part of the robot in view, or a covered lens, which must give no evidence at all.
        is_low = down > 1 - 0.3 * normal().abs()
        hidden = ((across - 0.6 * normal()).abs() < 0.3 * normal().abs()) & is_low
        cover = 0.3 * normal().abs() + 0.3 * shading
        x = torch.where((hidden & chance(0.15)) | chance(0.008), cover, x)
    return (x + 0.015 * normal() ** 2 * torch.randn_like(x)).clamp(0, 1)
