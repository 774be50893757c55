"""Fusion of frames with odometry, such that no evidence is counted twice."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.grid_filter import Belief, GridFilter
from laser_ros.belief.sightings import Sighting

_GAIN = 3.2
"""The rays of one picture err together, so they count as this many independent ones."""
_KEEP = 0.15
"""The novelty at which one frame is kept for good, and the next is weighed on top of it."""
_REMEMBERED = 40


@dataclass(frozen=True, eq=False)
class _Step:
    sighting: Sighting
    novelty: float
    belief: Belief
    first: Sighting
    """The first of the frames that stood in this step's place."""


class Fusion:
    """A frame counts by its novelty. Until the robot has moved on, each replaces the last.

    So the belief depends little on the frame rate, and a robot that stands still grows no surer.
    """

    def __init__(self, grid_filter: GridFilter) -> None:
        self._filter = grid_filter
        self._kept: deque[tuple[Sighting, float]] = deque(maxlen=_REMEMBERED)
        self._base: _Step | None = None
        self._last: _Step | None = None

    @property
    def belief(self) -> Belief:
        """After the last frame."""
        return self._last.belief if self._last else self._filter.uniform()

    @belief.setter
    def belief(self, belief: Belief) -> None:
        """Further evidence from the last frame. A frame that replaces it takes that away too."""
        self._last = self._last and replace(self._last, belief=belief)

    @property
    def evidence(self) -> float:
        """How many wholly new frames the remembered ones amount to."""
        return float(self.recent(_REMEMBERED)[1].sum())

    def recent(self, count: int) -> tuple[list[Sighting], Array]:
        """The last frames that the belief rests on, oldest first, and their novelties."""
        last = [(self._last.sighting, self._last.novelty)] if self._last else []
        recent = [*self._kept, *last][-count:]
        return [sighting for sighting, _ in recent], np.array([novelty for _, novelty in recent])

    def add(self, sighting: Sighting, score: Callable[[float], Tensor]) -> None:
        """`score` gives each pose's mean log likelihood ratio, for a belief's `turn`."""
        first = sighting
        if self._last and sighting.novelty([self._last.first]) < _KEEP:
            first = self._last.first
        elif self._last:
            self._base = self._last
            self._kept.append((self._last.sighting, self._last.novelty))
        if self._base is None:
            prior = self._filter.uniform()
        else:
            base_from_odom = planar.invert(self._base.sighting.odom_from_eye)
            step = planar.compose(base_from_odom, sighting.odom_from_eye)
            prior = self._filter.moved(self._base.belief, step)
        novelty = sighting.novelty([kept for kept, _ in self._kept])
        self._last = _Step(
            sighting, novelty, prior.weighed(score(prior.turn).mul_(_GAIN * novelty)), first
        )
