"""Fitting a `Perceptron`."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from laser_ros.arrays import Array
from laser_ros.perceptron import Perceptron

_MEMBERS, _UNITS = 4, 12
_STEPS, _BATCH, _FOLDS = 1500, 512, 3

Loss = Callable[[Tensor, Tensor], Tensor]
"""Of log odds [members, batch, ...], and of the indices of the batch's examples."""


@torch.inference_mode(False)
@torch.enable_grad()
def fit(features: Array, loss: Loss, decay: float, effort: int = 1) -> Perceptron:
    """To features [examples, ..., features]. It is the mean of several fits, which is steadier.

    `effort` multiplies both the steps and the batch.
    """
    flat, generator = features.reshape(-1, features.shape[-1]), torch.Generator().manual_seed(0)
    mean, scale = flat.mean(axis=0), flat.std(axis=0) + 1e-3
    inputs = functional.pad(torch.tensor((features - mean) / scale).float(), (0, 1), value=1)
    count = inputs.shape[-1]
    hidden = torch.randn(count, _MEMBERS * _UNITS, generator=generator) / count**0.5
    linear, output = torch.zeros(count, _MEMBERS), torch.zeros(_MEMBERS, _UNITS)
    weights = [each.requires_grad_() for each in (linear, hidden, output)]
    optimizer = torch.optim.Adam(weights, 0.03)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps := effort * _STEPS)
    for rows in torch.randint(len(inputs), (steps, effort * _BATCH), generator=generator):
        units = torch.tanh((batch := inputs[rows]) @ hidden).unflatten(-1, output.shape)
        logits = batch @ linear + (units * output).sum(dim=-1)
        penalty = decay * sum(each.square().sum() for each in (linear[:-1], hidden[:-1], output))
        optimizer.zero_grad()
        (loss(logits.movedim(-1, 0), rows) + penalty / _MEMBERS).backward()
        optimizer.step()
        schedule.step()

    def unscaled(matrix: Tensor) -> Array:
        slopes = matrix.detach().numpy()[:-1] / scale[:, None]
        return np.vstack([slopes, matrix.detach().numpy()[-1] - mean @ slopes])

    outputs = output.detach().numpy().ravel() / _MEMBERS
    return Perceptron(unscaled(linear).mean(axis=1), unscaled(hidden), outputs)


def fit_classifier(features: Array, labels: Array, decay: float, effort: int = 1) -> Perceptron:
    """The log odds of a label."""
    signs = torch.tensor(np.where(labels, -1.0, 1.0)).float()
    return fit(
        features,
        lambda logits, rows: functional.softplus(logits * signs[rows]).mean(),
        decay,
        effort,
    )


def fit_ranker(lists: list[tuple[Array, Array]], decay: float) -> Perceptron:
    """Each list has features [candidates, features], and marks the candidates that are right."""
    most = max(len(right) for _, right in lists)
    # A short list is filled with copies, which are then ruled out.
    features = np.array([each[np.arange(most) % len(each)] for each, _ in lists])
    present = torch.tensor(np.array([np.arange(most) < len(right) for _, right in lists]))
    right = torch.tensor(np.array([np.pad(right, (0, most - len(right))) for _, right in lists]))

    def loss(logits: Tensor, rows: Tensor) -> Tensor:
        every, good = (
            logits.masked_fill(~m[rows], -1e4).logsumexp(dim=2) for m in (present, right)
        )
        return (every - good).mean()

    return fit(features, loss, decay)


def folds(kinds: Iterable[str]) -> list[list[str]]:
    """The kinds of building that are left out together."""
    present = sorted(set(kinds))
    return [present[first::_FOLDS] for first in range(min(_FOLDS, len(present)))]
