"""Depth cameras, with the flaws of real ones."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from laser_ros.arrays import Array
from laser_ros.sensors.camera import Camera, optical_rotation

SHRINK = 3
"""A depth image has a third of the colour image's width and height."""


@dataclass(frozen=True)
class SimulatedDepthCamera:
    """It is aligned with the colour camera, and sees through glass as that does."""

    reach_m: tuple[float, float]
    noise: float
    """A depth's standard deviation, over its square."""
    scale: float
    darkest: float
    """Surfaces that look darker than this grey give no reading."""
    hole_share: float

    def depth(
        self, rng: Generator, image: Array, log_range: Array, camera: Camera, tilt: Array
    ) -> Array:
        """From the renderer's two pictures. `tilt` is the camera's pitch and roll, in radians."""
        size = camera.width, camera.height
        rays = camera.unproject(np.indices(size[::-1])[::-1].reshape(2, -1).T)
        directions = np.column_stack([rays, np.ones(len(rays))]) @ optical_rotation(*tilt).T
        # Shrinking mixes the two sides of an edge, as real sensors do.
        depth = np.exp(cv2.resize(log_range, size)) / np.hypot(*directions.T[:2]).reshape(
            size[::-1]
        )
        ripples, holes = (
            cv2.resize(rng.standard_normal(shape), size, interpolation=cv2.INTER_CUBIC)
            for shape in ((30, 40), (6, 8))
        )
        depth = depth * (self.scale + self.noise * depth * ripples)
        is_dark = cv2.resize(image, size).max(axis=2) < self.darkest
        is_lost = is_dark | (holes > np.quantile(holes, 1 - self.hole_share))
        in_reach = (depth > self.reach_m[0]) & (depth < self.reach_m[1])
        return np.where(in_reach & ~is_lost, depth, np.nan).astype(np.float32)


def random_depth_camera(rng: Generator) -> SimulatedDepthCamera:
    """Anything from a short-sighted time-of-flight sensor to a stereo pair."""
    return SimulatedDepthCamera(
        reach_m=(rng.uniform(0.2, 0.6), rng.choice([4, 6, 8, 10])),
        noise=rng.uniform(0.001, 0.008),
        scale=rng.normal(1, 0.01),
        darkest=rng.uniform(0, 35),
        hole_share=0.2 * rng.random() ** 2,
    )
