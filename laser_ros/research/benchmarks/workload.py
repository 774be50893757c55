"""What is timed: a map, frames on it, and the settings that every interface shares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np

from laser_ros import planar
from laser_ros.estimate import Estimate
from laser_ros.laser.model import Model
from laser_ros.laser.storage import load_model
from laser_ros.localizer import Localizer
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.research.simulation.cameras import SimulatedCamera
from laser_ros.sensors.frame import Frame

EPISODE = 15
"""The frames of one global search."""


@dataclass(frozen=True, eq=False)
class Workload:
    """It can be sent to another process."""

    occupancy: OccupancyMap
    frames: Sequence[Frame]
    model: Path | None = None
    backbone: Path | None = None
    device: str | None = None

    def load(self) -> Model:
        """The model, with its runtime made."""
        model = load_model(self.model, self.backbone, self.device)
        model.runtime()
        return model

    def player(self, localizer: Localizer) -> Callable[[], Estimate]:
        """Each call localizes the next frame, and each episode starts from no knowledge."""
        # The first calls compile code and reserve memory.
        for frame in self.frames[:2]:
            localizer.update(frame)
        upcoming = cycle(enumerate(self.frames))

        def play() -> Estimate:
            index, frame = next(upcoming)
            if index % EPISODE == 0:
                localizer.reset()
            return localizer.update(frame)

        return play


def noise_frames(count: int) -> list[Frame]:
    """A drive with a 640x480 camera that is 90° wide. No pose fits it, so the search never ends."""
    rig, rng = SimulatedCamera(90, 0.5), np.random.default_rng(0)
    return [
        Frame(
            (index + 1) * 500_000_000,
            rng.integers(0, 256, (30, 40, 3), np.uint8).repeat(16, axis=0).repeat(16, axis=1),
            rig.camera(640, 480),
            rig.base_from_camera,
            planar.to_matrix(index * np.array([0.2, 0, 0.05])),
        )
        for index in range(count)
    ]


def generated_drive(count: int) -> tuple[OccupancyMap, list[Frame]]:
    """The map of a generated office, and a drive through it."""
    from laser_ros.research.simulation.driving import simulate_drive
    from laser_ros.research.simulation.studio import Studio

    drive = simulate_drive(
        Studio(), np.random.default_rng([3, 0]), "office", "lidar", SimulatedCamera(87, 0.6), count
    )
    return drive.occupancy, drive.frames
