"""One pass over a recording: a localizer that runs throughout, and many that start afresh."""

import copy
import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.estimate import Estimate
from laser_ros.evaluation.outcomes import Outcome, compare
from laser_ros.localizer import Localizer
from laser_ros.odometry import odom_pose
from laser_ros.sensors.frame_sets import FrameSet
from laser_ros.trajectory import Run, Summary

PATIENCE = 4
"""A restart that has no fix at its episode's end goes on for up to this many episodes in all."""


@dataclass(frozen=True, eq=False)
class Step:
    """One update, apart from any answer to it."""

    index: int
    stamp_ns: int
    elapsed_s: float
    """Since the first update. It runs on where a bag loops."""
    travelled_m: float
    odom_from_base: Array | None
    epoch: int
    """Odometry links the steps of one epoch."""
    truth: Array | None


@dataclass(frozen=True, eq=False)
class Result:
    """What one localizer made of a step."""

    step: Step
    estimate: Estimate | None
    start: Step
    """Where that localizer began."""

    @property
    def localized(self) -> bool:
        """Whether this is a fix."""
        return bool(self.estimate and self.estimate.localized)

    @property
    def outcome(self) -> Outcome | None:
        """None where there is no truth."""
        return None if self.step.truth is None else compare(self.estimate, self.step.truth)

    def against(self, earlier: "Result") -> Outcome | None:
        """This answer beside an earlier one that odometry has carried here, if it can."""
        then, now = earlier.step.odom_from_base, self.step.odom_from_base
        if then is None or now is None or earlier.step.epoch != self.step.epoch:
            return None
        if earlier.estimate is None:
            return None
        motion = planar.compose(planar.invert(then), now)
        return compare(self.estimate, planar.compose(earlier.estimate.best.pose, motion))


@dataclass
class Replay:
    """All the answers."""

    episode: int
    """The updates from one restart to the next."""
    continuous: list[Result] = field(default_factory=list)
    restarts: list[list[Result]] = field(default_factory=list)
    latencies_s: list[float] = field(default_factory=list)
    summary: Summary = field(default_factory=Summary)

    @property
    def ends(self) -> list[Result]:
        """The last answer of each whole episode. A recording that is too short is one episode."""
        length = min(self.episode, len(self.continuous))
        return [answers[length - 1] for answers in self.restarts if len(answers) >= length]


Watcher = Callable[[Replay, Result, FrameSet, Localizer], None]
"""Is shown each answer while the localizer that gave it still holds its belief."""


def replay(
    frame_sets: Iterable[FrameSet],
    localizer: Localizer,
    episode: int,
    truth: Mapping[float, Array],
    watch: Watcher,
) -> Replay:
    """`truth` is by stamp, in seconds. Build the localizer on `remembering(model)`."""
    throughout = Run(localizer)
    result, step = Replay(episode), None
    running: list[tuple[Run, list[Result]]] = []
    for frame_set in frame_sets:
        step = _next_step(step, frame_set, truth)
        started_s = time.perf_counter()
        estimate = throughout.answer(frame_set)
        before = result.continuous[-1].estimate if result.continuous else None
        # A parked robot gets its last answer again at no cost, which says nothing about speed.
        if estimate and not (before and before.hypotheses is estimate.hypotheses):
            result.latencies_s.append(time.perf_counter() - started_s)
        first = result.continuous[0].step if result.continuous else step
        result.continuous.append(Result(step, estimate, first))
        watch(result, result.continuous[-1], frame_set, localizer)

        if step.index % episode == 0:
            fresh = copy.copy(localizer)  # It shares the map's tables.
            fresh.reset()
            result.restarts.append([])
            running.append((Run(fresh), result.restarts[-1]))
        for run, answers in running:
            answers.append(
                Result(step, run.answer(frame_set), answers[0].step if answers else step)
            )
            watch(result, answers[-1], frame_set, run.localizer)
        running = [
            (run, answers)
            for run, answers in running
            if len(answers) < (1 if run.summary.localized else PATIENCE) * episode
        ]
    result.summary = throughout.finish()
    return result


def _next_step(last: Step | None, frame_set: FrameSet, truth: Mapping[float, Array]) -> Step:
    """An image that cannot be used keeps the odometry of the one before."""
    stamp_ns, true_pose = frame_set.stamp_ns, truth.get(frame_set.stamp_ns / 1e9)
    odom, epoch = (last.odom_from_base, last.epoch) if last else (None, 0)
    if frame_set.frames:
        odom, epoch = odom_pose(frame_set.frames[0]), frame_set.frames[0].epoch
    if last is None:
        return Step(0, stamp_ns, 0, 0, odom, epoch, true_pose)
    elapsed_s = last.elapsed_s + max(stamp_ns - last.stamp_ns, 0) / 1e9
    travelled_m = last.travelled_m
    if odom is not None and last.odom_from_base is not None and epoch == last.epoch:
        travelled_m += math.dist(odom[:2], last.odom_from_base[:2])
    return Step(last.index + 1, stamp_ns, elapsed_s, travelled_m, odom, epoch, true_pose)
