"""The frames that the belief remembers, and how much a new one adds to them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.laser.view import View

_FRESH_M = 0.8
"""A frame this far from all others, or turned by its own width, is wholly new evidence."""
_FRESH_GREY = 6.0
"""Two thumbnails that differ by less than this many grey levels are partly the same picture."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """What one frame saw, and from where."""

    odom_from_eye: Array
    view: View
    thumbnail: Array
    table: Array
    """[COLUMNS, codes]: the log likelihood ratio of each ray, for an exact pose."""
    promise: float
    """The mean ratio that the model expects at the true pose."""

    def novelty(self, others: Sequence["Sighting"]) -> float:
        """From 0, for a repeat of one of the others, to 1."""
        return min([1.0, *map(self._separation, others)])

    def _separation(self, other: "Sighting") -> float:
        x, y, yaw = planar.difference(self.odom_from_eye, other.odom_from_eye)
        moved = np.hypot(x, y) / _FRESH_M + abs(yaw) / (2 * self.view.half_span)
        # Slipping wheels and a frozen camera both give the same picture under moving odometry.
        changed = np.abs(self.thumbnail - other.thumbnail).mean() / _FRESH_GREY
        return float(min(moved, changed**2))


def thumbnail(picture: Array) -> Array:
    """A picture without its noise or its exposure."""
    small = cv2.resize(picture, None, fx=1 / 6, fy=1 / 6, interpolation=cv2.INTER_AREA).mean(axis=2)
    return small * 128 / max(small.mean(), 16)
