"""A lidar alone, through the whole localizer."""

from dataclasses import replace

import numpy as np
import pytest

from laser_ros import planar
from laser_ros.errors import LaserRosError
from laser_ros.estimate import Reason, Stage
from laser_ros.evaluation.outcomes import compare
from laser_ros.localizer import Localizer
from laser_ros.settings import Sensor
from lidar import ANGLES, FLAT, LEVEL, POSE, floor_of, is_at, path, scan_at, twice
from support import rigid


def test_one_scan_gives_a_fix_with_an_honest_covariance():
    localizer = Localizer(FLAT)
    estimate = localizer.update(scan_at(POSE))
    outcome = compare(estimate, POSE)
    assert (estimate.best.stage, estimate.sensors) == (Stage.SCAN, (Sensor.SCAN,))
    assert outcome.localized and outcome.metres < 0.03
    assert outcome.xy_covered and outcome.yaw_covered
    assert sum(each.probability for each in estimate.hypotheses) <= 1 + 1e-9
    posterior = localizer.posterior()
    _, row, column = np.unravel_index(posterior.probability.argmax(), posterior.probability.shape)
    peak = posterior.map_from_grid[:2] + posterior.resolution * np.array([column + 0.5, row + 0.5])
    assert peak == pytest.approx(POSE[:2], abs=0.15)


@pytest.mark.parametrize(
    ("mounting", "angles"),
    [
        (rigid(x=0.2, z=0.2, roll=np.pi), ANGLES),
        (rigid(x=-0.3, y=0.2, z=0.2, yaw=2.5), ANGLES[45:-45]),
        (rigid(), ANGLES[::-1]),
        (LEVEL, np.linspace(0, 2 * np.pi, 3200)),
    ],
    ids=["upside down", "on a rear corner", "clockwise, in the base's frame", "dense"],
)
def test_any_mounting_and_sweep_works(mounting, angles):
    assert is_at(Localizer(FLAT).update(scan_at(POSE, mounting=mounting, angles=angles)), POSE)


def test_two_narrow_lidars_make_one_measurement_at_the_first_ones_stamp():
    (before, _), (now, t) = path(2)
    front = scan_at(now, t, mounting=rigid(x=0.3, z=0.2), angles=ANGLES[110:250])
    rear = scan_at(before, mounting=rigid(x=-0.3, z=0.2, yaw=np.pi), angles=ANGLES[110:250])
    assert is_at(Localizer(FLAT).update(front, replace(rear, source=1)), now)


def test_posts_and_passers_by_do_not_count_against_a_pose():
    scan = scan_at(POSE)
    for start in (40, 130, 220, 310):
        scan.ranges[start : start + 10] = 0.15
    for start in (70, 170, 280):
        scan.ranges[start : start + 15] = 1.0
    assert is_at(Localizer(FLAT).update(scan), POSE)


def test_a_scan_taken_while_turning_is_straightened():
    bent = scan_at(POSE, sweep=(0.1, 0.0, 0.3))
    assert is_at(Localizer(FLAT).update(bent), POSE)
    assert not is_at(Localizer(FLAT).update(replace(bent, sweep=np.zeros(3))), POSE)


def test_two_identical_buildings_give_no_fix_however_long_the_robot_stays_or_drives():
    localizer = Localizer(twice(FLAT))
    parked = [scan_at(POSE, t / 10 - 2) for t in range(20, 35)]
    for scan in (*parked, *(scan_at(pose, t + 2) for pose, t in path(10))):
        estimate = localizer.update(scan)
        assert estimate.reason is Reason.AMBIGUOUS and estimate.best.probability < 0.9


def test_the_same_scan_twice_is_not_twice_the_evidence():
    localizer, narrow = Localizer(FLAT), ANGLES[60:110]
    estimates = [localizer.update(scan_at(POSE, t / 10, angles=narrow)) for t in range(20)]
    odds = [np.log(each.best.probability / (1 - each.best.probability)) for each in estimates]
    assert not any(each.localized for each in estimates)
    assert np.mean(odds[-5:]) < np.mean(odds[:5]) + 1


def test_a_corridor_fixes_only_one_direction():
    corridor = floor_of([(0.5, 0.5, 60, 2.5), (0.5, 0.5, 4, 6)])
    localizer = Localizer(corridor)
    for pose, t in path(8, np.array([30.0, 1.2, 0.0]), (0.25, 0.0, 0.0)):
        assert not localizer.update(scan_at(pose, t, corridor)).localized


def test_another_buildings_map_gives_no_fix():
    localizer = Localizer(floor_of([(0.5, 0.5, 7.4, 5.2), (7, 1, 12, 3)], [(2, 4, 3, 5.2)]))
    assert not any(localizer.update(scan_at(*each)).localized for each in path(10))


def test_it_finds_its_floor():
    estimate = Localizer([floor_of([(0.5, 0.5, 9, 6)]), FLAT]).update(scan_at(POSE))
    assert is_at(estimate, POSE) and estimate.best.floor == 1


def test_a_robot_that_is_carried_off_is_never_placed_where_it_was():
    localizer, elsewhere = Localizer(FLAT), np.array([9.0, 2.0, 1.5])
    for pose, t in path(6):
        scan = scan_at(pose, t)
        assert is_at(localizer.update(scan), pose)
    carried = replace(scan_at(elsewhere, 3), odom_from_base=scan.odom_from_base)
    assert is_at(localizer.update(carried), elsewhere)


def test_a_blind_lidar_is_named():
    with pytest.raises(LaserRosError, match="returns next to nothing"):
        Localizer(FLAT).update(replace(scan_at(POSE), ranges=np.full(360, 0.12)))


def test_a_frozen_lidar_is_named_and_works_again_once_it_thaws():
    localizer, (first, *moving, last) = Localizer(FLAT), [scan_at(*each) for each in path(5)]
    localizer.update(first)
    for scan in moving:
        with pytest.raises(LaserRosError, match="repeats the same ranges"):
            localizer.update(replace(scan, ranges=first.ranges))
    assert is_at(localizer.update(last), path(5)[-1][0])


@pytest.mark.parametrize(
    ("error", "words"),
    [
        ({"yaw": np.pi}, "turned by about 180°"),
        ({"yaw": np.pi / 2}, "90°"),
        ({"roll": np.pi}, "upside"),
    ],
)
def test_driving_shows_that_tf_has_a_lidar_wrong(error, words):
    localizer = Localizer(FLAT)
    with pytest.raises(LaserRosError, match=words):
        for pose, t in path(6):
            scan = scan_at(pose, t, mounting=LEVEL @ rigid(**error))
            localizer.update(replace(scan, base_from_lidar=LEVEL))
    assert localizer.last_fix() is None


def test_slipping_wheels_are_not_blamed_on_the_lidar():
    localizer = Localizer(FLAT)
    for pose, t in path(8):
        told = planar.to_matrix(np.array([0.8 * t, 0, 0]))
        assert not localizer.update(replace(scan_at(pose, t), odom_from_base=told)).faults
