"""The decision: is a pose right, with what probability, and if not, why? Every stage passes it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from laser_ros.arrays import Array
from laser_ros.belief.filter import State
from laser_ros.belief.fit import TURNS, Fit, Scores
from laser_ros.estimate import Fault, Hypothesis, Reason
from laser_ros.perceptron import Perceptron, load_perceptrons
from laser_ros.settings import Sensor, VerifierSettings

SHIPPED = Path(__file__).with_name("verifier.safetensors")
JUDGES = "rivals", "unmapped"
"""The perceptrons for the cameras: against another place on the map, and against one off it."""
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
    features: Array | None = None
    """Those that were weighed."""


class Verifier:
    """Its functions were learned in generated buildings, by `laser-ros calibrate`."""

    def __init__(self, settings: VerifierSettings, own: Mapping[str, Perceptron]) -> None:
        """A model's `own` perceptrons take the place of those that ship."""
        self._settings, self._learned = settings, {**load_perceptrons(SHIPPED), **own}

    def verify(self, fit: Fit, features: Array, state: State, area_m2: float) -> Verdict:
        """A pose from the cameras' rays, with its `features_of`, on a floor of this area."""
        limits, best = self._settings, fit.hypothesis
        rivals, unmapped = (float(self._learned[name](features)) for name in JUDGES)
        rivals = bounded(rivals, max(logit(best.probability), 0), limits)
        odds = np.exp(np.clip([rivals, unmapped], -50, 50))
        probability = 1 / (1 + np.dot((1, limits.unmapped_prior), 1 / odds))
        leads, is_mapped = odds > (
            limits.keep_odds if state.tracking else fix_odds(area_m2, limits)
        )
        still_fits = all(map(self._still_fits, fit.scores.values()))
        reason: Reason | None
        if leads and is_mapped and still_fits:
            reason = self._imprecision(best)
        else:
            has_rivals = still_fits and odds[1] > 1 and not _has_odds(best, limits.fix_odds[0])
            reason = Reason.AMBIGUOUS if has_rivals else Reason.POOR_FIT
        tracking = reason is None or (state.tracking and leads and is_mapped)
        return Verdict(float(probability), reason, bool(tracking), features=features)

    def verify_solution(self, best: Hypothesis, fit: Fit, features: Array | None) -> Verdict:
        """A site's or the memory's pose has evidence of its own. The map must not contradict it.

        One from landmarks has `site_features`, since a copy of a taught place matches as well.
        """
        limits = self._settings
        log_odds = np.inf if features is None else float(self._learned["site"](features))
        reason: Reason | None
        if any(each.achieved[-1] <= limits.contradiction for each in fit.scores.values()):
            reason = Reason.POOR_FIT
        elif not _has_odds(best, limits.least_odds) or log_odds < np.log(limits.site_odds):
            reason = Reason.AMBIGUOUS
        else:
            reason = self._imprecision(best)
        probability = min(best.probability, float(expit(log_odds)))
        return Verdict(probability, reason, reason is None, features=features)

    def weigh(self, features: Array, surplus: Array) -> Array:
        """The log odds of each place where a scan was matched, given the cameras' surplus there."""
        return self._learned["scan_ranker"](features) + self._by_cameras(surplus)

    def verify_match(
        self, best: Hypothesis, features: Array, margin: float, turning: Array, state: State
    ) -> Verdict:
        """A scan match, which leads its rivals by these log odds.

        `turning` is the cameras' surplus there, as `Fitter.turning` gives them.
        """
        limits = self._settings
        log_odds = float(self._learned["scan_verifier"](features))
        if len(turning):
            log_odds += float(self._by_cameras(turning)[0])
        log_odds = bounded(log_odds, margin, limits)
        probability = float(expit(log_odds))
        faults: tuple[Fault, ...] = ()
        reason: Reason | None
        tries = min(len(state.tracks[Sensor.SCAN].measurements), limits.most_tries)
        if log_odds < np.log(limits.least_odds if state.tracking else limits.match_odds * tries):
            reason = Reason.AMBIGUOUS if margin < np.log(limits.match_odds) else Reason.POOR_FIT
        elif len(turning) and (fault := self._conflict(turning)):
            reason, probability, faults = Reason.CONFLICT, min(probability, 0.5), (fault,)
        else:
            reason = self._imprecision(best)
        return Verdict(probability, reason, reason is None, faults)

    def arbitrate(self, scan: Verdict, cameras: Verdict, through: float) -> tuple[Verdict, bool]:
        """The verdict where the scan gives no fix, and whether it is on the scan's best guess.

        `through` is the share of the scan that passes through walls at the cameras' fix, if any.
        """
        limits, faults = self._settings, scan.faults
        most_through = limits.most_through[cameras.probability > limits.sure]
        if through <= most_through and cameras.reason is None:
            return replace(cameras, faults=faults), False
        if cameras.reason is None:
            faults = faults or (Fault(Sensor.SCAN, _THROUGH_WALLS, is_used=True),)
            cameras = Verdict(min(cameras.probability, 0.5), Reason.CONFLICT, False)
        if scan.reason is not Reason.CONFLICT and scan.probability > limits.plausible_match:
            return replace(scan, faults=faults), True
        return replace(cameras, faults=faults), False

    def _by_cameras(self, surplus: Array) -> Array:
        return self._settings.camera_weight * np.clip(surplus, *self._settings.camera_surplus)

    def _conflict(self, turning: Array) -> Fault | None:
        """A lidar that is turned in TF fits the map perfectly, at a heading that is wrong."""
        limits, best = self._settings, int(turning.argmax())
        if turning[best] - turning[0] > limits.turned_advantage:
            return Fault(Sensor.SCAN, _TURNED.format(-round(np.degrees(TURNS[best]))), is_used=True)
        return (
            Fault(Sensor.SCAN, _ELSEWHERE, True)
            if turning[0] < limits.least_camera_surplus
            else None
        )

    def _imprecision(self, best: Hypothesis) -> Reason | None:
        limits, widest = self._settings, np.linalg.eigvalsh(best.covariance[:2, :2]).max()
        is_precise = widest < limits.widest_m**2 and best.covariance[2, 2] < limits.widest_rad**2
        return None if is_precise else Reason.IMPRECISE

    def _still_fits(self, scores: Scores) -> bool:
        """The last view must, however well the earlier ones did: the robot may have been moved."""
        expected = max(scores.expected[-1], self._settings.least_expected)
        return bool(scores.achieved[-1] > self._settings.least_last_fit * expected)


def fix_odds(area_m2: float, settings: VerifierSettings) -> Array:
    """What the `JUDGES` must give for a first fix on a floor of this area."""
    largeness = np.interp(np.log(area_m2), np.log(settings.large_floors_m2), (0, 1))
    return np.array(settings.fix_odds) * (1, settings.large_floor_factor**largeness)


def bounded(log_odds: float, margin: float, settings: VerifierSettings) -> float:
    """However well a pose fits, it is no likelier than a twin that fits as well."""
    return min(log_odds, margin + float(np.clip(margin, 0, settings.most_over_margin)))


def _has_odds(best: Hypothesis, odds: float) -> bool:
    """Against everything else."""
    return best.probability > odds / (1 + odds)
