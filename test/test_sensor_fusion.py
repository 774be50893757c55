"""The camera together with a lidar, a depth camera or its last pose, in generated buildings."""

from dataclasses import replace

import numpy as np
import pytest

from laser_ros import planar
from laser_ros.estimate import Reason, Stage
from laser_ros.evaluation.outcomes import compare
from laser_ros.laser.remembering import remembering
from laser_ros.localizer import Localizer
from laser_ros.memory import Memory
from laser_ros.research.validation import run_episode, validation_drive
from laser_ros.settings import Sensor
from support import SECOND, rigid


@pytest.fixture(scope="module")
def shared(model):
    return remembering(model)


@pytest.fixture(scope="module")
def drive(studio):
    return validation_drive(studio, "home", 0, seed=7)


def test_a_lidar_gives_the_fix_at_once_and_all_sensors_are_reported(drive, shared):
    localizer = Localizer(drive.occupancy, shared)
    estimate = localizer.update(drive.frames[0], drive.scans[0], drive.depths[0])
    outcome = compare(estimate, drive.truth[0])
    assert outcome.localized and outcome.metres < 0.06
    assert (estimate.sensors, estimate.best.stage) == (tuple(Sensor), Stage.SCAN)


@pytest.mark.parametrize("degrees", [90, 180])
def test_the_camera_sees_through_a_lidar_that_tf_has_turned(drive, shared, degrees):
    localizer, estimates = Localizer(drive.occupancy, shared), []
    for frame, scan in zip(drive.frames, drive.scans, strict=True):
        told = scan.base_from_lidar @ rigid(yaw=np.radians(degrees))
        estimates.append(localizer.update(frame, replace(scan, base_from_lidar=told)))
    outcomes = list(map(compare, estimates, drive.truth))
    assert all(each.right for each in outcomes if each.localized) and outcomes[-1].localized
    assert not estimates[0].localized
    assert any("turned by about" in fault.message for each in estimates for fault in each.faults)


@pytest.mark.parametrize("fault", ["frozen", "blind"])
def test_the_camera_goes_on_when_the_lidar_fails(drive, shared, fault):
    localizer, ranges = Localizer(drive.occupancy, shared), drive.scans[0].ranges
    for frame, scan, truth in zip(drive.frames, drive.scans, drive.truth, strict=True):
        broken = replace(scan, ranges=ranges if fault == "frozen" else ranges * np.nan)
        outcome = compare(estimate := localizer.update(frame, broken), truth)
        assert outcome.right or not outcome.localized
    assert outcome.localized and estimate.sensors == (Sensor.CAMERA,)
    assert [each.sensor for each in estimate.faults] == [Sensor.SCAN]


def test_on_a_plan_without_furniture_the_ranges_do_no_harm(studio, shared):
    drive = validation_drive(studio, "home", 3, seed=7)
    alone, together = run_episode(shared, drive), run_episode(shared, drive, list(Sensor))
    assert all(each.right for each in together if each.localized)
    assert sum(e.localized for e in together) >= sum(e.localized and e.right for e in alone)


@pytest.fixture(scope="module")
def remembered(drive, shared, tmp_path_factory):
    localizer = Localizer(drive.occupancy, shared)
    assert [localizer.update(frame) for frame in drive.frames][-1].localized
    memory = Memory(tmp_path_factory.mktemp("memory") / "last.json", [drive.occupancy])
    memory.write(localizer.last_fix())
    assert memory.path.stat().st_size < 4000
    return memory.read()


def wake(drive, model, prior, frame):
    """A day later, in dimmer light, with new odometry."""
    localizer, rng = Localizer(drive.occupancy, model), np.random.default_rng(0)
    localizer.reset(prior)
    for index in range(3):
        image = rng.normal(0.7 * frame.image, 3).clip(0, 255).astype(np.uint8)
        stamp_ns = (86_400 + index) * SECOND
        yield localizer.update(
            replace(frame, stamp_ns=stamp_ns, image=image, odom_from_base=np.eye(4))
        )


def test_a_camera_that_was_not_moved_has_its_pose_at_once(drive, shared, remembered):
    for estimate in wake(drive, shared, remembered, drive.frames[-1]):
        assert estimate.localized and estimate.best.stage is Stage.MEMORY
        assert compare(estimate, drive.truth[-1]).within(0.3, 5)


@pytest.mark.parametrize("index", [0, 5, 9])
def test_a_camera_that_was_moved_gets_no_fix_at_the_old_place(drive, shared, remembered, index):
    assert not planar.is_near(drive.truth[index], drive.truth[-1])
    for estimate in wake(drive, shared, remembered, drive.frames[index]):
        assert compare(estimate, drive.truth[index]).right or not estimate.localized


def test_a_covered_lens_confirms_no_last_pose(drive, shared, remembered):
    covered = replace(drive.frames[-1], image=np.full_like(drive.frames[-1].image, 20))
    assert {e.reason for e in wake(drive, shared, remembered, covered)} == {Reason.POOR_FIT}
