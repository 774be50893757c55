"""Small maps, and what a perfect lidar or depth camera sees on them."""

from dataclasses import replace

import numpy as np

from laser_ros import planar
from laser_ros.maps.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from laser_ros.sensors.camera import Camera
from laser_ros.sensors.depth import DepthFrame
from laser_ros.sensors.scans import Scan
from support import MOUNTING, SECOND, START, rigid

ANGLES = np.radians(np.arange(-180, 180))
LEVEL = rigid(x=0.1, z=0.2)
DEPTH_CAMERA = Camera(width=120, height=90, fx=60.0, fy=60.0, cx=59.5, cy=44.5)
_CELL_M = 0.05


def floor_of(rooms, obstacles=()):
    """Both are rectangles (x0, y0, x1, y1), in metres from 0.5 on."""
    cells = np.full([round(max(r[i] for r in rooms) / _CELL_M) + 10 for i in (3, 2)], UNKNOWN)
    for boxes, margin, value in (rooms, 1, OCCUPIED), (rooms, 0, FREE), (obstacles, 0, OCCUPIED):
        for x0, y0, x1, y1 in np.rint(np.reshape(boxes, (-1, 4)) / _CELL_M).astype(int):
            cells[y0 - margin : y1 + margin, x0 - margin : x1 + margin] = value
    return OccupancyMap(cells.astype(np.int8), _CELL_M, np.zeros(3))


ROOMS = (0.5, 0.5, 7, 5), (7, 2, 8, 3), (8, 0.5, 11.5, 7.5), (2, 5, 4, 7)
FURNITURE = (0.5, 0.5, 1.5, 2.5), (5, 3.8, 6.2, 5), (3, 0.5, 3.5, 1.2), (10, 4, 11.5, 4.6)
FLAT = floor_of(ROOMS, FURNITURE)
POSE = np.array([3.0, 2.6, 0.3])


def twice(occupancy):
    """The same building again, 12 m to the right."""
    return replace(occupancy, cells=np.tile(occupancy.cells, (1, 2)))


def ranges_on(occupancy, starts, directions):
    """Points and unit vectors are complex."""
    steps = np.arange(0.05, 12, 0.01)
    points = (np.reshape(starts, (-1, 1)) + np.outer(directions, steps)) / _CELL_M
    rows, columns = points.imag.astype(int), points.real.astype(int)
    height, width = occupancy.cells.shape
    hit = occupancy.cells[rows.clip(0, height - 1), columns.clip(0, width - 1)] == OCCUPIED
    return np.where(hit.any(axis=1), steps[hit.argmax(axis=1)] + _CELL_M / 2, np.nan)


def scan_at(pose, t=0.0, on=FLAT, mounting=LEVEL, angles=ANGLES, sweep=(0.0, 0.0, 0.0)):
    """The odometry's frame is the map's, moved."""
    bases = planar.compose(pose, np.outer(np.linspace(0, 1, len(angles)), sweep))
    along = np.column_stack([np.cos(angles), np.sin(angles)]) @ mounting[:2, :2].T @ (1, 1j)
    starts = planar.move(bases, complex(*mounting[:2, 3]))
    ranges = ranges_on(on, starts, along * np.exp(1j * bases[:, 2]))
    ranges += np.random.default_rng(round(10 * abs(t))).normal(0, 0.01, len(ranges))
    return Scan(_stamp(t), ranges, angles, mounting, _odometry(pose), sweep=np.array(sweep))


def depth_at(pose, t=0.0, on=FLAT, mounting=MOUNTING):
    """Every obstacle is 2.5 m high."""
    camera, placed = DEPTH_CAMERA, planar.to_matrix(pose) @ mounting
    rays = camera.unproject(np.indices((camera.height, camera.width))[::-1].reshape(2, -1).T)
    x, y, z = (np.column_stack([rays, np.ones(len(rays))]) @ placed[:3, :3].T).T
    bearings = np.linspace(-np.pi, np.pi, 1441)
    around = ranges_on(on, complex(*placed[:2, 3]), np.exp(1j * bearings))
    walls = around[np.searchsorted(bearings, np.arctan2(y, x))] / np.hypot(x, y)
    levels = np.where(z < 0, -placed[2, 3], 2.5 - placed[2, 3]) / (z + 1e-9)
    depth = np.minimum(walls, levels).reshape(camera.height, camera.width).astype(np.float32)
    return DepthFrame(_stamp(t), depth, camera, mounting, _odometry(pose))


def path(count, start=POSE, step=(0.25, 0.0, -0.04)):
    """Poses, each with its time."""
    poses = [start]
    while len(poses) < count:
        poses.append(planar.compose(poses[-1], np.array(step)))
    return list(zip(poses, np.arange(count) / 2, strict=True))


def is_at(estimate, pose, scale=0.1):
    """Whether it is a fix, by default within 7 cm and 2°."""
    return estimate.localized and planar.is_near(estimate.best.pose, pose, scale)


def _stamp(t):
    return START + round(t * SECOND)


def _odometry(pose):
    return rigid(x=-3, y=1, yaw=2) @ planar.to_matrix(pose)
