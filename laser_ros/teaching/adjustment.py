"""Triangulation and bundle adjustment, which turn tracks into landmarks and correct the poses."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import solve

from laser_ros.arrays import Array
from laser_ros.progress import Progress
from laser_ros.scr.projection import linearize
from laser_ros.scr.site import LEAST_POSE_SIGMAS
from laser_ros.teaching.tracks import Correspondences, link

_FIRST_SIGMAS = np.array([0.04, 0.04, 0.02, 0.01, 0.01, 0.01])
_TOLERANCES = 0.05, 0.015, 0.004, 0.0
"""Radians by which lines of sight may miss, beyond their noise, in each round."""
_VAGUEST = 0.12
"""The largest standard deviation of a landmark, over its distance."""


@dataclass(frozen=True, eq=False)
class Structure:
    """The corrected poses, and the points that they saw."""

    poses_6d: Array
    sigmas: Array
    """[6]: the typical error of the poses as they were given."""
    points: Array
    covariances: Array
    keypoints: Array
    """[observations]: indices into the correspondences."""
    owners: Array
    """[observations]: indices of points."""


def reconstruct(
    correspondences: Correspondences, poses: Array, mountings: Array, progress: Progress
) -> Structure:
    """The given poses are priors, trusted as far as the images confirm them."""
    given = np.column_stack([poses, np.zeros_like(poses)])
    poses_6d, sigmas = given, _FIRST_SIGMAS
    for tolerance in progress(_TOLERANCES, "Triangulating landmarks"):
        tracks = link(correspondences, poses_6d, mountings, tolerance)
        points, covariances, keypoints, owners = _triangulate(
            correspondences, tracks, poses_6d, mountings, tolerance
        )
        if not tolerance or not len(points):
            continue
        seen = (
            correspondences.frames[keypoints],
            correspondences.rays[keypoints],
            correspondences.sigmas[keypoints],
        )
        for slack in tolerance * 0.5 ** np.arange(1, 5):
            poses_6d, points = _adjust(
                poses_6d, points, given, sigmas, mountings, owners, *seen, slack
            )
        moved = np.abs(poses_6d - given)[np.bincount(seen[0], minlength=len(given)) >= 10]
        if len(moved):
            sigmas = np.maximum(1.48 * np.median(moved, axis=0), LEAST_POSE_SIGMAS)
    return Structure(poses_6d, sigmas, points, covariances, keypoints, owners)


def _sum_by(index: Array, values: Array, count: int) -> Array:
    """Add up the rows of `values` that share an index."""
    adder = sparse.csr_matrix(
        (np.ones(len(index)), (index, np.arange(len(index)))), (count, len(index))
    )
    return (adder @ values.reshape(len(index), np.prod(values.shape[1:], dtype=int))).reshape(
        count, *values.shape[1:]
    )


def _triangulate(
    correspondences: Correspondences,
    tracks: Array,
    poses_6d: Array,
    mountings: Array,
    tolerance: float,
) -> tuple[Array, Array, Array, Array]:
    """The points nearest to their tracks' lines, their covariances, and the keypoints that fit."""
    keypoints = np.flatnonzero(np.bincount(tracks)[tracks] >= 2)
    names, owners = np.unique(tracks[keypoints], return_inverse=True)
    starts, ways = (part[keypoints] for part in correspondences.lines(poses_6d, mountings))
    sigmas = correspondences.sigmas[keypoints]
    across = np.eye(3) - ways[:, :, None] * ways[:, None]
    # A faint pull to 3 m along each line keeps parallel lines solvable.
    pull, faint = starts + 3 * ways, 1e-7 * np.eye(3)
    weights = np.ones(len(keypoints))
    for _ in range(5):
        matrices = weights[:, None, None] * (across + faint)
        information = _sum_by(owners, matrices, len(names)) + 1e-12 * np.eye(3)
        points = np.linalg.solve(
            information, _sum_by(owners, matrices @ pull[..., None], len(names))
        )[..., 0]
        apart = points[owners] - starts
        depths = np.maximum((apart * ways).sum(axis=1), 0.01)
        misses = (
            np.linalg.norm(apart - depths[:, None] * ways, axis=1)
            / depths
            / (3 * sigmas + tolerance)
        )
        weights = 1 / (1 + 4 * misses**2) ** 2 / (sigmas * np.maximum(depths, 0.3)) ** 2
    fits = (misses < 1) & (depths > 0.15)
    information = _sum_by(
        owners, (fits / (sigmas * depths) ** 2)[:, None, None] * across, len(names)
    )
    covariances = np.linalg.inv(information + 1e-4 * np.eye(3))
    vague = np.sqrt(np.trace(covariances, axis1=1, axis2=2))[owners] / depths > _VAGUEST
    fits &= (_sum_by(owners, fits & ~vague, len(names)) >= 2)[owners]
    kept, owners = np.unique(owners[fits], return_inverse=True)
    return points[kept], covariances[kept], keypoints[fits], owners


def _adjust(
    poses_6d: Array,
    points: Array,
    given: Array,
    given_sigmas: Array,
    mountings: Array,
    owners: Array,
    frames: Array,
    rays: Array,
    ray_sigmas: Array,
    slack: float,
) -> tuple[Array, Array]:
    """One robust Gauss-Newton step, with the points eliminated by the Schur complement."""
    projected, by_pose, by_point = linearize(poses_6d, mountings, frames, points[owners])
    errors = rays - projected
    # Neighbouring keypoints err together, so each counts for less than its sigma says.
    roots = 0.5 / ray_sigmas / (1 + (errors**2).sum(axis=1) / (2 * ray_sigmas + slack) ** 2)
    by_pose, by_point = by_pose * roots[:, None, None], by_point * roots[:, None, None]
    errors = (errors * roots[:, None])[..., None]
    stance_t, point_t = by_pose.swapaxes(1, 2), by_point.swapaxes(1, 2)
    count, offsets = len(poses_6d), given - poses_6d
    prior = 1 / (given_sigmas**2 + offsets**2 / 9)

    inverses = np.linalg.inv(_sum_by(owners, point_t @ by_point, len(points)) + np.eye(3))
    point_pull = _sum_by(owners, point_t @ errors, len(points))
    order, starts = (
        np.argsort(frames, kind="stable"),
        np.append(0, np.bincount(frames, minlength=count).cumsum()),
    )

    def by_frame_and_point(blocks: Array) -> sparse.bsr_matrix:
        return sparse.bsr_matrix(
            (blocks[order], owners[order], starts), (6 * count, 3 * len(points))
        )

    mixed = stance_t @ by_point
    coupling, reducer = by_frame_and_point(mixed), by_frame_and_point(mixed @ inverses[owners])
    reduced = -(reducer @ coupling.T).toarray()
    own = _sum_by(frames, stance_t @ by_pose, count) + prior[:, None] * np.eye(6)
    reduced.reshape(count, 6, count, 6)[np.arange(count), :, np.arange(count)] += own
    pull = _sum_by(frames, stance_t @ errors, count)[..., 0] + prior * offsets
    step = solve(
        reduced, pull.ravel() - reducer @ point_pull.ravel(), assume_a="pos", overwrite_a=True
    )
    moves = inverses @ (point_pull - (coupling.T @ step).reshape(-1, 3, 1))
    return poses_6d + step.reshape(-1, 6), points + moves[..., 0]
