"""The decision: is a pose right, with what probability, and if not, why? Every stage passes it."""

from dataclasses import dataclass

import numpy as np

from laser_ros.belief.filter import State
from laser_ros.belief.fit import Fit, Scores
from laser_ros.estimate import Hypothesis, Reason, Stage
from laser_ros.settings import VerifierSettings


@dataclass(frozen=True)
class Verdict:
    """On the best hypothesis."""

    probability: float
    reason: Reason | None
    """Why it is no fix. None if it is one."""
    tracking: bool
    """Whether the next hypothesis only has to keep a fix."""


class Verifier:
    """For a map of a given area."""

    def __init__(self, area_m2: float, settings: VerifierSettings) -> None:
        self._area_m2, self._settings = area_m2, settings

    def verify(self, best: Hypothesis, fit: Fit, state: State) -> Verdict:
        """`fit` is of the best pose before any site sharpened the belief, or of the site's own."""
        reason = self._objection(best, fit, state)
        leads = _has_odds(best, self._settings.least_odds)
        return Verdict(best.probability, reason, reason is None or (state.tracking and leads))

    def _objection(self, best: Hypothesis, fit: Fit, state: State) -> Reason | None:
        limits = self._settings
        solved = best.stage is not Stage.LASER
        if not all(map(self._allows if solved else self._confirms, fit.scores.values())):
            return Reason.POOR_FIT
        odds = limits.least_odds if solved else self._needed_odds(state)
        if not (_has_odds(best, odds) and best.is_near(fit.hypothesis)):
            return Reason.AMBIGUOUS
        widest = np.linalg.eigvalsh(best.covariance[:2, :2]).max()
        if not (widest < limits.widest_m**2 and best.covariance[2, 2] < limits.widest_rad**2):
            return Reason.IMPRECISE
        return None

    def _needed_odds(self, state: State) -> float:
        limits = self._settings
        if state.tracking:
            return limits.least_odds
        # The more places there are, the likelier it is that one fits better than the true one does.
        growth = (self._area_m2 / limits.small_map_m2) ** 2
        usual = np.clip(limits.usual_odds[0] * growth, *limits.usual_odds)
        # One picture can mislead. And if many have not settled the question, the leader may be only
        # the best of a bad lot: a flaw of the map shows in frame after frame.
        odds = max(usual, limits.early_odds), usual, usual, limits.late_odds
        return float(np.exp(np.interp(state.evidence, limits.evidence_steps, np.log(odds))))

    def _allows(self, scores: Scores) -> bool:
        """A site's solution has evidence of its own, so the map need only not contradict it."""
        return bool(scores.achieved[-1] > self._settings.contradiction)

    def _confirms(self, scores: Scores) -> bool:
        """On the wrong map some pose is still the best, but it scores less than was expected."""
        limits = self._settings
        expected = np.maximum(scores.expected, limits.least_expected)
        return bool(
            scores.achieved @ scores.worths > limits.least_fit * expected @ scores.worths
            and scores.achieved[-1] > limits.least_last_fit * expected[-1]
        )


def _has_odds(best: Hypothesis, odds: float) -> bool:
    """Against everything else."""
    return best.probability > odds / (1 + odds)
