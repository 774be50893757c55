"""The metrics in words, for the terminal and for the report."""

from typing import Any

from laser_ros.estimate import Reason

Row = tuple[str, str]


def headline(metrics: dict[str, Any]) -> list[tuple[str, str, str]]:
    """The few figures that matter most: a name, the value, and what it is of."""
    restarts, first, odometry = (metrics[key] for key in ("restarts", "first_fix", "odometry"))
    ended = f"after {restarts['updates_each']} updates"
    if restarts["false_fixes"] is None:
        claims = [
            ("Localized", _with(restarts["localized"], "%"), f"of restarts, {ended}"),
            (
                "Agree with odometry",
                _with(odometry["agree"], "%"),
                f"of {odometry['pairs']} pairs of independent fixes",
            ),
        ]
    else:
        claims = [
            (
                "Recall",
                _with(restarts["recall_1m_30deg"], "%"),
                f"of {restarts['episodes']} restarts are within 1 m and 30° {ended}",
            ),
            ("False fixes", _with(restarts["false_fixes"], "%"), f"of {restarts['fixes']} fixes"),
            (
                "Median error",
                _with(restarts["median_cm"], " cm"),
                f"and {_with(restarts['median_deg'], '°')}, {ended}",
            ),
        ]
    reach = f"and {_with(first['median_m'], ' m')}, " if first["median_m"] is not None else ""
    among = f"the median of the {first['found']:g}% of restarts that found one"
    return [
        *claims,
        (
            "First fix",
            _with(first["median_s"], " s"),
            reach + among if first["found"] else "no restart found one",
        ),
        ("Latency", _with(metrics["latency"]["median_s"], " s"), "for an update, on this machine"),
    ]


def verdict(metrics: dict[str, Any]) -> tuple[str, str]:
    """`good`, `fair` or `bad`, and a sentence."""
    restarts, first, odometry = (metrics[key] for key in ("restarts", "first_fix", "odometry"))
    false_fixes = max(restarts["false_fixes"] or 0, metrics["continuous"]["false_fixes"] or 0)
    has_truth = restarts["false_fixes"] is not None
    if false_fixes or first["right"] not in (None, 100):
        grade = "bad" if false_fixes >= 5 or (first["right"] or 0) < 90 else "fair"
        return grade, "Some fixes were false. See the worst cases before you trust it here."
    if not has_truth and (odometry["jumps"] or odometry["agree"] not in (None, 100)):
        return "bad", "Some fixes contradict each other, so they or the odometry are wrong."
    if not first["found"]:
        return "bad", "No restart found a fix. Check the map and the sensors, or teach a site."
    found = f"{first['found']:g}% of {first['restarts']} restarts found a fix"
    if not has_truth:
        return "fair", f"{found}. With no truth, it is not known whether the fixes are right."
    if 2 * metrics["recording"]["updates_with_truth"] < metrics["recording"]["updates"]:
        return "fair", f"{found}. The truth covers too little of the recording to judge them."
    if first["restarts"] < 5:
        return "fair", f"{found}, and none was false. Record a longer drive to be sure."
    return "good" if first["found"] >= 80 else "fair", f"{found}, and none was false."


def tables(metrics: dict[str, Any]) -> dict[str, list[Row]]:
    """Every figure that is known, under its group's title."""
    return {
        title: [
            (name, _with(metrics[group][key], unit))
            for key, name, unit in rows
            if metrics[group][key] is not None
        ]
        for (group, title), rows in _TABLES.items()
    }


def _with(value: float | None, unit: str) -> str:
    return "none" if value is None else f"{value:,.10g}{unit}"


_FIXES = (
    ("fixes", "Fixes", ""),
    ("false_fixes", "False fixes", "%"),
    ("xy_coverage_95", "Truth inside the 95% ellipse", "%"),
    ("yaw_coverage_95", "Truth inside the 95% heading range", "%"),
)
_TABLES = {
    ("restarts", "After a restart"): (
        ("updates_each", "Updates in an episode", ""),
        ("localized", "Ends localized", "%"),
        ("fixed", "Ends localized and right", "%"),
        ("recall_1m_30deg", "Ends within 1 m and 30°", "%"),
        ("recall_25cm_5deg", "Ends within 25 cm and 5°", "%"),
        ("recall_5cm_5deg", "Ends within 5 cm and 5°", "%"),
        *_FIXES,
    ),
    ("first_fix", "The first fix"): (
        ("restarts", "Restarts", ""),
        ("most_updates", "Updates allowed", ""),
        ("found", "Found one", "%"),
        ("right", "It was right", "%"),
        ("median_s", "Median time", " s"),
        ("p90_s", "90th percentile", " s"),
        ("median_m", "Median distance", " m"),
        ("p90_m", "90th percentile", " m"),
    ),
    ("reasons", "Why episodes ended with no fix"): tuple(
        (reason.value, reason.text, "%") for reason in Reason
    ),
    ("continuous", "Without restarts"): (
        ("localized", "Localized", "%"),
        ("median_cm", "Median error of a fix", " cm"),
        ("p95_cm", "95th percentile", " cm"),
        ("median_deg", "Median heading error", "°"),
        *_FIXES,
    ),
    ("odometry", "Against odometry"): (
        ("pairs", "Pairs of independent fixes", ""),
        ("agree", "Agree within 1 m and 30°", "%"),
        ("median_cm", "Median gap", " cm"),
        ("median_deg", "Median gap in heading", "°"),
        ("jumps", "Jumps without restarts", ""),
    ),
    ("recording", "The recording"): (
        ("seconds", "Duration", " s"),
        ("metres", "Distance by odometry", " m"),
        ("updates", "Updates", ""),
        ("updates_with_truth", "Updates with truth", ""),
        ("images_skipped", "Frames that could not be used", ""),
    ),
    ("latency", "Latency"): (("median_s", "Median", " s"), ("p95_s", "95th percentile", " s")),
}
