"""The work of a frame when every cell of the map is alive."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from laser_ros.belief.grid import Belief
from laser_ros.belief.lattice import Lattice
from laser_ros.laser.extensions.parts import sensor_model_for
from laser_ros.laser.model import Model
from laser_ros.laser.view_batch import ViewBatch
from laser_ros.maps.atlas import Atlas
from laser_ros.maps.floor import Floor
from laser_ros.maps.ray_table import HEADINGS
from laser_ros.odometry import drift
from laser_ros.sensors.frame import Frame
from laser_ros.settings import DEFAULTS

_STEP = np.array([0.2, 0, 0.05])


class WholeMap:
    """One frame's evidence, and a uniform belief."""

    def __init__(self, floor: Floor, model: Model, frame: Frame) -> None:
        lattice = Lattice([floor.grid], model.device)
        cells = torch.arange(len(lattice), device=model.device)
        even = torch.ones(1, 1, device=model.device).expand(len(cells), HEADINGS)
        self._belief = replace(
            Belief.unknown(lattice), cells=cells, probability=even / even.numel(), elsewhere=0.0
        )
        atlas, batch = Atlas([floor], model.device), ViewBatch([frame], frame, False)
        camera = sensor_model_for(model, atlas, DEFAULTS)
        self._measurement, _ = camera.measure(batch, batch.base_from_views[0])
        self.scorer = atlas.scorer

    def score(self) -> Tensor:
        """From the network's tables to a score for each cell and heading."""
        return self._measurement.grid_score(0)(self._belief.cells)

    def step(self) -> Belief:
        """Move, score and weigh."""
        prior = self._belief.moved(_STEP, *drift(_STEP, DEFAULTS))
        return prior.weighed(self._measurement.grid_score(prior.turn)(prior.cells))
