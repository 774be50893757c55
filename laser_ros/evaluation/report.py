"""`report.html`: one page that loads nothing else."""

import json
import math
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np
from scipy.stats import chi2

from laser_ros.evaluation import wording
from laser_ros.evaluation.gallery import Gallery, Snapshot, map_picture
from laser_ros.evaluation.metrics import episode_answers, first_fixes, outcomes
from laser_ros.evaluation.outcomes import CHI2_95_XY
from laser_ros.evaluation.restarts import Replay, Result
from laser_ros.maps.occupancy import OccupancyMap

MOST_POINTS = 1500
_LEVELS = np.linspace(0, 1, 51)


def report_page(
    metrics: dict[str, Any], replay: Replay, gallery: Gallery, occupancy: OccupancyMap
) -> str:
    """Names and messages, which come from the user's files, stay text."""
    data = {
        "map": map_picture(occupancy),
        "path": _points(replay.continuous),
        "ends": _points(replay.ends),
        "timeline": list(map(_snapshot, gallery.timeline)),
        "worst": list(map(_snapshot, gallery.worst)),
        "waits": _waits(replay),
        "calibration": _calibration(replay),
    }
    inputs = [(name, value) for name, value in metrics["inputs"].items() if value]
    grade, verdict = wording.verdict(metrics)
    return Template(_asset("html")).substitute(
        style=_asset("css"),
        script=_asset("js"),
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        bag=escape(metrics["inputs"]["bag"]),
        inputs=_each("<div><dt>{}</dt><dd>{}</dd></div>", inputs),
        grade=grade,
        verdict=escape(verdict),
        notes=_each("<li>{}</li>", [[note] for note in metrics["notes"]]),
        headline=_each("<li><h3>{}</h3><b>{}</b><p>{}</p></li>", wording.headline(metrics)),
        tables="".join(_table(title, rows) for title, rows in wording.tables(metrics).items()),
    )


def _table(title: str, rows: Sequence[wording.Row]) -> str:
    cells = _each("<tr><th>{}</th><td>{}</td></tr>", rows)
    return f"<table><caption>{title}</caption>{cells}</table>"


def _asset(suffix: str) -> str:
    return files("laser_ros.evaluation").joinpath(f"report.{suffix}").read_text("utf-8")


def _each(pattern: str, rows: Sequence[Sequence[str]]) -> str:
    return "".join(pattern.format(*map(escape, row)) for row in rows)


def _points(answers: Sequence[Result]) -> list[dict[str, Any]]:
    """Where there are too many, the worst stands for its neighbours, so that no false fix hides."""

    def gravity(answer: Result) -> tuple[bool, bool, float]:
        outcome = answer.outcome
        is_false = bool(outcome and outcome.localized and not outcome.right)
        return is_false, not answer.localized, outcome.metres if outcome else 0

    answers = [answer for answer in answers if answer.estimate]
    size = math.ceil(len(answers) / MOST_POINTS) or 1
    starts = range(0, len(answers), size)
    return [_point(max(answers[start : start + size], key=gravity)) for start in starts]


def _point(answer: Result) -> dict[str, Any]:
    assert answer.estimate
    best, step, outcome = answer.estimate.best, answer.step, answer.outcome
    variances, axes = np.linalg.eigh(best.covariance[:2, :2])
    minor, major = np.sqrt(CHI2_95_XY * variances)
    is_false = outcome and not outcome.right
    return {
        "t": round(step.elapsed_s, 2),
        "stamp": f"{step.stamp_ns / 1e9:.3f}",
        "age": step.index - answer.start.index + 1,
        "state": ("false" if is_false else "fix") if answer.localized else "guess",
        "pose": best.pose.round(3).tolist(),
        "truth": None if step.truth is None else step.truth.round(3).tolist(),
        "error": outcome and [round(outcome.metres, 4), round(outcome.degrees, 2)],
        "ellipse": [round(value, 4) for value in (major, minor, math.atan2(*axes[::-1, 1]))],
        "probability": round(float(best.probability), 3),
        "reason": answer.estimate.reason.text if answer.estimate.reason else "",
    }


def _snapshot(snapshot: Snapshot) -> dict[str, Any]:
    return vars(snapshot) | {"answer": _point(snapshot.answer)}


def _waits(replay: Replay) -> list[tuple[float, float]]:
    """Seconds after a restart, and the percentage that had a fix by then."""
    firsts = first_fixes(replay)
    seconds = sorted(a.step.elapsed_s - a.start.elapsed_s for a in firsts if a)
    points = [(round(s, 2), 100 * rank / len(firsts)) for rank, s in enumerate(seconds, 1)]
    return points[::-1][:: len(points) // MOST_POINTS + 1][::-1]


def _calibration(replay: Replay) -> list[list[tuple[float, float]]]:
    """For position and for heading: the percentage that a region should hold, and does."""
    fixes = outcomes(answer for answer in episode_answers(replay) if answer.localized)
    return [
        [(100 * p, 100 * float(np.mean(chi2.cdf(values, freedom) <= p))) for p in _LEVELS]
        for values, freedom in (([f.xy_chi2 for f in fixes], 2), ([f.yaw_chi2 for f in fixes], 1))
        if values
    ]
