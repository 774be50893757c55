"""Cameras as robots carry them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from laser_ros.arrays import Array
from laser_ros.sensors.camera import Camera, optical_rotation


@dataclass(frozen=True)
class SimulatedCamera:
    """A pinhole camera above the base. Angles are in degrees, and a positive pitch looks up."""

    field_of_view: float
    height_m: float
    pitch: float = 0.0
    roll: float = 0.0
    aspect: float = 4 / 3

    def camera(self, width: int, height: int) -> Camera:
        """Its calibration, with the picture stretched to this size."""
        focal = 0.5 / np.tan(np.radians(self.field_of_view) / 2)
        centre = (width - 1) / 2, (height - 1) / 2
        return Camera(width, height, focal * width, focal * self.aspect * height, *centre)

    @property
    def base_from_camera(self) -> Array:
        """4x4."""
        transform = np.eye(4)
        transform[:3, :3] = optical_rotation(*np.radians([self.pitch, self.roll]))
        transform[2, 3] = self.height_m
        return transform

    def miscalibrated(self, rng: Generator) -> "SimulatedCamera":
        """What its owner believes it to be."""
        field, height, pitch, roll = rng.standard_normal(4) * 1.5 * rng.random()
        return SimulatedCamera(
            self.field_of_view * (1 + 0.006 * field),
            self.height_m * (1 + 0.015 * height),
            self.pitch + 0.6 * pitch,
            self.roll + 0.6 * roll,
            self.aspect,
        )


def random_camera(rng: Generator) -> SimulatedCamera:
    """Anything from a vacuum cleaner's camera to a humanoid's, or a view cut from a panorama."""
    height = 0.1 + 1.8 * rng.random() ** 1.25
    if rng.random() < 0.06:
        return SimulatedCamera(
            rng.choice([90, 90, 120]), height, aspect=rng.choice([1, 1, 0.75, 4 / 3])
        )
    level = rng.random() < 0.65 - 0.25 * height
    pitch = rng.normal(0, 2) if level else rng.triangular(-25 - 17 * height, -10 * height, 27)
    roll = rng.normal(0, rng.choice([0.5, 4, 20], p=[0.55, 0.39, 0.06]))
    aspect = rng.choice(
        [4 / 3, 16 / 9, 3 / 2, 0.55 * 4 ** rng.random()], p=[0.45, 0.27, 0.13, 0.15]
    )
    return SimulatedCamera(
        rng.triangular(40, 65, 135), height, pitch, np.clip(roll, -45, 45), aspect
    )
