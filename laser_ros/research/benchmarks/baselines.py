"""The plain ways to do each job. Where content does not change the work, it is random."""

from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from laser_ros.laser.backbone import CHANNELS, HEADS, PATCH, backbone_file
from laser_ros.laser.view import HEIGHT, WIDTH
from laser_ros.maps.ray_table import HEADINGS

DENSE_RING_BYTES = 16 * 128 * 4
_GRID_HEADINGS, _RAYS, _WINDOW = 36, 9, 7
FILTER_CELL_BYTES = 8 * _GRID_HEADINGS * 4


def eager_dinov2(folder: Path | None, device: torch.device) -> Callable[[], object]:
    """One pass of DINOv2-small as Transformers runs it, in single precision."""
    from transformers import Dinov2Config, Dinov2Model
    from transformers.utils import logging

    logging.disable_progress_bar()
    sizes = {"hidden_size": CHANNELS, "num_attention_heads": HEADS, "patch_size": PATCH}
    config = Dinov2Config.from_dict(sizes | {"image_size": 518})
    network: torch.nn.Module = Dinov2Model.from_pretrained(
        backbone_file(folder).parent, config=config
    )
    network, picture = network.float().to(device), torch.randn(1, 3, HEIGHT, WIDTH, device=device)
    return lambda: network(picture)


def dense_rings(cells: int, device: torch.device) -> Callable[[], Tensor]:
    """A ring of 16 by 128 features for each cell, times the image's ring at every heading."""
    rings = torch.rand(cells, DENSE_RING_BYTES // 4, device=device)
    turned = torch.rand(DENSE_RING_BYTES // 4, HEADINGS, device=device)
    return lambda: rings @ turned


def dense_filter(shape: Iterable[int], device: torch.device) -> Callable[[], Tensor]:
    """One step of a histogram filter over a rectangle of cells, at 36 headings.

    Each heading is convolved with a motion kernel of its own, and weighed by its rays' errors.
    """
    ranges, prior = torch.rand(2, _GRID_HEADINGS, *shape, device=device)
    ranges, seen = torch.cat([ranges, ranges[:_RAYS]]), torch.rand(_RAYS, 1, 1, device=device)
    kernels = torch.rand(_GRID_HEADINGS, 1, 1, _WINDOW, _WINDOW, device=device)
    turning = torch.rand(_GRID_HEADINGS, _GRID_HEADINGS, device=device)

    def step() -> Tensor:
        moved, errors = [], []
        for heading, kernel in enumerate(kernels):
            moved.append(functional.conv2d(prior[heading, None], kernel, padding="same"))
            errors.append((ranges[heading : heading + _RAYS] - seen).abs().sum(dim=0))
        belief = torch.tensordot(turning, torch.cat(moved), 1) * torch.exp(-torch.stack(errors))
        return belief / belief.sum()

    return step
