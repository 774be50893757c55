"""map -> odom, for a robot that has no other localizer."""

import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.handover.fix import Fix
from laser_ros.odometry import Odometry, step_between

_BLIND_M = 3.0
"""How far the robot may drive after its last fix."""
_STRIDE_M = 0.1
"""Shorter steps are not added up, so that trembling odometry is no drive."""


class Anchor:
    """Holds the last fix through images that show too little, but not against the evidence."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Have no transform until the next fix."""
        self._held: Fix | None = None
        self._counted_to: Array | None = None
        self._driven_m = 0.0

    def see_answer(self, best: Fix, localized: bool) -> None:
        """Take the localizer's newest best guess."""
        if localized:
            self._held, self._counted_to, self._driven_m = best, best.odom_from_base, 0.0
        elif self._held and not self._held.agrees_with(best):
            self._held = None

    def map_from_odom(self, newest: Odometry) -> Array | None:
        """None while there is no pose to stand by."""
        if not (held := self._held) or held.odom_from_base is None:
            return None
        metres = float(np.hypot(*step_between(self._counted_to, newest.odom_from_base)[:2]))
        if metres > _STRIDE_M:
            self._counted_to, self._driven_m = newest.odom_from_base, self._driven_m + metres
        if self._driven_m > _BLIND_M:
            return None
        return planar.compose(held.hypothesis.pose, planar.invert(held.odom_from_base))
