"""What TF gets wrong of the camera, estimated while the robot is localized.

A Kalman filter follows the base by odometry and by single views. A wrong yaw shows as a drift to
the side, a delay as a lag in turns, and a wrong height as rays that are all too short or too long.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import block_diag
from scipy.spatial.transform import Rotation

from laser_ros import planar
from laser_ros.arrays import Array, even_draws
from laser_ros.belief.modes import moments
from laser_ros.estimate import Calibration, Hypothesis, Stage
from laser_ros.laser.measurement import CameraMeasurement
from laser_ros.laser.verticals import pitch_error
from laser_ros.laser.view import HEIGHTS_M, STEEPEST
from laser_ros.laser.view_batch import ViewBatch
from laser_ros.maps.rays import distance_m
from laser_ros.odometry import Odometry, drift, odom_pose
from laser_ros.sensors.frame import Frame
from laser_ros.settings import Settings

_POSE, _OFFSETS = slice(0, 3), slice(3, 7)
_HEIGHT, _PITCH, _YAW, _DELAY, _BIAS = range(3, 8)
_DRAWS = even_draws(768, 4)
_FIRST_SIGMAS = np.array([0.15, 0.15, 0.06])
_ASTRAY = 0.3
"""Beyond this multiple of the same pose from the fix, as after a slip, the base starts afresh."""
_RANGES_BY_HEIGHT = np.log([0.7, 1.5, 3, 6, 11, 22, 45])
_RESPONSES = (0, 16, 17, 16, 15, 8, 2), (0, 17, 24, 35, 41, 33, 0)
"""At those ranges, the distance levels by which the network's rays follow the log height and the
pitch that it is told. They were measured in generated buildings."""
_DISPLACED = 0.33
"""Rays follow two thirds of an error of height, and the pose follows about half of theirs."""
_MOST_OFFSETS = np.array([0.6, 0.2, 0.2, 0.4])
_SAME_CAMERA_RAD, _LONGEST_GAP_S = 0.3, 2.0


@dataclass(frozen=True, eq=False)
class _Gaussian:
    """Over the base's pose, the four offsets, and the network's bias."""

    mean: Array
    covariance: Array

    def observed(self, jacobian: Array, innovation: Array, noise: Array) -> "_Gaussian":
        """After a direct measurement."""
        before = jacobian @ self.covariance @ jacobian.T
        gain = before @ np.linalg.inv(before + noise)
        return self.narrowed(jacobian, gain @ innovation, before - gain @ before)

    def narrowed(self, jacobian: Array, shift: Array, after: Array) -> "_Gaussian":
        """After evidence that has moved some functions of it, and left them this covariance."""
        before = jacobian @ self.covariance @ jacobian.T
        gain = self.covariance @ jacobian.T @ np.linalg.inv(before)
        covariance = self.covariance + gain @ (after - before) @ gain.T
        return _Gaussian(self.mean + gain @ shift, (covariance + covariance.T) / 2)


@dataclass(eq=False)
class SelfCalibration:
    """Of a robot's only camera. It gives up for good if it sees a second, or one that pans."""

    settings: Settings
    is_on: bool
    _remembered: Calibration | None = None
    _state: _Gaussian = field(init=False)
    _base_from_camera: Array | None = None
    _odometry: Odometry | None = None
    _twist: Array = field(default_factory=lambda: np.zeros(3))
    _applied: Array = field(default_factory=lambda: np.zeros(4))
    _last: tuple[CameraMeasurement, Array] | None = None
    """The view that was last learned from, and odom_from_base then."""

    def __post_init__(self) -> None:
        limits = self.settings.self_calibration
        self._state = _Gaussian(
            np.zeros(8), np.diag([1, 1, 1, *limits.sigmas, limits.bias_levels]) ** 2
        )

    @property
    def calibration(self) -> Calibration | None:
        """As it is known by now."""
        if not self.is_on or self._base_from_camera is None:
            return None
        mean, covariance = self._state.mean, self._state.covariance
        return Calibration(mean[_OFFSETS], covariance[_OFFSETS, _OFFSETS], self._base_from_camera)

    def corrected(self, frames: Sequence[Frame]) -> Sequence[Frame]:
        """An update's images, with the offsets that are sure enough."""
        if not (self.is_on and frames and self._see(frames)):
            return frames
        frame, offsets = frames[0], self._state.mean[_OFFSETS]
        sureness = np.abs(offsets) / np.sqrt(self._state.covariance.diagonal()[_OFFSETS])
        shares = np.interp(sureness, self.settings.self_calibration.used_from, (0, 1))
        # A correction must not take the camera out of what the network accepts.
        height, up = (
            frame.base_from_camera[2, 3],
            np.arcsin(frame.base_from_camera[2, 2].clip(-1, 1)),
        )
        shares[0] *= HEIGHTS_M[0] < height * np.exp(offsets[0]) < HEIGHTS_M[1]
        shares[1] *= abs(up + offsets[1]) < STEEPEST - _MOST_OFFSETS[1]
        self._applied = log_height, pitch, yaw, delay_s = shares * offsets
        if not shares.any():
            return frames
        mounting, odom = frame.base_from_camera.copy(), frame.odom_from_base
        heading = _heading(mounting)
        turn = Rotation.from_euler("ZYZ", (heading + yaw, -pitch, -heading))
        mounting[:3, :3] = turn.as_matrix() @ mounting[:3, :3]
        mounting[2, 3] *= np.exp(log_height)
        odom = None if odom is None else odom @ planar.to_matrix(-delay_s * self._twist)
        return [replace(frame, base_from_camera=mounting, odom_from_base=odom)]

    def widened(self, guess: Hypothesis, seen: CameraMeasurement) -> Hypothesis:
        """A pose from the camera's rays, with what is still unknown of the offsets."""
        if guess.stage is not Stage.LASER or not (known := self.calibration):
            return guess
        variances = known.sigmas**2 + (known.offsets - self._applied) ** 2
        x, y, _ = planar.compose(guess.pose * (0, 0, 1), self._twist * (1, 1, 0))
        velocity = np.array([x, y, self._twist[2]])
        position = variances[0] * (_DISPLACED * np.median(distance_m(seen.fans[0].likeliest))) ** 2
        added = np.diag([position, position, variances[2]])
        added += variances[3] * np.outer(velocity, velocity)
        return replace(guess, covariance=guess.covariance + added)

    def restart(self, remembered: Calibration | None) -> None:
        """Forget the pose. What is remembered is taken up at the next image, if TF is as it was."""
        self._last, self._twist, self._remembered = None, np.zeros(3), remembered

    def learn(self, fix: Hypothesis, seen: CameraMeasurement, views: ViewBatch) -> None:
        """From a verified pose of the base, and what the last corrected image showed."""
        limits = self.settings.self_calibration
        if not (self.is_on and self._odometry and len(views.views) == 1):
            return
        novelty = seen.novelty([self._last[0]]) if self._last else 1.0
        if novelty < limits.least_novelty:
            return
        state = self._at(fix, self._odometry.odom_from_base, novelty)
        if fix.stage is Stage.SCAN:
            innovation = planar.difference(fix.pose, state.mean[_POSE])
            state = state.observed(np.eye(8)[_POSE], innovation, 4 * fix.covariance)
        if error := pitch_error(views.pictures[0], views.views[0]):
            innovation = error[0] + self._applied[1] - state.mean[_PITCH]
            # The edges of a sloping roof or a leaning chair agree with each other too.
            noise = max(error[1], innovation**2 / 4) / novelty
            state = state.observed(np.eye(8)[[_PITCH]], np.array([innovation]), np.array([[noise]]))
        state = self._after_rays(state, seen, views.mountings[0], fix.floor, novelty)
        state.mean[_OFFSETS] = state.mean[_OFFSETS].clip(-_MOST_OFFSETS, _MOST_OFFSETS)
        self._state, self._last = state, (seen, self._odometry.odom_from_base)

    def _see(self, frames: Sequence[Frame]) -> bool:
        """Note the mounting and the speed. Returns whether it is still the only camera."""
        frame, before, known = frames[0], self._odometry, self._remembered
        mounting = frame.base_from_camera
        earlier = mounting if self._base_from_camera is None else self._base_from_camera
        turned = abs(math.remainder(_heading(mounting) - _heading(earlier), math.tau))
        self.is_on = len(frames) == 1 and turned < _SAME_CAMERA_RAD and not frame.camera.panorama
        if known and np.allclose(known.base_from_camera, mounting, atol=2e-3):
            limits = self.settings.self_calibration
            covariance = (
                known.covariance + np.diag(limits.restart_wander * np.array(limits.sigmas)) ** 2
            )
            covariance = block_diag(np.eye(3), covariance, limits.bias_levels**2)
            self._state, self._last = (
                _Gaussian(
                    np.pad(known.offsets.clip(-_MOST_OFFSETS, _MOST_OFFSETS), (3, 1)), covariance
                ),
                None,
            )
        self._base_from_camera, self._remembered, odom = mounting, None, odom_pose(frame)
        self._odometry = None if odom is None else Odometry(frame.stamp_ns, odom)
        self._twist = np.zeros(3)
        seconds = (frame.stamp_ns - before.stamp_ns) / 1e9 if before else 0
        if before and odom is not None and 0 < seconds < _LONGEST_GAP_S:
            self._twist = -planar.between(odom, before.odom_from_base) / seconds
        return self.is_on

    def _at(self, fix: Hypothesis, odom_from_base: Array, novelty: float) -> _Gaussian:
        """The state, moved on by odometry or else put at the fix."""
        limits, mean = self.settings.self_calibration, self._state.mean.copy()
        jacobian, variances = np.eye(8), _FIRST_SIGMAS**2
        if self._last:
            step = planar.between(self._last[1], odom_from_base)
            mean[_POSE] = planar.compose(mean[_POSE], step)
            x, y = (mean - self._state.mean)[:2]
            jacobian[:2, 2], variances = (-y, x), np.array(drift(step, self.settings))[[0, 0, 1]]
        if not (self._last and planar.is_near(mean[_POSE], fix.pose, _ASTRAY)):
            mean[_POSE], jacobian[_POSE], variances = fix.pose, 0, _FIRST_SIGMAS**2
        wander = novelty * (limits.wander * np.array([*limits.sigmas, 0])) ** 2
        covariance = jacobian @ self._state.covariance @ jacobian.T
        return _Gaussian(mean, covariance + np.diag([*variances, *wander]))

    def _after_rays(
        self, state: _Gaussian, seen: CameraMeasurement, mounting: Array, floor: int, novelty: float
    ) -> _Gaussian:
        """The view tells its own pose and stretch, which are found by importance sampling."""
        (fan,) = seen.fans
        ranges = np.log(distance_m(fan.likeliest) / fan.view.height_m)
        responses = [np.interp(ranges, _RANGES_BY_HEIGHT, each).mean() for each in _RESPONSES]

        def predicted(each: Array) -> Array:
            base = planar.compose(each[_POSE], -each[_DELAY] * self._twist)
            view = planar.compose(base, mounting + np.array([0, 0, each[_YAW] - self._applied[2]]))
            stretch = (each[[_HEIGHT, _PITCH]] - self._applied[:2]) @ responses + each[_BIAS]
            return np.append(view, stretch)

        centre = predicted(state.mean)
        nudged = np.array([predicted(state.mean + each) for each in 1e-4 * np.eye(8)])
        jacobian = planar.difference(nudged, centre).T / 1e-4
        offsets = _DRAWS @ np.linalg.cholesky(jacobian @ state.covariance @ jacobian.T).T
        score = seen.pose_score(floor, [seen], planar.invert(fan.eye_from_view)[None])
        log_weights = seen.fit_gain * novelty * score(centre + offsets, 0)[:, 0]
        return state.narrowed(jacobian, *moments(offsets, np.exp(log_weights - log_weights.max())))


def _heading(base_from_camera: Array) -> float:
    return float(np.arctan2(base_from_camera[1, 2], base_from_camera[0, 2]))
