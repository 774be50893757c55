"""What the optional parts learn from: rings that the model has already described."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.laser.cutting import cut
from laser_ros.laser.model import Model
from laser_ros.laser.view import View, view_of
from laser_ros.maps.kinds import MapKind
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.research.simulation.mapping import make_map
from laser_ros.research.simulation.panoramas import panorama, standpoints
from laser_ros.research.simulation.studio import Studio
from laser_ros.research.training.generation import TRAINING

_KINDS = "home", "office", "home", "lab", "hospital", "shop"
PLACES = 8


@dataclass(frozen=True, eq=False)
class Example:
    """One map of a building, and the four views of each of a few panoramas."""

    occupancy: OccupancyMap
    eyes: Array
    """[views, 3]."""
    views: Sequence[View]
    rings: Tensor
    """[views, 2, COLUMNS, DIMENSIONS]."""

    @property
    def semantic(self) -> bool:
        """Whether the map has labels."""
        return self.occupancy.labels is not None


def gather(model: Model, studio: Studio, index: int, seed: int) -> list[Example]:
    """A new building, on a lidar's map and on a labelled plan."""
    rng = np.random.default_rng([TRAINING, seed, index, len(_KINDS)])
    building = studio.build(rng, _KINDS[index % len(_KINDS)])
    poses, heights = standpoints(rng, building, PLACES)
    panoramas = [panorama(studio, rng, *each) for each in zip(poses, heights, strict=True)]
    pictures, views, mountings = zip(*(view_of(p) for f in panoramas for p in cut(f)), strict=True)
    eyes = planar.compose(poses.repeat(4, axis=0), np.array(mountings))
    rings = torch.stack([model.describe(*each)[0] for each in zip(pictures, views, strict=True)])
    maps = [make_map(rng, building, style, poses[:, :2]) for style in ("lidar", "semantic")]
    return [Example(occupancy, eyes, views, rings[:, MapKind.ANY].clone()) for occupancy in maps]
