"""Points of the map as a camera sees them.

A 6D pose is the base's (x, y, yaw), then how far the camera is from where TF has it: (z, roll,
pitch). A ray is where a line of sight meets the camera's plane z = 1.
"""

import numpy as np

from laser_ros.arrays import Array

_NEAREST_M = 0.05


def map_from_camera(poses_6d: Array, mountings: Array) -> tuple[Array, Array]:
    """Rotations [n, 3, 3] and centres [n, 3], from poses_6d [n, 6] and each base_from_camera."""
    # About z, then the new x, then the new y. SciPy takes ten times as long over one pose.
    (cz, cx, cy), (sz, sx, sy) = (f(poses_6d[:, [2, 4, 5]].T) for f in (np.cos, np.sin))
    tilted = np.array(
        [
            [cz * cy - sz * sx * sy, -sz * cx, cz * sy + sz * sx * cy],
            [sz * cy + cz * sx * sy, cz * cx, sz * sy - cz * sx * cy],
            [-cx * sy, sx, cx * cy],
        ]
    ).transpose(2, 0, 1)
    offsets = (mountings[:, 0, 3] + 1j * mountings[:, 1, 3]) * np.exp(1j * poses_6d[:, 2])
    centres = poses_6d[:, [0, 1, 3]] + np.column_stack(
        [offsets.real, offsets.imag, mountings[:, 2, 3]]
    )
    return tilted @ mountings[:, :3, :3], centres


def directions(rays: Array) -> Array:
    """Unit vectors [..., 3] in the camera's frame."""
    lines = np.concatenate([rays, np.ones_like(rays[..., :1])], axis=-1)
    return lines / np.linalg.norm(lines, axis=-1, keepdims=True)


def project(in_camera: Array) -> Array:
    """Rays [..., 2]. A point behind the camera goes far outside any image."""
    depth = in_camera[..., 2:]
    return np.where(depth > _NEAREST_M, in_camera[..., :2] / np.maximum(depth, _NEAREST_M), 1e3)


def linearize(
    poses_6d: Array, mountings: Array, seen_by: Array, points: Array
) -> tuple[Array, Array, Array]:
    """The rays [m, 2] of points, and their Jacobians by pose [m, 2, 6] and point [m, 2, 3].

    `seen_by` [m] is the index of each point's pose_6d.
    """
    rotations, centres = (part[seen_by] for part in map_from_camera(poses_6d, mountings))
    apart = points - centres
    in_camera = np.einsum("mji,mj->mi", rotations, apart)
    rays, depth = project(in_camera), in_camera[:, 2, None, None]
    by_point = rotations[:, :, :2].swapaxes(1, 2) - rays[..., None] * rotations[:, None, :, 2]
    by_point *= (depth > _NEAREST_M) / np.maximum(depth, _NEAREST_M)

    # How the point moves, as the camera sees it, with each part of the pose.
    x, y, yaw = poses_6d[seen_by, :3].T
    cos, sin, (ax, ay, az) = np.cos(yaw), np.sin(yaw), apart.T
    motion = np.zeros((len(points), 3, 6))
    motion[:, [0, 1, 2], [0, 1, 3]] = -1
    motion[:, 0, 2], motion[:, 1, 2] = points[:, 1] - y, x - points[:, 0]
    motion[:, :, 4] = np.column_stack([-sin * az, cos * az, sin * ax - cos * ay])
    motion[:, :, 5] = np.column_stack([-cos * az, -sin * az, cos * ax + sin * ay])
    return rays, by_point @ motion, by_point
