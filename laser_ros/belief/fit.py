"""One rigid fit of the recent measurements to the map, below the grid's spacing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.linalg import block_diag

from laser_ros import planar
from laser_ros.arrays import Array, even_draws
from laser_ros.belief.filter import State
from laser_ros.belief.measurement import Rays, Track, stretched
from laser_ros.belief.modes import moments
from laser_ros.estimate import Hypothesis
from laser_ros.odometry import drift
from laser_ros.settings import Sensor, Settings

_DRAWS = even_draws(96, 4)
_STRETCHES, _STRETCH_SLACK = np.arange(-8, 9, 2), 1.2
_TYPICAL_RAY_M = 3
TURNS = np.radians([0, 45, 90, 135, 180, -135, -90, -45])


@dataclass(frozen=True, eq=False)
class Scores:
    """How well each of one sensor's recent measurements fits the map at a pose, oldest first."""

    achieved: Array
    expected: Array
    worths: Array
    """How many wholly new views each counts as."""


@dataclass(frozen=True, eq=False)
class Fit:
    """A refined mode, and how well the measurements fit there."""

    hypothesis: Hypothesis
    scores: Mapping[Sensor, Scores]
    stretch: float = 0.0
    """See `PoseScore`."""

    @property
    def total(self) -> float:
        """The sum of the scores, each by its worth."""
        return float(sum(each.achieved @ each.worths for each in self.scores.values()))


class _Window:
    """One sensor's recent measurements, as one rigid body on a floor."""

    def __init__(self, track: Track, state: State, floor: int, settings: Settings) -> None:
        self._track, self._floor = track.last(settings.fit.window), floor
        measurements, limits = self._track.measurements, settings.fit
        odom_from_each = np.array([each.odom_from_eye for each in measurements])
        eye_from_each = planar.between(np.asarray(state.odom_from_eye), odom_from_each)
        # Odometry has drifted since the earlier ones, which displaces their rays.
        variances = np.array([drift(step, settings) for step in eye_from_each])
        displaced = variances @ (1, _TYPICAL_RAY_M**2) / limits.drift_m**2
        ages = np.arange(len(measurements))[::-1]
        self._weights = self._track.worths * limits.fade**ages / (1 + displaced)
        self._score = measurements[-1].pose_score(floor, measurements, eye_from_each)
        self._eye_from_each = eye_from_each
        self._expected = np.array([each.expected_score(floor) for each in measurements])
        self._gain, self._rays = measurements[-1].fit_gain, limits.rays

    def log_likelihood(self, poses: Array) -> Array:
        return self._gain * self._score(poses, self._rays) @ self._weights

    def surplus(self, poses: Array, neutral_share: float) -> Array:
        beyond = self._score(stretched(poses), self._rays) - neutral_share * self._expected
        return beyond @ self._weights / max(self._weights.sum(), 1e-9)

    def rays(self, pose: Array, stretch: float) -> list[tuple[Rays, float]]:
        places = stretched(planar.compose(pose, self._eye_from_each), stretch)
        parts = zip(self._track.measurements, places, self._weights, strict=True)
        return [(each.rays(self._floor, place), weight) for each, place, weight in parts]

    def scores(self, poses: Array) -> Scores:
        return Scores(self._score(poses, 0).mean(axis=0), self._expected, self._track.worths)


class Fitter:
    """Refines modes of the eye's pose, by importance sampling around them."""

    def __init__(self, map_errors_m: Sequence[float], settings: Settings) -> None:
        """Each floor's walls may be off by its error, all together."""
        self._map_errors_m, self._settings = map_errors_m, settings

    def fit(self, mode: Hypothesis, state: State) -> Fit:
        """The mode serves as the prior. The cameras' stretch is fitted with the pose."""
        limits, windows = self._settings.fit, self._windows(mode, state)
        widened = mode.covariance + np.diag(limits.slack) ** 2
        prior_information = np.linalg.inv(2 * widened)

        def log_posterior(poses: Array) -> Array:
            offsets = planar.difference(poses[:, :3], mode.pose)
            total = -0.5 * ((offsets @ prior_information) * offsets).sum(axis=1)
            total += self._log_stretch_prior(poses[:, 3])
            return total + sum(each.log_likelihood(poses) for each in windows.values())

        tried = stretched(np.tile(mode.pose, (len(_STRETCHES), 1)), _STRETCHES)
        pose = tried[log_posterior(tried).argmax()]
        covariance = block_diag(widened, _STRETCH_SLACK**2)
        for _ in range(limits.rounds):
            poses = pose + _DRAWS @ np.linalg.cholesky(1.5 * covariance).T
            log_weights = log_posterior(poses) + 0.5 * (_DRAWS**2).sum(axis=1)
            weights = np.exp(log_weights - log_weights.max())
            pose, spread = moments(poses, weights)
            covariance = spread + covariance / 16
        covariance = covariance[:3, :3] * np.outer(limits.calibration, limits.calibration)
        covariance += np.diag(self._map_errors_m[mode.floor] * np.array([1, 1, 0.25])) ** 2
        # Eight poses drawn by weight show how well every ray fits.
        drawn = poses[np.searchsorted(weights.cumsum(), weights.sum() * np.arange(0.5, 8) / 8)]
        scores = {sensor: window.scores(drawn) for sensor, window in windows.items()}
        return Fit(replace(mode, pose=pose[:3], covariance=covariance), scores, float(pose[3]))

    def check(self, solution: Hypothesis, state: State) -> Fit:
        """The scores of a pose that is exact already."""
        windows, pose = self._windows(solution, state).items(), stretched(solution.pose[None])
        return Fit(solution, {name: each.scores(pose) for name, each in windows})

    def rays(self, fit: Fit, state: State) -> dict[Sensor, list[tuple[Rays, float]]]:
        """Of each sensor's recent measurements, with their weights."""
        windows = self._windows(fit.hypothesis, state).items()
        return {name: each.rays(fit.hypothesis.pose, fit.stretch) for name, each in windows}

    def turning(self, solution: Hypothesis, state: State, pivot: complex) -> Array:
        """[TURNS]: the cameras' surplus if the eye were turned about a point of its own frame.

        Empty if there is no camera.
        """
        if set(state.tracks) == {Sensor.SCAN}:
            return TURNS[:0]
        shifts = pivot * (1 - np.exp(1j * TURNS))
        poses = planar.compose(solution.pose, np.column_stack([shifts.real, shifts.imag, TURNS]))
        return self.cameras_surplus(np.full(len(poses), solution.floor), poses, state)

    def cameras_surplus(self, floors: Array, poses: Array, state: State) -> Array:
        """How much the cameras' recent measurements favour each pose. 0 if they show nothing."""
        tracks = [track for sensor, track in state.tracks.items() if sensor is not Sensor.SCAN]
        scores = np.zeros(len(poses))
        for floor, track in product(np.unique(floors), tracks):
            window, here = _Window(track, state, floor, self._settings), floors == floor
            scores[here] += window.surplus(poses[here], self._settings.fit.neutral_share) / len(
                tracks
            )
        return scores

    def _log_stretch_prior(self, stretches: Array) -> Array:
        limits = self._settings.camera
        sigmas, chances = np.array(limits.stretch_sigmas), (1 - limits.misplaced, limits.misplaced)
        return np.log(np.exp(-0.5 * (stretches[:, None] / sigmas) ** 2) / sigmas @ chances)

    def _windows(self, mode: Hypothesis, state: State) -> dict[Sensor, _Window]:
        return {
            sensor: _Window(track, state, mode.floor, self._settings)
            for sensor, track in state.tracks.items()
        }
