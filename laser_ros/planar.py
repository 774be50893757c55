"""Poses in the plane, as arrays whose last axis is (x, y, yaw). All functions broadcast."""

import numpy as np

from laser_ros.arrays import Array

SAME_POSE_M, SAME_POSE_RAD = 0.7, 0.35
"""Poses that are this near are the same answer to where the robot is."""


def wrap(angle: Array) -> Array:
    """The same angle in [-pi, pi)."""
    return angle - 2 * np.pi * np.floor(angle / (2 * np.pi) + 0.5)


def compose(a_from_b: Array, b_from_c: Array) -> Array:
    """a_from_c."""
    cos, sin = np.cos(a_from_b[..., 2]), np.sin(a_from_b[..., 2])
    x, y = b_from_c[..., 0], b_from_c[..., 1]
    yaw = wrap(a_from_b[..., 2] + b_from_c[..., 2])
    a_from_c = np.empty((*yaw.shape, 3))
    a_from_c[..., 0] = a_from_b[..., 0] + cos * x - sin * y
    a_from_c[..., 1] = a_from_b[..., 1] + sin * x + cos * y
    a_from_c[..., 2] = yaw
    return a_from_c


def invert(a_from_b: Array) -> Array:
    """b_from_a."""
    x, y, yaw = a_from_b[..., 0], a_from_b[..., 1], a_from_b[..., 2]
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.stack([-cos * x - sin * y, sin * x - cos * y, wrap(-yaw)], axis=-1)


def between(a_from_b: Array, a_from_c: Array) -> Array:
    """b_from_c."""
    return compose(invert(a_from_b), a_from_c)


def move(a_from_b: Array, points: Array) -> Array:
    """Points x + iy of frame b, in frame a."""
    return a_from_b[..., 0] + 1j * a_from_b[..., 1] + np.exp(1j * a_from_b[..., 2]) * points


def difference(pose: Array, reference: Array) -> Array:
    """`pose - reference` along the axes of their common frame, with the yaw wrapped."""
    delta = pose - reference
    delta[..., 2] = wrap(delta[..., 2])
    return delta


def from_matrix(transform: Array) -> Array:
    """The pose of a 4x4 transform as seen from above."""
    yaw = np.arctan2(transform[1, 0], transform[0, 0])
    return np.array([transform[0, 3], transform[1, 3], yaw])


def to_matrix(pose: Array) -> Array:
    """The 4x4 transform of a pose on the floor."""
    cos, sin = np.cos(pose[2]), np.sin(pose[2])
    return np.array([[cos, -sin, 0, pose[0]], [sin, cos, 0, pose[1]], [0, 0, 1, 0], [0, 0, 0, 1]])


def is_near(poses: Array, pose: Array, scale: float = 1) -> Array:
    """Whether poses are the same answer to where the robot is, or within a multiple of that."""
    x, y, yaw = np.moveaxis(difference(poses, pose), -1, 0)
    return (np.hypot(x, y) < scale * SAME_POSE_M) & (np.abs(yaw) < scale * SAME_POSE_RAD)
