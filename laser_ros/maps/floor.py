"""A map, made ready to be searched."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from laser_ros.arrays import Array
from laser_ros.maps import clouds
from laser_ros.maps.completion import completed
from laser_ros.maps.distance_field import DistanceField
from laser_ros.maps.doorways import DoorwayCaster
from laser_ros.maps.kinds import PLACES, MapKind, kind_features, kind_of
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.maps.outdoors import indoors
from laser_ros.maps.paint import without_paint
from laser_ros.maps.ray_table import CELL_M, pose_grid, render_rings
from laser_ros.maps.rays import RayCaster, cached_for_map


class Floor:
    """A map's candidate positions, the ring of rays around each, and a caster for other poses."""

    def __init__(
        self, occupancy: OccupancyMap, relabel: Callable[[OccupancyMap], OccupancyMap] | None = None
    ) -> None:
        """`relabel` is for a model that tells more kinds of surface apart than the map does."""
        self.semantic = occupancy.labels is not None
        self.error_m = 0.02
        """By how much the map's walls may be off, all together."""
        if clouds.is_cloud(occupancy):
            occupancy, self.error_m = clouds.ridges(occupancy), clouds.ERROR_M
        occupancy = completed(indoors(occupancy if self.semantic else without_paint(occupancy)))
        occupancy = relabel(occupancy) if relabel else occupancy
        self.grid = pose_grid(occupancy)
        self.area_m2 = len(self.grid.cells) * CELL_M**2
        self.caster = (DoorwayCaster if self.semantic else RayCaster)(occupancy)
        self._occupancy = occupancy

    @cached_property
    def kind(self) -> MapKind:
        """What the map shows of the furniture. For labels the network knows only plans and any."""
        kind = kind_of(self.kind_features)
        return MapKind.ANY if self.semantic and kind is not MapKind.PLAN else kind

    @cached_property
    def kind_features(self) -> Array:
        """What tells its `kind`."""
        cells = self.grid.cells[:: len(self.grid.cells) // PLACES + 1]
        return kind_features(self._occupancy, self.caster, replace(self.grid, cells=cells).poses())

    @cached_property
    def rings(self) -> Array:
        """Codes [cells, HEADINGS]."""
        return cached_for_map(
            "rings", self._occupancy, lambda: render_rings(self.caster, self.grid)
        )

    @cached_property
    def distances(self) -> DistanceField:
        """For matching scans."""
        return DistanceField(self._occupancy)
