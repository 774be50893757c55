"""The node's maps, from files and from the topics `map` and `map_labels`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from nav_msgs.msg import OccupancyGrid

from laser_ros.errors import LaserRosError
from laser_ros.handover.floors import is_edit, matching_floor
from laser_ros.maps.labels import with_labels
from laser_ros.maps.loading import from_grid, load_map
from laser_ros.ros.entities import Entities, latched
from laser_ros.ros.health import Health
from laser_ros.ros.parameters import Parameters
from laser_ros.ros.worker import Floors, Worker


class MapSources:
    """Keeps the worker on the newest maps. Its owner sets the two callbacks."""

    def __init__(
        self, entities: Entities, parameters: Parameters, worker: Worker, health: Health
    ) -> None:
        self._worker, self._health = worker, health
        self._names, self.frame_id = parameters.map, parameters.map_frame
        self._files = [load_map(Path(name).expanduser()) for name in self._names]
        self._grid = self._labels = None
        self._floors: Floors | None = None
        self._is_edit = False
        """Whether those are the ones before them, with small changes."""
        self.served_floor: int | None = 0 if len(self._files) < 2 else None
        """The floor that is on the topic `map`, where a filter takes its own from."""
        self.on_new_floors: Callable[[], None] = lambda: None
        self.on_new_served_map: Callable[[], None] = lambda: None
        if len(self._files) != 1:
            entities.subscribe(OccupancyGrid, "map", self._receive_map, latched())
        if len(self._files) < 2:
            entities.subscribe(OccupancyGrid, "map_labels", self._receive_labels, latched())
        self._apply()

    def _receive_map(self, queued: list[Any]) -> None:
        previous, message = self._grid, queued[-1]
        self._grid = message
        if _is_same(previous, message):
            return
        if self._files:
            try:
                self.served_floor = matching_floor(from_grid(message), self._files)
            except LaserRosError:
                self.served_floor = None
        else:
            self.frame_id = message.header.frame_id or self.frame_id
            self._apply()
        if previous and (self._files or not self._is_edit):
            self.on_new_served_map()

    def _receive_labels(self, queued: list[Any]) -> None:
        previous, self._labels = self._labels, queued[-1]
        if not _is_same(previous, self._labels):
            self._apply()

    def _apply(self) -> None:
        before, self._floors, problem = self._floors, None, ""
        try:
            maps = self._files or ([from_grid(self._grid)] if self._grid else [])
            if maps and self._labels:
                maps = [with_labels(maps[0], self._labels)]
        except LaserRosError as error:
            maps, problem = [], str(error)
        self._is_edit = bool(
            maps
            and before
            and before.frame_id == self.frame_id
            and is_edit(before.maps[0], maps[0])
        )
        self._floors = Floors(maps, self._names or ("",), self.frame_id) if maps else None
        self._worker.set_floors(self._floors, self._is_edit)
        self._health.map_error = problem or self._health.map_error
        self.on_new_floors()


def _is_same(previous: Any, message: Any) -> bool:
    """Some servers repeat their map, which is no reason to forget."""

    def content(grid: Any) -> tuple[Any, ...]:
        info = grid.info
        return grid.header.frame_id, info.width, info.resolution, info.origin, grid.data

    return previous is not None and content(previous) == content(message)
