"""The array type used in annotations, and shrinking a grid."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def block_max(values: Array, step: int) -> Array:
    """The greatest value in each square of `step` cells, so that shrinking loses no thin wall."""
    rows, columns = (np.arange(0, size, step) for size in values.shape)
    return np.maximum.reduceat(np.maximum.reduceat(values, columns, 1), rows, 0)


def even_draws(count: int, dimensions: int) -> Array:
    """Repeatable stand-ins for standard normal draws, with the exact mean and covariance."""
    from scipy.special import ndtri

    # The powers of this root, a golden ratio for that many dimensions, spread points most evenly.
    root = np.abs(np.roots([1, *[0] * (dimensions - 1), -1, -1])).max()
    half = ndtri(
        (0.5 + np.arange(1, count // 2 + 1)[:, None] / root ** np.arange(1, dimensions + 1)) % 1
    )
    half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
    return np.concatenate([half, -half])
