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
        """That of all the floors."""
        kinds = {floor.kind for floor in self.floors}
        return kinds.pop() if len(kinds) == 1 else MapKind.ANY
