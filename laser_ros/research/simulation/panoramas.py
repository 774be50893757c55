"""Panoramas of a generated building."""

import numpy as np
from numpy.random import Generator

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.research.simulation.building import Building
from laser_ros.research.simulation.cameras import SimulatedCamera
from laser_ros.research.simulation.optics import degrade
from laser_ros.research.simulation.studio import Studio
from laser_ros.sensors.camera import Camera
from laser_ros.sensors.frame import Frame

SIZE = 448, 336
"""What a studio needs to draw each side of a panorama at."""
_CAMERA = Camera.equirectangular(1344, 672)
_HEIGHTS_M = 0.3, 1.7


def standpoints(rng: Generator, building: Building, count: int) -> tuple[Array, Array]:
    """Poses [count, 3] anywhere that a person can stand, and a camera's height at each."""
    yaws, heights = rng.uniform(-np.pi, np.pi, count), rng.uniform(*_HEIGHTS_M, count)
    return np.column_stack([rng.choice(building.places(1.95), count), yaws]), heights


def panorama(studio: Studio, rng: Generator, pose: Array, height_m: float) -> Frame:
    """Of the building that the studio has loaded, with exact calibration and no odometry."""
    mounting = SimulatedCamera(360, height_m).base_from_camera
    image = studio.renderer.draw_around(_CAMERA, planar.to_matrix(pose) @ mounting, 0.45)
    return Frame(0, degrade(rng, image), _CAMERA, mounting)
