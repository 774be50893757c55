"""The last step: one rigid fit of the recent frames to the map, below the grid's spacing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.modes import moments
from laser_ros.belief.motion import drift
from laser_ros.belief.sightings import Sighting
from laser_ros.estimate import Hypothesis
from laser_ros.laser.view import COLUMNS
from laser_ros.maps.rays import RayCaster

FITTED_FRAMES = 16
_ROUNDS = 3
_DRIFT_M = 0.15
"""A frame counts for half once odometry may have displaced its rays by this much."""
_FADE = 0.93
_GAIN = 3.5
"""The number of independent rays that one picture counts as."""
_SLACK = np.diag([0.06, 0.06, 0.03]) ** 2
_FLOOR = np.diag([0.02, 0.02, 0.005]) ** 2

# Evenly spread stand-ins for 128 draws from a normal distribution. They make the fit repeatable.
_HALF = ndtri((0.5 + np.arange(1, 65)[:, None] / 1.2207440846 ** np.arange(1, 4)) % 1)
_DRAWS = np.concatenate([_HALF, -_HALF])


@dataclass(frozen=True, eq=False)
class Fit:
    """A refined mode, and how well each frame agrees with the map there."""

    hypothesis: Hypothesis
    agreements: Array
    """Each frame's mean log likelihood ratio for a ray. A wrong pose tends to give less than 0."""
    promises: Array
    """What the model expected those to be."""
    novelties: Array


def fit(
    caster: RayCaster, mode: Hypothesis, sightings: Sequence[Sighting], novelties: Array
) -> Fit:
    """Refine the eye's pose at the last sighting, by importance sampling around the mode."""
    track = np.array([sighting.odom_from_eye for sighting in sightings])
    eye_from_earlier = planar.compose(planar.invert(track[-1]), track)
    bearings = np.array([sighting.view.bearings for sighting in sightings])
    # Odometry has drifted since the earlier frames, which displaces their rays, some 3 m long.
    displaced = np.array([drift(step) for step in eye_from_earlier]) @ (1, 3**2)
    weights = novelties * _FADE ** np.arange(len(track))[::-1] / (1 + displaced / _DRIFT_M**2)

    def agreement(poses: Array) -> Array:
        codes = caster.cast(planar.compose(poses[:, None], eye_from_earlier), bearings)
        ratios = [s.table[np.arange(COLUMNS), codes[:, i]] for i, s in enumerate(sightings)]
        return np.mean(ratios, axis=2).T

    pose, covariance = mode.pose, mode.covariance + _SLACK
    prior_information = np.linalg.inv(2 * covariance)
    for _ in range(_ROUNDS):
        poses = pose + _DRAWS @ np.linalg.cholesky(1.5 * covariance).T
        offsets, agreements = planar.difference(poses, mode.pose), agreement(poses)
        log_prior = -0.5 * ((offsets @ prior_information) * offsets).sum(axis=1)
        log_weights = _GAIN * agreements @ weights + log_prior + 0.5 * (_DRAWS**2).sum(axis=1)
        sample_weights = np.exp(log_weights - log_weights.max())
        pose, spread = moments(poses, sample_weights)
        covariance = spread + covariance / 16
    typical = np.average(agreements, axis=0, weights=sample_weights)
    refined = Hypothesis(pose, covariance + _FLOOR, mode.probability)
    return Fit(refined, typical, np.array([sighting.promise for sighting in sightings]), novelties)
