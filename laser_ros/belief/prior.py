"""A belief that starts with a pose in mind."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.grid import Belief
from laser_ros.estimate import Hypothesis
from laser_ros.maps.ray_table import CELL_M, HEADINGS
from laser_ros.settings import PriorSettings

_MOST_CELLS = 30


def favouring(unknown: Belief, guesses: Sequence[Hypothesis], settings: PriorSettings) -> Belief:
    """Poses of the eye near a guess are likelier than others, by a factor that has a bound.

    So a guess can decide between places that fit, and never makes one fit.
    """
    cells, bells = zip(*(_bell(unknown, guess, settings) for guess in guesses), strict=True)
    live, rows = np.unique(np.concatenate(cells), return_inverse=True)
    masses = np.zeros((len(live), HEADINGS))
    np.maximum.at(masses, rows, np.concatenate(bells))
    masses *= settings.odds / (len(unknown.lattice) * HEADINGS)
    total = 1 + float(masses.sum())
    return replace(
        unknown,
        cells=torch.from_numpy(live).to(unknown.cells),
        probability=torch.from_numpy(masses / total).to(unknown.probability),
        elsewhere=1 / total,
    )


def favour(
    floors: Array, poses: Array, guesses: Sequence[Hypothesis], settings: PriorSettings
) -> Array:
    """The log odds that guesses give to scan matches, which the belief sways but little."""
    bells = [_closeness(poses, guess, settings) * (floors == guess.floor) for guess in guesses]
    return np.log1p(settings.match_odds * np.max([np.zeros(len(poses)), *bells], axis=0))


def _bell(unknown: Belief, guess: Hypothesis, settings: PriorSettings) -> tuple[Array, Array]:
    """The cells around a guess, and the `_closeness` of each at every heading."""
    reach = min(math.ceil(4 * _sigmas(guess, settings)[:2].max() / CELL_M), _MOST_CELLS)
    square = np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach
    cells = unknown.lattice.around(guess.floor, guess.pose, square).cpu().numpy()
    cells = cells[cells >= 0]
    poses = unknown.poses(guess.floor, cells[:, None], np.arange(HEADINGS))
    return cells, _closeness(poses, guess, settings)


def _closeness(poses: Array, guess: Hypothesis, settings: PriorSettings) -> Array:
    """A Gaussian whose peak is 1."""
    errors = planar.difference(poses, guess.pose) / _sigmas(guess, settings)
    return np.exp(-0.5 * np.minimum((errors**2).sum(axis=-1), 60))


def _sigmas(guess: Hypothesis, settings: PriorSettings) -> Array:
    # Users' covariances come in any shape, so only the variances count.
    return np.hypot(np.sqrt(np.abs(guess.covariance.diagonal())), settings.least_sigmas)
