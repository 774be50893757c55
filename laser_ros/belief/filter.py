"""A Bayes filter over measurements and odometry, in which no evidence is counted twice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

from torch import Tensor

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.grid import Belief
from laser_ros.belief.lattice import Lattice
from laser_ros.belief.measurement import Measurement, Track
from laser_ros.belief.search import search
from laser_ros.estimate import Hypothesis
from laser_ros.odometry import drift, driven
from laser_ros.settings import CellBudget, Sensor, Settings


@dataclass(frozen=True, eq=False)
class State:
    """The filter after an update. An update that replaces it takes away all that was added."""

    belief: Belief
    odom_from_eye: Array | None = None
    tracks: Mapping[Sensor, Track] = field(default_factory=dict)
    """Since the search began."""
    evidence: float = 0.0
    """How many wholly new views the search has had."""
    tracking: bool = False
    """Whether the belief was verified, and has been neither refuted nor split since."""
    shortfall: float = 0.0
    """In log likelihood, summed since the measurements last made up for it."""
    novelty: float = 0.0
    """Of the update."""
    first: Sequence[Measurement] = ()
    """Of the first update that stood in this one's place."""
    kept: "State | None" = None
    """The state that the update was weighed on top of."""
    leader: Hypothesis | None = None
    """The best guess of the eye, which odometry carries along."""
    led_from: float = 0.0
    """The `evidence` at which it took the lead. Later views had no part in choosing it."""

    def led_by(self, best: Hypothesis) -> "State":
        """With the best guess after the update."""
        if self.leader and self.leader.is_near(best):
            return replace(self, leader=best)
        return replace(self, leader=best, led_from=self.evidence, tracking=False)


class Filter:
    """A measurement counts by its novelty. Until the robot has moved on, each replaces the last.

    So the belief depends little on the frame rate, and a robot that stands still grows no surer.
    """

    def __init__(self, lattice: Lattice, settings: Settings, budget: CellBudget) -> None:
        self._settings = settings
        self.initial = State(Belief.unknown(lattice))
        self._budget = max(budget.cells, int(budget.share * len(lattice)))

    def predict(self, state: State, measurements: Sequence[Measurement]) -> State:
        """Move the last state that is kept for good to where the measurements were taken."""
        limits, kept, first = self._settings.filter, state.kept or state, measurements
        changes = (m.novelty([f for f in state.first if f.sensor is m.sensor]) for m in first)
        if max(changes) < limits.keep_novelty:
            first = state.first
        elif state.novelty >= limits.stale_novelty:
            kept = replace(state, kept=None)
        belief, leader, odom_from_eye = kept.belief, kept.leader, measurements[0].odom_from_eye
        if kept.odom_from_eye is not None:
            step = planar.between(kept.odom_from_eye, odom_from_eye)
            slip = limits.slip * (len(belief.cells) <= limits.most_slipping_cells)
            belief = belief.moved(step, *drift(step, self._settings), slip)
            leader = leader and driven(leader, step, self._settings)
        moved = replace(kept, belief=belief, leader=leader, odom_from_eye=odom_from_eye)
        return replace(moved, first=first, kept=kept)

    def update(self, prior: State, measurements: Sequence[Measurement]) -> State:
        """Weigh the prediction. Search everywhere at first, or if it is lost or refuted."""
        limits, predicted = self._settings.filter, prior.belief
        tracks = {name: track.last(limits.history - 1) for name, track in prior.tracks.items()}
        novelties = [m.novelty(tracks.get(m.sensor, Track()).measurements) for m in measurements]
        scorers = [m.grid_score(predicted.turn) for m in measurements]

        def log_likelihood(scores: Sequence[Tensor]) -> Tensor:
            parts = zip(scores, measurements, novelties, strict=True)
            return reduce(Tensor.add_, (s * (m.gain * m.breadth * new) for s, m, new in parts))

        scores = [score(predicted.cells) for score in scorers]
        belief = predicted.weighed(log_likelihood(scores))
        shortfalls = [
            self._shortfall(belief, *pair) for pair in zip(measurements, scores, strict=True)
        ]
        owed = sum(new * each for new, each in zip(novelties, shortfalls, strict=True))
        shortfall = max(0.0, prior.shortfall + owed)
        # These measurements are tested at full weight: a robot that was carried off has no novelty.
        refuted = prior.shortfall + sum(shortfalls) > limits.refutation
        evidence = prior.evidence
        if lost := refuted or belief.elsewhere > limits.lost or not prior.tracks:
            if prior.kept and prior.kept.belief.elsewhere <= limits.lost:
                tracks, evidence, novelties = {}, 0.0, [1.0] * len(measurements)
            belief, shortfall = (
                search(
                    predicted.doubted(limits.doubt * refuted),
                    lambda cells: log_likelihood([score(cells) for score in scorers]),
                    self._budget,
                ),
                0.0,
            )
        for each, novelty in zip(measurements, novelties, strict=True):
            tracks[each.sensor] = tracks.get(each.sensor, Track()).extended(each, novelty)
            evidence += novelty * each.breadth
        return replace(
            prior,
            belief=belief.pruned(self._budget),
            tracks=tracks,
            evidence=evidence,
            tracking=prior.tracking and not lost,
            leader=None if lost else prior.leader,
            shortfall=shortfall,
            novelty=max(novelties),
        )

    def _shortfall(self, belief: Belief, measurement: Measurement, scores: Tensor) -> float:
        """By how much the live poses, as they are believed, score less than is due."""
        due = self._settings.filter.due_share * measurement.expected_score()
        achieved = float(scores.flatten() @ belief.probability.flatten())
        return measurement.gain * (due * (1 - belief.elsewhere) - achieved)
