"""PnP with RANSAC, for a camera whose height and tilt are nearly known."""

from dataclasses import dataclass

import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.scr.projection import directions, linearize

_TRIALS = 400
_INLIER_SIGMAS = 3.0


@dataclass(frozen=True, eq=False)
class Matches:
    """Rays of one image, each paired with a point of the map. The likeliest are first."""

    rays: Array
    points: Array
    ray_sigmas: Array
    point_covariances: Array
    """[m, 3, 3]."""

    def __len__(self) -> int:
        return len(self.rays)


@dataclass(frozen=True, eq=False)
class Solution:
    """A 6D pose that fits some matches."""

    pose_6d: Array
    covariance: Array
    """3x3, of the base's pose."""
    inliers: Array
    """Which of the matches."""

    @property
    def support(self) -> int:
        """The number of inliers."""
        return int(self.inliers.sum())

    @property
    def pose(self) -> Array:
        """map_from_base."""
        return np.append(self.pose_6d[:2], planar.wrap(self.pose_6d[2]))


def propose(matches: Matches, mounting: Array, tolerance: float, most: int) -> list[Array]:
    """Up to `most` 6D poses, well apart, with the most matches within `tolerance` radians."""
    if len(matches) < 3:
        return []
    bearings = directions(matches.rays) @ mounting[:3, :3].T
    origin = np.append(matches.points[:, :2].mean(axis=0), mounting[2, 3])
    points = matches.points - origin
    picks = (len(matches) * np.random.default_rng(0).random((_TRIALS, 3)) ** 2).astype(int)
    picks[::2, 2] = picks[::2, 0]  # Two points are enough, unless both are at the camera's height.
    turn, shift = _solve(bearings[picks], points[picks])

    flat = (turn[:, None] * (points[:, 0] + 1j * points[:, 1]) + shift[:, None]).astype(
        np.complex64
    )
    along = flat.real * bearings[:, 0] + flat.imag * bearings[:, 1] + points[:, 2] * bearings[:, 2]
    cosines = along / np.sqrt(np.abs(flat) ** 2 + points[:, 2] ** 2 + 1e-12)
    votes = np.maximum(1 - 2 * (1 - cosines) / tolerance**2, 0).sum(axis=1)

    bases = (-shift - complex(*mounting[:2, 3])) / turn + complex(*origin[:2])
    poses = np.column_stack([bases.real, bases.imag, -np.angle(turn)])
    poses_6d: list[Array] = []
    while len(poses_6d) < most and votes.max() > 0:
        best = poses[votes.argmax()]
        poses_6d.append(np.concatenate([best, np.zeros(3)]))
        votes[planar.is_near(poses, best)] = 0
    return poses_6d


def _solve(bearings: Array, points: Array) -> tuple[Array, Array]:
    """For each sample, the turn and shift (both complex) that put its points on their bearings.

    That a point is parallel to its sight is linear in (cos, sin, x, y).
    """
    x, y, z = np.moveaxis(points, 2, 0)
    one, zero = np.ones_like(x), np.zeros_like(x)
    basis = np.array(
        [(x, y, zero), (-y, x, zero), (one, zero, zero), (zero, one, zero), (zero, zero, z)]
    )
    rows = np.cross(bearings, np.moveaxis(basis, 1, 3)).reshape(5, len(points), -1)
    normal = np.einsum("itk,jtk->tij", rows, rows) + 1e-9 * np.eye(5)
    cos, sin = np.linalg.solve(normal[:, :4, :4], -normal[:, :4, 4:])[:, :2, 0].T
    turn = np.exp(1j * np.arctan2(sin, cos))
    known = np.column_stack([turn.real, turn.imag, np.ones(len(turn))])[..., None]
    shift = np.linalg.solve(normal[:, 2:4, 2:4], -normal[:, 2:4, [0, 1, 4]] @ known)[..., 0]
    return turn, shift[:, 0] + 1j * shift[:, 1]


def polish(
    matches: Matches, mounting: Array, pose_6d: Array, mounting_sigmas: Array, slack: float
) -> Solution:
    """Robust Gauss-Newton. Errors are first allowed `slack` times their sigmas.

    `mounting_sigmas` is the standard deviation of the camera's z, roll and pitch.
    """
    prior = np.diag(np.concatenate([np.full(3, 1e-2), mounting_sigmas**-2.0]))
    ray_covariances = matches.ray_sigmas[:, None, None] ** 2 * np.eye(2)
    seen_by = np.zeros(len(matches), int)
    for scale in np.maximum(slack * 0.6 ** np.arange(7), 1):
        rays, by_pose, by_point = linearize(pose_6d[None], mounting[None], seen_by, matches.points)
        spread = ray_covariances + by_point @ matches.point_covariances @ by_point.swapaxes(1, 2)
        whiten = _whiteners(spread)
        errors, jacobian = (whiten @ (matches.rays - rays)[..., None])[..., 0], whiten @ by_pose
        squared = (errors**2).sum(axis=1)
        weights = (1 + squared / (_INLIER_SIGMAS * scale) ** 2) ** -2.0
        weighted = (jacobian * weights[:, None, None]).reshape(-1, 6).T
        information = weighted @ jacobian.reshape(-1, 6) + prior
        pull = weighted @ errors.ravel() - prior[:, 3:] @ pose_6d[3:]
        pose_6d = pose_6d + np.linalg.solve(information, pull)
    return Solution(pose_6d, np.linalg.inv(information)[:3, :3], squared < _INLIER_SIGMAS**2)


def _whiteners(covariances: Array) -> Array:
    """The inverse Cholesky factors of 2x2 matrices, several times faster than LAPACK gives them."""
    a, b, d = covariances[:, 0, 0], covariances[:, 0, 1], covariances[:, 1, 1]
    rest = np.maximum(d - b * b / a, 1e-12) ** -0.5
    return np.stack([a**-0.5, 0 * a, -b / a * rest, rest], axis=1).reshape(-1, 2, 2)
