"""map -> odom, for a robot that has no other localizer."""

import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.handover.fix import Fix
from laser_ros.odometry import Odometry

_BLIND_M = 3.0
"""How far the robot may go from where an image last confirmed the transform."""


class Anchor:
    """Holds the last fix through images that show too little, but not against the evidence."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Have no transform until the next fix."""
        self._held: Fix | None = None
        self._last_seen: Fix | None = None

    def see_answer(self, best: Fix, localized: bool) -> None:
        """Take the localizer's newest best guess."""
        if localized:
            self._held = best
        elif self._held and not self._held.agrees_with(best):
            self._held = None
        self._last_seen = best

    def map_from_odom(self, newest: Odometry) -> Array | None:
        """None while there is no pose to stand by."""
        held, seen = self._held, self._last_seen
        if not (held and seen) or held.odom_from_base is None:
            return None
        if np.hypot(*seen.step_to(newest.odom_from_base)[:2]) > _BLIND_M:
            return None
        return planar.compose(held.hypothesis.pose, planar.invert(held.odom_from_base))
