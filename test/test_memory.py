"""The last pose: its file, and how a search starts from it."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from laser_ros.errors import LaserRosError
from laser_ros.estimate import Calibration, Hypothesis, Prior
from laser_ros.handover.fix import Fix
from laser_ros.localizer import Localizer
from laser_ros.memory import Memory, WriteSchedule
from lidar import FLAT, POSE, is_at, path, scan_at, twice
from support import MOUNTING, room

PRIOR = Prior(Hypothesis(POSE, np.eye(3) / 400, 1.0, floor=1), views=(np.arange(9, dtype="u1"),))


@pytest.fixture
def file(tmp_path):
    Memory(path := tmp_path / "new" / "last_pose.json", [room(), FLAT]).write(PRIOR)
    return path


def test_the_pose_comes_back_on_its_own_floor(file):
    prior = Memory(file, [FLAT, room()]).read()
    assert prior.hypothesis.floor == 0 and np.array_equal(prior.hypothesis.pose, POSE)
    assert np.array_equal(prior.views, PRIOR.views)
    assert Memory(file.with_name("none"), [FLAT]).read() is None


def test_format_1_opens():
    prior = Memory(Path(__file__).with_name("memory_format_1.json"), [room()]).read()
    assert prior.hypothesis.pose.tolist() == [1.5, 2.0, -0.5]
    assert prior.hypothesis.covariance[2, 2] == 0.001 and prior.views[0].tolist() == [1, 255]


def test_a_file_of_another_map_is_passed_over(file):
    with pytest.raises(LaserRosError, match="another map"):
        Memory(file, [replace(FLAT, map_from_grid=np.array([1.0, 0, 0]))]).read()


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored: "",
        lambda stored: json.dumps(stored)[:80],
        lambda stored: "\0" * 500,
        lambda stored: "[" * 100_000,
        lambda stored: json.dumps(stored | {"pose": [0, np.nan, 0]}),
        lambda stored: json.dumps(stored | {"covariance": [[0] * 3] * 3}),
        lambda stored: json.dumps(stored | {"map": None}),
        lambda stored: json.dumps(stored | {"laser_ros_memory_format": 2}),
    ],
)
def test_a_file_that_cannot_be_read_is_passed_over_and_kept(file, damage):
    file.write_text(text := damage(json.loads(file.read_text())))
    memory = Memory(file, [room(), FLAT])
    with pytest.raises(LaserRosError, match="passed over"):
        memory.read()
    memory.write(PRIOR)
    assert memory.read() and file.with_name("last_pose.json.unread").read_text() == text


def test_it_is_written_once_a_minute_on_the_move_and_once_after_stopping():
    schedule, times = WriteSchedule(), []
    for t in range(1000):
        pose = np.array([0.3 * min(t, 135), 0, 0])
        if schedule.is_due(Fix(t, Hypothesis(pose, np.eye(3), 1), pose), t):
            times.append(t)
    assert times == [0, 60, 120, 137]


@pytest.mark.parametrize("x", [0, 12])
def test_a_prior_decides_between_identical_places_and_goes_on_doing_so(x):
    localizer, shift = Localizer(twice(FLAT)), np.array([x, 0, 0])
    localizer.reset(Prior.at(*POSE + shift + 0.1))
    assert all(is_at(localizer.update(scan_at(pose, t)), pose + shift) for pose, t in path(12))


def test_a_robot_that_was_moved_while_off_is_found_where_it_is():
    localizer = Localizer(FLAT)
    for moved in (np.array([9.0, 2.0, 1.5]), POSE + np.array([0.5, 0, 0]), POSE * (1, 1, -1)):
        localizer.reset(Prior.at(*POSE))
        assert is_at(localizer.update(scan_at(moved)), moved)


def test_a_prior_that_is_off_the_map_costs_nothing():
    localizer = Localizer(FLAT)
    localizer.reset(Prior.at(500, 0, 0))
    assert is_at(localizer.update(scan_at(POSE)), POSE)


@pytest.mark.parametrize("text", ["1,2", "1,2,90", "a,b,c", "nan,0,0", "0,0,0,0.5", "0,0,0,0,0"])
def test_a_bad_initial_pose_is_refused(text):
    with pytest.raises(LaserRosError, match="metres and radians"):
        Prior.parse(text)


def test_the_cameras_calibration_is_kept_and_a_damaged_one_is_named(file):
    known = Calibration(np.array([0.2, 0, -0.05, 0.2]), np.eye(4) / 1e4, MOUNTING)
    (memory := Memory(file, [room(), FLAT])).write(replace(PRIOR, calibration=known))
    assert memory.read().calibration.findings() == [
        "The camera seems 11 cm higher than TF says.",
        "The camera seems turned 3° further right than TF says.",
        "The images seem 0.20 s older than their stamps say.",
    ]
    file.write_text(file.read_text().replace("-0.05", "NaN"))
    with pytest.raises(LaserRosError, match="damaged"):
        memory.read()
