"""The decision: is a pose right, with what probability, and if not, why? Every stage passes it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from laser_ros.arrays import Array
from laser_ros.belief.filter import State
from laser_ros.belief.fit import TURNS, Fit, Scores
from laser_ros.belief.perceptron import load_perceptrons
from laser_ros.estimate import Fault, Hypothesis, Reason, Stage
from laser_ros.settings import Sensor, VerifierSettings

_CHECK = "If this lasts, check the transforms of the lidar and the camera."
_TURNED = (
    f"By the camera, the lidar seems turned by about {{}}°, compared with what TF says. {_CHECK}"
)
_ELSEWHERE = f"The camera does not see the place that the scan fits. {_CHECK}"
_THROUGH_WALLS = f"Where the camera places the robot, the scan passes through walls. {_CHECK}"


@dataclass(frozen=True)
class Verdict:
    """On the best hypothesis."""

    probability: float
    reason: Reason | None
    """Why it is no fix. None if it is one."""
    tracking: bool
    """Whether the next hypothesis only has to keep a fix."""
    faults: tuple[Fault, ...] = ()


class Verifier:
    """For a map of a given area."""

    def __init__(self, area_m2: float, settings: VerifierSettings) -> None:
        self._area_m2, self._settings = area_m2, settings
        self._learned = load_perceptrons()

    def verify(self, best: Hypothesis, fit: Fit, state: State) -> Verdict:
        """`fit` is of the best pose before any site sharpened the belief, or of the site's own."""
        reason = self._objection(best, fit, state)
        leads = _has_odds(best, self._settings.least_odds)
        return Verdict(best.probability, reason, reason is None or (state.tracking and leads))

    def weigh(self, features: Array, seen: Array) -> Array:
        """The log odds of each place where a scan was matched, given the cameras' scores there."""
        limits = self._settings
        cameras = limits.camera_rank_weight * np.clip(seen, *limits.camera_scores)
        return self._learned["scan_ranker"](features) + cameras

    def verify_match(
        self, best: Hypothesis, features: Array, margin: float, turning: Array, state: State
    ) -> Verdict:
        """A scan match, which leads its rivals by these log odds.

        `turning` is the cameras' scores there, as `Fitter.turning` gives them.
        """
        limits = self._settings
        log_odds = float(self._learned["scan_verifier"](features))
        if len(turning):
            log_odds += limits.camera_weight * float(np.clip(turning[0], *limits.camera_scores))
        log_odds = min(log_odds, margin + limits.most_over_margin)
        probability = float(expit(log_odds))
        faults: tuple[Fault, ...] = ()
        reason: Reason | None
        if log_odds < np.log(limits.least_odds if state.tracking else limits.match_odds):
            reason = Reason.AMBIGUOUS if margin < np.log(limits.match_odds) else Reason.POOR_FIT
        elif len(turning) and (fault := self._conflict(turning)):
            reason, probability, faults = Reason.CONFLICT, min(probability, 0.5), (fault,)
        else:
            reason = None if self._is_precise(best) else Reason.IMPRECISE
        return Verdict(probability, reason, reason is None, faults)

    def arbitrate(self, scan: Verdict, cameras: Verdict, through: float) -> tuple[Verdict, bool]:
        """The verdict where the scan gives no fix, and whether it is on the scan's best guess.

        `through` is the share of the scan that passes through walls at the cameras' best guess.
        """
        limits, faults = self._settings, scan.faults
        if through <= limits.most_through and cameras.reason is None:
            return replace(cameras, faults=faults), False
        if cameras.reason is None:
            faults = faults or (Fault(Sensor.SCAN, _THROUGH_WALLS, is_used=True),)
            cameras = Verdict(min(cameras.probability, 0.5), Reason.CONFLICT, False)
        if scan.reason is not Reason.CONFLICT and scan.probability > limits.plausible_match:
            return replace(scan, faults=faults), True
        return replace(cameras, faults=faults), False

    def _conflict(self, turning: Array) -> Fault | None:
        """A lidar that is turned in TF fits the map perfectly, at a heading that is wrong."""
        limits, best = self._settings, int(turning.argmax())
        if turning[best] - turning[0] > limits.turned_advantage:
            return Fault(Sensor.SCAN, _TURNED.format(-round(np.degrees(TURNS[best]))), is_used=True)
        return (
            Fault(Sensor.SCAN, _ELSEWHERE, True) if turning[0] < limits.least_camera_score else None
        )

    def _is_precise(self, best: Hypothesis) -> bool:
        limits, widest = self._settings, np.linalg.eigvalsh(best.covariance[:2, :2]).max()
        return bool(widest < limits.widest_m**2 and best.covariance[2, 2] < limits.widest_rad**2)

    def _objection(self, best: Hypothesis, fit: Fit, state: State) -> Reason | None:
        limits = self._settings
        solved = best.stage is not Stage.LASER
        if not all(map(self._allows if solved else self._confirms, fit.scores.values())):
            return Reason.POOR_FIT
        odds = limits.least_odds if solved else self._needed_odds(state)
        if not (_has_odds(best, odds) and best.is_near(fit.hypothesis)):
            return Reason.AMBIGUOUS
        return None if self._is_precise(best) else Reason.IMPRECISE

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
