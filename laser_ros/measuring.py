"""From the readings of one update to each sensor's measurement."""

from dataclasses import dataclass

from torch import Tensor

from laser_ros.arrays import Array
from laser_ros.belief.measurement import Measurement
from laser_ros.errors import LaserRosError
from laser_ros.laser.extensions.parts import sensor_model_for
from laser_ros.laser.measurement import CameraMeasurement
from laser_ros.laser.model import Model
from laser_ros.laser.view_batch import ViewBatch
from laser_ros.maps.atlas import Atlas
from laser_ros.ranges.depth_measurement import measure_depth
from laser_ros.ranges.scan_measurement import measure_scans
from laser_ros.readings import Readings
from laser_ros.settings import Settings


@dataclass(frozen=True, eq=False)
class Described:
    """What the network made of some views."""

    views: ViewBatch
    measurement: CameraMeasurement
    tokens: Tensor
    """Of the first view, for a site."""


@dataclass(frozen=True, eq=False)
class Measurements:
    """Of one update. All are from the eye as it was at the first frame's stamp."""

    camera: Described | None = None
    scan: Measurement | None = None
    depth: Measurement | None = None

    @property
    def without_scan(self) -> list[Measurement]:
        """The cameras'."""
        return [each for each in (self.camera and self.camera.measurement, self.depth) if each]


class SensorModels:
    """One for each kind of sensor. The camera's needs a model."""

    def __init__(
        self, model: Model | None, atlas: Atlas, settings: Settings, has_site: bool
    ) -> None:
        self._atlas, self._settings, self._has_site = atlas, settings, has_site
        self.camera = sensor_model_for(model, atlas, settings) if model else None

    def measure(self, readings: Readings, base_from_eye: Array, last: Measurements) -> Measurements:
        """The network does not run on views that repeat the last ones."""
        settings, place = self._settings, (readings.reference, base_from_eye, self._atlas)
        return Measurements(
            self._describe(readings.views, base_from_eye, last.camera),
            measure_scans(readings.scans, *place, settings.scan) if readings.scans else None,
            measure_depth(readings.depth, *place, settings.depth) if readings.depth else None,
        )

    def _describe(self, views: ViewBatch, eye: Array, last: Described | None) -> Described | None:
        if not views.views:
            return None
        if self.camera is None:
            raise LaserRosError("An image needs a model: give the localizer `load_model()`.")
        if last and views.repeats(last.views, self._settings.camera):
            return last
        return Described(views, *self.camera.measure(views, eye, needs_first=self._has_site))
