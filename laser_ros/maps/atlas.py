"""All the floors that one localizer searches."""

from collections.abc import Sequence
from functools import cached_property

import torch

from laser_ros.maps.floor import Floor
from laser_ros.maps.kinds import MapKind
from laser_ros.maps.scoring import Scorer


class Atlas:
    """The floors, and one scorer over all their cells. Every sensor shares it."""

    def __init__(self, floors: Sequence[Floor], device: torch.device) -> None:
        self.floors, self.device = floors, device
        self.errors_m = [floor.error_m for floor in floors]
        self.area_m2 = sum(floor.area_m2 for floor in floors)
        self.scorer = Scorer([floor.rings for floor in floors], device)

    @cached_property
    def kind(self) -> MapKind:
        """That of all the floors. Slices and bands are alike, so among those the largest's."""
        kinds = {floor.kind for floor in self.floors}
        if len(kinds) > 1 and kinds != {MapKind.SLICE, MapKind.BAND}:
            return MapKind.ANY
        return max(self.floors, key=lambda floor: floor.area_m2).kind
