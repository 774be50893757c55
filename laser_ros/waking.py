"""How a search begins: from nothing, or from a pose that a sensor has yet to confirm."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.filter import State
from laser_ros.belief.grid import Belief
from laser_ros.belief.prior import favouring
from laser_ros.belief.sharpening import concentrated, mass_around, sharpen
from laser_ros.estimate import Calibration, Finding, Hypothesis, Prior, Stage
from laser_ros.laser.signature import SHAPE, likeness, signature
from laser_ros.laser.view_batch import ViewBatch
from laser_ros.maps.atlas import Atlas
from laser_ros.odometry import Stamped, driven, odom_pose, step_between
from laser_ros.settings import PriorSettings, Settings

_PATIENCE_NS = 5_000_000_000
"""How long a prior waits for odometry that is slow to start."""
_RESUMED = 0.9999
_STILL_SCALE = 0.1
"""The robot has not moved within this multiple of the same pose."""


def prior_from(fix: Hypothesis, views: ViewBatch, calibration: Calibration | None) -> Prior:
    """What is remembered of a verified pose."""
    signatures = tuple(signature(picture).ravel() for picture in views.pictures)
    return Prior(fix, views=signatures, calibration=calibration)


def resumed(earlier: State, unknown: State, atlas: Atlas, settings: Settings) -> State:
    """A verified pose and the measurements behind it, on other maps. Without one, nothing."""
    if not (earlier.tracking and earlier.leader):
        return unknown
    belief = favouring(unknown.belief, [earlier.leader], settings.prior)
    if not len(belief.cells):
        return unknown
    belief = concentrated(belief, [replace(earlier.leader, probability=_RESUMED)])
    tracks = {
        sensor: replace(track, measurements=tuple(each.on(atlas) for each in track.measurements))
        for sensor, track in earlier.tracks.items()
    }
    return replace(earlier, belief=belief, tracks=tracks, first=(), kept=None, novelty=1.0)


@dataclass(frozen=True, eq=False)
class Start:
    """Of one search."""

    base_from_eye: Array
    odom_from_base: Array | None = None
    priors: tuple[Prior, ...] = ()
    """Carried to the search's first frame."""
    priors_ns: int = 0
    """The stamp of the first frame that they were used at."""

    @classmethod
    def at(cls, frame: Stamped, base_from_eye: Array, priors: Sequence[Prior]) -> "Start":
        """The first search after a reset."""
        odom = odom_pose(frame)
        carried = (
            replace(p, hypothesis=p.hypothesis.carried(step_between(p.odom_from_base, odom)))
            for p in priors
        )
        return cls(base_from_eye, odom, tuple(carried), frame.stamp_ns)

    def next(self, frame: Stamped, base_from_eye: Array) -> "Start":
        """The search after this one, at a frame that odometry does not link to it."""
        waits = self.odom_from_base is None and 0 <= frame.stamp_ns - self.priors_ns < _PATIENCE_NS
        return Start(base_from_eye, odom_pose(frame), self.priors if waits else (), self.priors_ns)

    def state(self, unknown: State, settings: PriorSettings) -> State:
        """The filter's, before any measurement."""
        if not self.priors:
            return unknown
        guesses = [prior.hypothesis.carried(self.base_from_eye) for prior in self.priors]
        odom = self.odom_from_base
        odom_from_eye = None if odom is None else planar.compose(odom, self.base_from_eye)
        return State(favouring(unknown.belief, guesses, settings), odom_from_eye)

    def guesses(self, state: State, settings: Settings) -> list[Hypothesis]:
        """Where the priors put the eye by now."""
        step = self.base_from_eye
        if self.odom_from_base is not None:
            step = step_between(self.odom_from_base, state.odom_from_eye)
        return [driven(prior.hypothesis, step, settings) for prior in self.priors]

    def recognize(
        self, belief: Belief, modes: list[Hypothesis], views: ViewBatch, settings: PriorSettings
    ) -> tuple[Belief, list[Hypothesis]]:
        """The belief and its modes, sharpened if the cameras still see what a prior remembers."""
        step = step_between(self.odom_from_base, views.odom_from_base)
        prior = next((each for each in self.priors if each.views), None)
        if not (prior and planar.is_near(step, np.zeros(3), _STILL_SCALE)):
            return belief, modes
        stored = [each.reshape(SHAPE) for each in prior.views if each.size == np.prod(SHAPE)]
        alike = (likeness(now, then) for now in map(signature, views.pictures) for then in stored)
        guess = prior.hypothesis.carried(step)
        mass = mass_around(belief, guess.floor, planar.compose(guess.pose, self.base_from_eye))
        if not (mass and max(alike, default=0) > settings.same_view):
            return belief, modes
        finding = Finding(guess.pose, guess.covariance, Stage.MEMORY, settings.view_odds)
        return sharpen(belief, guess.floor, [finding], self.base_from_eye)
