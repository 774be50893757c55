"""The figures of `metrics.json`. Shares are percentages, and None is what cannot be known."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import median
from typing import Any

from laser_ros.estimate import Reason
from laser_ros.evaluation.outcomes import Outcome, percent
from laser_ros.evaluation.restarts import PATIENCE, Replay, Result

Figures = dict[str, float | None]


def measure(replay: Replay) -> dict[str, Any]:
    """In groups, which docs/evaluating.md describes."""
    last, summary = replay.continuous[-1].step, replay.summary
    latencies_s = replay.latencies_s[1:] or replay.latencies_s  # The first one warms up.
    return {
        "recording": {
            "updates": summary.updates,
            "updates_with_truth": len(outcomes(replay.continuous)),
            "images_skipped": len(summary.skipped),
            "seconds": round(last.elapsed_s, 1),
            "metres": round(last.travelled_m, 1),
        },
        "restarts": _restarts(replay),
        "first_fix": _first_fix(replay),
        "continuous": _continuous(replay.continuous),
        "reasons": _reasons(replay),
        "odometry": _odometry(replay),
        "latency": {
            "median_s": _median(latencies_s, 3),
            "p95_s": _quantile(latencies_s, 0.95, 3),
        },
    }


def outcomes(answers: Iterable[Result]) -> list[Outcome]:
    """Of the answers for which there is truth."""
    return [outcome for answer in answers if (outcome := answer.outcome)]


def episode_answers(replay: Replay) -> list[Result]:
    """The rows that `localize --restart-every` would write."""
    return [answer for answers in replay.restarts for answer in answers[: replay.episode]]


def first_fixes(replay: Replay) -> list[Result | None]:
    """For each restart that had a whole episode."""
    return [
        next((answer for answer in answers if answer.localized), None)
        for answers in replay.restarts[: len(replay.ends)]
    ]


def _restarts(replay: Replay) -> Figures:
    ends = outcomes(replay.ends)
    return {
        "updates_each": min(replay.episode, len(replay.continuous)),
        "localized": percent(end.localized for end in replay.ends),
        "episodes": len(ends),
        "recall_1m_30deg": percent(end.right for end in ends),
        "recall_25cm_5deg": percent(end.within(0.25, 5) for end in ends),
        "recall_5cm_5deg": percent(end.within(0.05, 5) for end in ends),
        "median_cm": _median([100 * end.metres for end in ends], 1),
        "median_deg": _median([end.degrees for end in ends], 2),
        "fixed": percent(end.localized and end.right for end in ends),
        **_fixes(episode_answers(replay)),
    }


def _reasons(replay: Replay) -> Figures:
    given = [end.estimate.reason for end in replay.ends if end.estimate]
    return {reason.value: percent(each is reason for each in given) for reason in Reason}


def _first_fix(replay: Replay) -> Figures:
    firsts = first_fixes(replay)
    found = [answer for answer in firsts if answer]
    seconds = [answer.step.elapsed_s - answer.start.elapsed_s for answer in found]
    metres = [
        answer.step.travelled_m - answer.start.travelled_m
        for answer in found
        if answer.step.odom_from_base is not None
    ]
    return {
        "restarts": len(firsts),
        "most_updates": PATIENCE * replay.episode,
        "found": percent(answer is not None for answer in firsts),
        "right": percent(outcome.right for outcome in outcomes(found)),
        "median_s": _median(seconds, 1),
        "p90_s": _quantile(seconds, 0.9, 1),
        "median_m": _median(metres, 2),
        "p90_m": _quantile(metres, 0.9, 2),
    }


def _continuous(answers: Sequence[Result]) -> Figures:
    fixes = outcomes(answer for answer in answers if answer.localized)
    centimetres = [100 * fix.metres for fix in fixes]
    return {
        "localized": percent(answer.localized for answer in answers),
        "median_cm": _median(centimetres, 1),
        "p95_cm": _quantile(centimetres, 0.95, 1),
        "median_deg": _median([fix.degrees for fix in fixes], 2),
        **_fixes(answers),
    }


def _fixes(answers: Sequence[Result]) -> Figures:
    fixes = outcomes(answer for answer in answers if answer.localized)
    has_truth = any(answer.step.truth is not None for answer in answers)
    return {
        "fixes": len(fixes) if has_truth else sum(answer.localized for answer in answers),
        "false_fixes": (percent(not fix.right for fix in fixes) or 0.0) if has_truth else None,
        "xy_coverage_95": percent(fix.xy_covered for fix in fixes),
        "yaw_coverage_95": percent(fix.yaw_covered for fix in fixes),
    }


def _odometry(replay: Replay) -> Figures:
    """Fixes that end successive episodes share no image, so only being right makes them agree."""
    pairs = [
        gap
        for first, second in pairwise(replay.ends)
        if first.localized and second.localized and (gap := second.against(first))
    ]
    fixes = (answer for answer in replay.continuous if answer.localized)
    steps = [gap for first, second in pairwise(fixes) if (gap := second.against(first))]
    return {
        "pairs": len(pairs),
        "agree": percent(gap.right for gap in pairs),
        "median_cm": _median([100 * gap.metres for gap in pairs], 1),
        "median_deg": _median([gap.degrees for gap in pairs], 2),
        "jumps": sum(not gap.right for gap in steps) if steps else None,
    }


def _median(values: Sequence[float], decimals: int) -> float | None:
    return round(min(median(values), 1e6), decimals) if values else None


def _quantile(values: Sequence[float], share: float, decimals: int) -> float | None:
    return round(sorted(values)[math.ceil(share * len(values)) - 1], decimals) if values else None
