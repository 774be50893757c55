"""The thread that runs the localizer, so that the executor never waits for it."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from laser_ros.errors import LaserRosError
from laser_ros.estimate import Estimate, Posterior
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.ros.health import Health
from laser_ros.ros.parameters import Parameters
from laser_ros.sensors.assembly import Capture

if TYPE_CHECKING:
    from laser_ros.localizer import Localizer

Publish = Callable[[Estimate, Posterior, str], None]
"""Takes an answer and the frame of the map that it is on."""


class Worker(threading.Thread):
    """Keeps only the newest map and the newest image."""

    def __init__(self, parameters: Parameters, health: Health, publish: Publish) -> None:
        super().__init__(name="localizer", daemon=True)
        self._parameters, self._health, self._publish = parameters, health, publish
        self._changed = threading.Condition()
        self._map: OccupancyMap | None = None
        self._map_frame = ""
        self._capture: Capture | None = None
        self._stopping = False

    def set_map(self, occupancy: OccupancyMap | None, frame_id: str) -> None:
        """Start afresh on this map. No answer on the old one is published after this call."""
        with self._changed:
            self._map, self._map_frame = occupancy, frame_id
            self._health.map_error, self._health.localized = "", None
            self._changed.notify()

    def submit(self, capture: Capture) -> None:
        """Replace the image that is waiting, if there is one."""
        with self._changed:
            self._capture = capture
            self._changed.notify()

    def skip(self, reason: str) -> None:
        """Record that an image gave no answer."""
        with self._changed:
            self._health.image_error = reason
            self._health.images_skipped += 1

    def stop(self) -> None:
        """Ask the thread to end. Nothing is published after this call."""
        with self._changed:
            self._stopping = True
            self._changed.notify()

    def run(self) -> None:
        # Importing torch takes seconds, in which the node must already answer.
        from laser_ros.localizer import Localizer
        from laser_ros.scr.site import load_site_or_model

        health, parameters = self._health, self._parameters
        try:
            model = load_site_or_model(
                parameters.site, parameters.model, parameters.backbone, parameters.device
            )
        except LaserRosError as error:
            health.setup_error = str(error)
            return
        while not self._stopping:
            occupancy = self._map
            health.preparing = "Waiting for a map. Start map_server, or set the parameter map."
            if occupancy is not None:
                health.preparing = "Rendering the map's rays."
                try:
                    self._serve(Localizer(occupancy, model), occupancy)
                except LaserRosError as error:
                    with self._changed:
                        if self._is_current(occupancy):
                            health.map_error = str(error)
            with self._changed:
                while self._is_current(occupancy):
                    self._changed.wait()

    def _is_current(self, occupancy: OccupancyMap | None) -> bool:
        return self._map is occupancy and not self._stopping

    def _serve(self, localizer: "Localizer", occupancy: OccupancyMap) -> None:
        """Answer images for as long as this is the map."""
        health = self._health
        health.preparing = ""
        while capture := self._next_capture(occupancy):
            started_s = time.monotonic()
            try:
                estimate = localizer.update(capture.decode())
            except LaserRosError as error:
                self.skip(str(error))
                continue
            posterior = localizer.posterior()
            with self._changed:
                if self._is_current(occupancy):
                    health.image_error, health.localized = "", bool(estimate.localized)
                    health.odometry = capture.odom_from_base is not None
                    health.inference_s = time.monotonic() - started_s
                    health.images_answered += 1
                    self._publish(estimate, posterior, self._map_frame)

    def _next_capture(self, occupancy: OccupancyMap) -> Capture | None:
        with self._changed:
            self._changed.wait_for(lambda: self._capture or not self._is_current(occupancy))
            if not self._is_current(occupancy):
                return None
            capture, self._capture = self._capture, None
            return capture
