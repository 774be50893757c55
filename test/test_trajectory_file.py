import csv
import io
from dataclasses import replace

import numpy as np
import pytest

from laser_ros.errors import LaserRosError
from laser_ros.estimate import Estimate, Hypothesis, Reason
from laser_ros.files import output_file
from laser_ros.sensors.frame_sets import FrameSet
from laser_ros.sensors.raw_frames import Skipped
from laser_ros.trajectory import write_trajectory
from support import START, drive, rigid


class Counter:
    """Answers with an x of how many frames it has seen since it was reset."""

    seen = 0

    def reset(self):
        self.seen = 0

    def update(self, frame, *others):
        if frame.base_from_camera[2, 3] == 0:
            raise LaserRosError("The camera is on the floor.")
        self.seen += 1
        covariance = np.array([[1, 0.5, 0], [0.5, 2, 0], [0, 0, 3]])
        best = Hypothesis(np.array([self.seen, -2, 0.25]), covariance, 0.75, floor=len(others))
        return Estimate(frame.stamp_ns, (best,), None if self.seen > 1 else Reason.AMBIGUOUS)


def run(frames, restart_every=None):
    file = io.StringIO()
    frame_sets = [item if isinstance(item, FrameSet) else FrameSet((item,)) for item in frames]
    summary = write_trajectory(
        file, frame_sets, Counter(), ["./a.yaml", "b, 2.yaml"], restart_every
    )
    return file.getvalue().splitlines(), summary


def test_each_image_gets_a_row():
    assert run(drive(2))[0] == [
        "stamp,x,y,yaw,localized,var_x,cov_xy,var_y,var_yaw,probability,stage,map,reason,sensors",
        "1700000000.000000000,1,-2,0.25,0,1,0.5,2,3,0.75,laser,./a.yaml,ambiguous,",
        "1700000000.500000000,2,-2,0.25,1,1,0.5,2,3,0.75,laser,./a.yaml,,",
    ]


def test_an_unusable_image_gets_an_empty_row_and_counts_towards_a_restart():
    frames = drive(7)
    frames[1] = FrameSet((), (Skipped(START, "Corrupt."),))
    frames[3] = replace(frames[3], base_from_camera=rigid())
    lines, summary = run(frames, restart_every=3)
    rows = [(row["x"], row["localized"]) for row in csv.DictReader(lines)]
    assert rows == [
        ("1", "0"),
        ("", "0"),
        ("2", "1"),
        ("", "0"),
        ("1", "0"),
        ("2", "1"),
        ("1", "0"),
    ]
    assert (summary.updates, summary.localized, len(summary.skipped)) == (7, 2, 2)


def test_several_cameras_give_one_row_which_names_the_floor():
    (row,) = csv.DictReader(run([FrameSet(tuple(drive(2)[::-1]))])[0])
    assert (row["stamp"], row["map"]) == ("1700000000.500000000", "b, 2.yaml")


def test_a_recording_with_no_usable_image_is_an_error():
    with pytest.raises(LaserRosError, match="on the floor"):
        run([replace(frame, base_from_camera=rigid()) for frame in drive(2)])


def test_an_existing_file_is_replaced_only_by_a_finished_one(tmp_path):
    path = tmp_path / "poses.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), output_file(path) as file:
        file.write("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    with output_file(path) as file:
        file.write("new")
    assert path.read_text() == "new"
    assert list(tmp_path.iterdir()) == [path]
