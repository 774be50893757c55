"""All that the filter and the fit know of a sensor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from torch import Tensor

from laser_ros.arrays import Array
from laser_ros.maps.atlas import Atlas
from laser_ros.settings import Sensor

GridScore = Callable[[Tensor], Tensor]
"""Gives scores [cells, HEADINGS], for cells in rising order."""
PoseScore = Callable[[Array, int], Array]
"""Gives scores [poses, measurements] for stretched poses [poses, 4]. It may cut each pose's rays to
about the number that it is given, unless that is 0.

A stretched pose ends with the distance levels by which the true rays are longer than a camera
thinks, as when it is higher than TF says. Sensors that measure ranges ignore that.
"""


def stretched(poses: Array, stretches: Array | float = 0.0) -> Array:
    """Poses [n, 3], as `PoseScore` takes them."""
    return np.column_stack([poses, np.broadcast_to(stretches, len(poses))])


class Rays(NamedTuple):
    """Those of one measurement from one pose, in order of bearing."""

    ratios: Array
    """Each one's log likelihood ratio."""
    codes: Array
    """What the map has there, `without_angle`."""
    levels: Array
    """The distance level that the sensor expects most."""


class Measurement(Protocol):
    """What one sensor says at one time about the pose of the eye: a point fixed to the base.

    A score is the mean log likelihood ratio of a ray. A wrong pose tends to score less than 0.
    """

    @property
    def sensor(self) -> Sensor: ...

    @property
    def odom_from_eye(self) -> Array: ...

    @property
    def breadth(self) -> float:
        """How many views it is worth."""

    @property
    def gain(self) -> float:
        """How many independent rays a view is worth, on the grid."""

    @property
    def fit_gain(self) -> float:
        """The same for exact poses."""

    def grid_score(self, turn: float) -> GridScore:
        """Scores the grid, whose headings are turned by this much."""

    def pose_score(self, floor: int, track: Sequence[Any], eye_from_each: Array) -> PoseScore:
        """Scores exact poses, for each measurement in a track of the same sensor."""

    def rays(self, floor: int, pose: Array) -> Rays:
        """From a stretched pose of the eye."""

    def expected_score(self, floor: int | None = None) -> float:
        """What the true pose should score on a floor, or at least on any."""

    def on(self, atlas: Atlas) -> "Measurement":
        """The same, for other maps with the same labels."""

    def novelty(self, earlier: Sequence[Any]) -> float:
        """From 0, if the same sensor's earlier measurements have shown all of it, to 1."""


@dataclass(frozen=True, eq=False)
class Track:
    """The measurements of one sensor that a belief rests on, oldest first."""

    measurements: tuple[Measurement, ...] = ()
    novelties: tuple[float, ...] = ()

    @property
    def worths(self) -> Array:
        """How many wholly new views each counts as."""
        return np.array(self.novelties) * [each.breadth for each in self.measurements]

    def last(self, count: int) -> "Track":
        """Only the newest."""
        return Track(self.measurements[-count:], self.novelties[-count:])

    def extended(self, measurement: Measurement, novelty: float) -> "Track":
        """With one more."""
        return Track((*self.measurements, measurement), (*self.novelties, novelty))
