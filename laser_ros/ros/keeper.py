"""The node's memory file: read at the start, and written seldom enough for an SD card."""

import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from laser_ros.errors import LaserRosError
from laser_ros.estimate import Prior
from laser_ros.handover.fix import Fix
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.memory import Memory, WriteSchedule
from laser_ros.ros.health import Health


class Keeper:
    """A file that cannot be read or written is reported, and the node goes on."""

    def __init__(
        self,
        path: Path,
        maps: Sequence[OccupancyMap],
        last_fix: Callable[[], Prior | None],
        health: Health,
    ) -> None:
        self._memory, self._last_fix, self._health = Memory(path, maps), last_fix, health
        self._schedule, self._writing = WriteSchedule(), threading.Lock()

    def read(self) -> list[Prior]:
        """What the file holds for these maps."""
        self._health.memory_error = ""
        try:
            return list(filter(None, [self._memory.read()]))
        except LaserRosError as error:
            self._health.memory_error = str(error)
            return []

    def see(self, fix: Fix) -> None:
        """Take a verified pose."""
        if self._schedule.is_due(fix, time.monotonic()):
            self.write()

    def write(self) -> None:
        """The last verified pose, if there is one. Any thread may call it."""
        with self._writing:
            try:
                if prior := self._last_fix():
                    self._memory.write(prior)
                    self._health.memory_error = ""
            except LaserRosError as error:
                self._health.memory_error = str(error)
