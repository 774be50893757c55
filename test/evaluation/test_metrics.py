"""With a stand-in for the localizer, whose answers are known."""

import json
import re
import subprocess
import sys

import numpy as np

from laser_ros import planar
from laser_ros.estimate import Estimate, Hypothesis, Posterior, Reason
from laser_ros.evaluation import gallery, report
from laser_ros.evaluation.metrics import measure
from laser_ros.evaluation.restarts import replay
from laser_ros.evaluation.wording import tables, verdict
from laser_ros.sensors.frame_sets import FrameSet
from laser_ros.sensors.raw_frames import Skipped
from laser_ros.sensors.tum import tum_line
from laser_ros.trajectory import write_trajectory
from support import DATA, SECOND, START, drive, needs_data, room

MAP_FROM_ODOM = np.array([1.0, 2.0, 0.5])


def true_pose(frame):
    return planar.compose(MAP_FROM_ODOM, planar.from_matrix(frame.odom_from_base))


class Scripted:
    """Is off by `errors[image]`, and localized once it has seen `needs` images."""

    def __init__(self, errors, needs=2):
        self.errors, self.needs, self.seen = errors, needs, 0

    def reset(self):
        self.seen = 0

    def update(self, frame):
        self.seen += 1
        pose = true_pose(frame) + self.errors[(frame.stamp_ns - START) * 2 // SECOND]
        covariance = np.array([[0.01, 0.005, 0], [0.005, 0.02, 0], [0, 0, 0.001]])
        best = Hypothesis(pose, covariance, 0.9)
        return Estimate(
            frame.stamp_ns, (best,), None if self.seen >= self.needs else Reason.AMBIGUOUS
        )

    def posterior(self):
        return Posterior(np.full((2, 3, 4), 1 / 24, np.float32), 1.0, np.zeros(3))


def evaluated(localizer, episode, has_truth=True, frame_sets=None):
    frames = drive(len(localizer.errors))
    truth = {frame.stamp_ns / 1e9: true_pose(frame) for frame in frames if has_truth}
    pictures, frame_sets = gallery.Gallery(), frame_sets or [FrameSet((frame,)) for frame in frames]
    result = replay(frame_sets, localizer, episode, truth, pictures.watch)
    return measure(result), result, pictures


def off_by(metres):
    return np.outer(metres, [1, 0, 0])


def test_each_figure_has_its_right_value():
    metrics, _, pictures = evaluated(Scripted(off_by([0.1] * 5 + [3] + [0.1] * 3)), episode=3)
    assert metrics["recording"] == {
        "updates": 9, "updates_with_truth": 9, "images_skipped": 0, "seconds": 4, "metres": 1.6,
    }  # fmt: skip
    assert metrics["restarts"] == {
        "updates_each": 3, "localized": 100, "episodes": 3, "recall_1m_30deg": 66.7,
        "recall_25cm_5deg": 66.7, "recall_5cm_5deg": 0, "median_cm": 10, "median_deg": 0,
        "fixed": 66.7, "fixes": 6, "false_fixes": 16.7, "xy_coverage_95": 83.3,
        "yaw_coverage_95": 100,
    }  # fmt: skip
    first, continuous = metrics["first_fix"], metrics["continuous"]
    assert [first[key] for key in ("found", "right", "median_s", "median_m")] == [
        100,
        100,
        0.5,
        0.2,
    ]
    assert [continuous[key] for key in ("fixes", "false_fixes", "p95_cm")] == [8, 12.5, 300]
    assert (pictures.worst[0].answer.step.index, pictures.worst[0].remark) == (5, "A false fix")
    assert verdict(metrics)[0] == "bad"


def test_the_verdict_is_good_only_where_the_truth_confirms_it():
    metrics, *_ = evaluated(Scripted(off_by([0] * 12)), episode=2)
    assert verdict(metrics)[0] == "good"
    metrics["recording"]["updates_with_truth"] = 3
    assert verdict(metrics)[0] == "fair"


def test_a_restart_goes_on_past_its_episode_until_its_first_fix():
    metrics, *_ = evaluated(Scripted(off_by([0] * 12), needs=5), episode=3)
    assert (metrics["restarts"]["fixed"], metrics["restarts"]["fixes"]) == (0, 0)
    assert {key: share for key, share in metrics["reasons"].items() if share} == {"ambiguous": 100}
    assert (Reason.AMBIGUOUS.text, "100%") in tables(metrics)["Why episodes ended with no fix"]
    assert (metrics["first_fix"]["found"], metrics["first_fix"]["median_s"]) == (75, 2)


def test_a_recording_shorter_than_an_episode_is_one():
    metrics, *_ = evaluated(Scripted(off_by([0, 0])), episode=15)
    assert [metrics["restarts"][key] for key in ("updates_each", "episodes", "fixed")] == [
        2,
        1,
        100,
    ]


def test_without_truth_fixes_are_held_against_odometry():
    metrics, _, pictures = evaluated(Scripted(off_by([0] * 9 + [4] * 3)), 3, has_truth=False)
    assert metrics["odometry"] == {
        "pairs": 3, "agree": 66.7, "median_cm": 0, "median_deg": 0, "jumps": 1,
    }  # fmt: skip
    unknown = [metrics["restarts"][key] for key in ("recall_1m_30deg", "false_fixes")]
    assert (unknown, metrics["restarts"]["fixes"]) == ([None, None], 8)
    assert pictures.worst[0].remark.startswith("4.00 m")
    assert "contradict" in verdict(metrics)[1]


@needs_data
def test_the_figures_are_those_of_the_benchmarks_scorer(tmp_path):
    random, frames = np.random.default_rng(0), drive(103)
    localizer = Scripted(random.standard_cauchy((103, 3)) * (0.05, 0.05, 0.03))
    frame_sets = [FrameSet((frame,)) for frame in frames]
    frame_sets[9] = FrameSet((), (Skipped(frames[9].stamp_ns, "Corrupt."),))
    (tmp_path / "truth").write_text("".join(tum_line(f.stamp_ns, true_pose(f)) for f in frames))
    with (tmp_path / "csv").open("w") as file:
        write_trajectory(file, frame_sets, localizer, ["map"], restart_every=5)
    command = [DATA.parent / "score.py", tmp_path / "csv", tmp_path / "truth", "--episode", "5"]
    expected = json.loads(subprocess.check_output([sys.executable, *command]))
    found = evaluated(localizer, 5, frame_sets=frame_sets)[0]["restarts"]
    assert {key: found[key] for key in expected} == expected


def test_the_page_of_a_long_recording_is_bounded_and_hides_no_false_fix(monkeypatch):
    monkeypatch.setattr(gallery, "MOST_SNAPSHOTS", 8)
    monkeypatch.setattr(report, "MOST_POINTS", 10)
    metrics, result, pictures = evaluated(Scripted(off_by(np.eye(200)[77] * 5)), episode=2)
    metrics |= {"inputs": {"bag": "bag"}, "notes": []}
    page = report.report_page(metrics, result, pictures, room())
    data = json.loads(re.search('application/json">(.*?)</script>', page)[1])
    assert [snapshot["answer"]["t"] for snapshot in data["timeline"]] == list(range(0, 100, 16))
    assert [len(data[key]) for key in ("path", "ends", "worst")] == [10, 10, gallery.MOST_WORST]
    assert len(data["waits"]) <= 10
    assert [point["t"] for point in data["path"] if point["state"] == "false"] == [38.5]
