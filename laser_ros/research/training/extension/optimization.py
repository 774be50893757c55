"""The training loop that the optional parts share."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn


def optimize(
    loss: Callable[[], Tensor],
    groups: dict[float, list[nn.Parameter]],
    turns: Iterable[int],
    steps: int,
) -> None:
    """`groups` gives the parameters of each learning rate."""
    optimizer = torch.optim.AdamW([{"params": each} for each in groups.values()])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, list(groups), total_steps=steps)
    for _ in turns:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        schedule.step()
