from dataclasses import replace

import numpy as np
import pytest

from laser_ros import planar
from laser_ros.estimate import Hypothesis, Posterior
from laser_ros.handover.anchor import Anchor
from laser_ros.handover.fix import Fix, seed_from
from laser_ros.handover.floors import is_edit, matching_floor
from laser_ros.handover.particles import sample
from laser_ros.handover.scan_check import fits_as_well
from laser_ros.handover.seeding import Policy, Seeder, State
from laser_ros.maps.occupancy import OCCUPIED
from laser_ros.odometry import Odometry
from lidar import FLAT, POSE, scan_at, twice
from support import SECOND, room

MAP_FROM_ODOM = np.array([3.0, 1.0, np.pi / 2])


def odometry(t):
    """Straight on at 0.5 m/s."""
    return Odometry(round(t * SECOND), np.array([0.5 * t, 0, 0]))


def fix(t, off=0.0, covariance=None, floor=0):
    now = odometry(t)
    pose = planar.compose(MAP_FROM_ODOM, now.odom_from_base) + np.array([off, 0, 0])
    covariance = 1e-4 * np.eye(3) if covariance is None else covariance
    return Fix(now.stamp_ns, Hypothesis(pose, covariance, 1.0, floor=floor), now.odom_from_base)


def run(seeder, times, off=0.0, filter_off=None):
    """The times at which it seeds, given a fix at each, and perhaps a pose of the filter."""
    sent = []
    for t in times:
        if filter_off is not None:
            seeder.see_filter(fix(t, filter_off))
        seeder.see_answer(fix(t, off), t)
        if seeder.poll(odometry(t), t):
            sent.append(t)
    return sent


def no_scan(theirs, ours):
    return None


def with_filter(support=no_scan, **policy):
    seeder = Seeder(Policy(**policy), support)
    seeder.see_graph({"amcl"}, {"amcl"})
    return seeder


def confirmed(**policy):
    seeder = with_filter(**policy)
    assert run(seeder, [0]) == [0]
    for t in np.linspace(0.1, 0.4, 11):
        seeder.see_filter(fix(t))
    assert seeder.state is State.CONFIRMED
    return seeder


def test_a_seed_includes_the_motion_since_the_image():
    seed = seed_from(fix(10), odometry(10.8))
    assert seed.stamp_ns == 10.8 * SECOND
    assert seed.hypothesis.pose - fix(10).hypothesis.pose == pytest.approx([0, 0.4, 0])


def test_without_odometry_a_seed_keeps_the_stamp_of_its_image():
    seed = seed_from(replace(fix(10), odom_from_base=None), odometry(11))
    assert (seed.stamp_ns, *seed.hypothesis.pose) == (10 * SECOND, *fix(10).hypothesis.pose)


def test_any_covariance_becomes_symmetric_and_floored():
    rng, least = np.random.default_rng(0), np.diag([0.15, 0.15, np.radians(5)]) ** 2
    for scale in [0, *10 ** rng.uniform(-8, 1, 50)]:
        given = scale * rng.normal(size=(3, 3))
        covariance = seed_from(fix(0, covariance=given), odometry(1)).hypothesis.covariance
        assert np.array_equal(covariance, covariance.T)
        assert np.linalg.eigvalsh(covariance - least).min() > -1e-12
    wide = np.array([[1, 0.5, 0], [0.5, 1, 0], [0, 0, 0.1]])
    assert seed_from(fix(0, covariance=wide), None).hypothesis.covariance == pytest.approx(wide)
    assert seed_from(fix(0, covariance=np.full((3, 3), np.nan)), None) is None


def test_it_waits_for_the_filter_and_for_a_fresh_fix_and_seeds_once():
    seeder = Seeder(Policy(), no_scan)
    assert not run(seeder, range(30)) and seeder.state is State.WAITING_FOR_FILTER
    seeder.see_graph({"amcl"}, {"amcl"})
    assert not seeder.poll(odometry(40), 40) and seeder.state is State.WAITING_FOR_FIX
    assert run(seeder, [41]) == [41]
    seeder.see_filter(fix(40.9))
    seeder.see_graph({"amcl", "recorder"}, {"amcl"})
    assert not run(seeder, range(42, 99), filter_off=0) and seeder.state is State.CONFIRMED


@pytest.mark.parametrize("reply", [fix(5), fix(10, off=2.0)], ids=["old", "elsewhere"])
def test_only_a_new_pose_at_the_seed_confirms_it(reply):
    seeder = with_filter()
    run(seeder, [10])
    seeder.see_filter(reply)
    assert seeder.state is State.SEEDING


def test_it_gives_up_but_a_filter_that_comes_later_gets_its_own_attempts():
    seeder = Seeder(Policy(seed_attempts=3, reseed=True), no_scan)
    seeder.see_graph({"recorder"}, set())
    assert run(seeder, range(60)) == [0, 3, 6] and seeder.state is State.GAVE_UP
    seeder.see_graph({"recorder", "amcl"}, {"amcl"})
    assert run(seeder, range(60, 99)) == [60, 63, 66]
    seeder.see_filter(fix(99))
    assert seeder.state is State.SEEDED


@pytest.mark.parametrize("lingering", [set(), {"amcl"}])
def test_a_filter_that_restarts_is_seeded_again(lingering):
    seeder = confirmed()
    seeder.see_graph(lingering, lingering)
    assert (seeder.state is State.SILENT) != bool(lingering)
    seeder.see_graph({"new amcl", *lingering}, {"new amcl", *lingering})
    assert run(seeder, [1]) == [1]


def test_an_operator_is_never_overruled():
    seeder = Seeder(Policy(reseed=True), no_scan)
    seeder.see_operator()
    seeder.see_graph({"amcl"}, {"amcl"})
    assert not run(seeder, range(5), filter_off=3) and seeder.state is State.STOOD_DOWN
    assert not run(seeder, range(5, 99), filter_off=3) and seeder.state is State.DISAGREEING
    seeder.start_over()
    assert run(seeder, [99]) == [99]


def test_only_a_lasting_disagreement_is_reported():
    seeder = confirmed()
    run(seeder, range(1, 9), 2.0, 0)
    seeder.see_answer(None, 9)
    run(seeder, [50], 2.0, 0)
    run(seeder, [51], 0, 0)
    run(seeder, range(52, 60), 2.0, 0)
    assert seeder.state is State.CONFIRMED
    assert not run(seeder, range(60, 99), 2.0, 0) and seeder.state is State.DISAGREEING
    seeder.see_filter(fix(99, off=2.0))
    assert not run(seeder, [100], off=2.0) and seeder.state is State.CONFIRMED


def test_reseeding_is_opt_in():
    assert run(confirmed(reseed=True), range(1, 12), 2.0, 0) == [10]
    assert not run(confirmed(reseed=True, support=lambda *_: True), range(1, 30), 2.0, 0)


@pytest.mark.parametrize(
    ("off", "spread", "support", "state"),
    [
        (0.3, 1e-3, False, State.CONFIRMED),
        (0.1, 0, False, State.CONFIRMED),
        (0.5, 0, True, State.SEEDING),
        (3.0, 0, True, State.SEEDING),
        (3.0, 1e-3, False, State.SEEDING),
        (3.0, 1e-3, True, State.LEFT_ALONE),
        (3.0, 1e-3, None, State.LEFT_ALONE),
    ],
)
def test_a_filter_with_a_pose_is_seeded_only_if_that_is_a_default_or_fits_no_scan(
    off, spread, support, state
):
    seeder = with_filter(lambda *_: support)
    seeder.see_filter(replace(fix(0, off, spread * np.eye(3)), odom_from_base=None))
    seeder.forget()
    assert (run(seeder, [0]), seeder.state) == ([0] * (state is State.SEEDING), state)


def test_a_filter_that_leaves_its_seed_is_never_confirmed():
    seeder = with_filter()
    run(seeder, [0])
    run(seeder, [0.1, 0.2], filter_off=0)
    assert not run(seeder, range(1, 9), filter_off=2) and seeder.state is State.SEEDED
    assert not run(seeder, range(9, 20), filter_off=2) and seeder.state is State.DISAGREEING


def test_a_scan_tells_a_filter_that_is_wrong_from_one_that_may_be_right():
    scan = scan_at(POSE, mounting=np.eye(4))
    points, beside = scan.ranges * np.exp(1j * scan.angles), np.array([0.2, -0.1, 0.15])
    twin, wrong = POSE + np.array([12, 0, 0]), np.array([9.5, 2, 1])
    for theirs, ours, fits in (twin + beside, POSE, True), (POSE + beside, wrong, True):
        assert fits_as_well(twice(FLAT), points, theirs, ours) is fits
    for theirs in (wrong, np.array([-900, 1e12, 0]), np.full(3, np.nan)):
        assert fits_as_well(twice(FLAT), points, theirs, POSE) is False
    assert fits_as_well(FLAT, points * np.nan, wrong, POSE) is None


def test_an_edit_keeps_most_walls_in_place_whatever_the_canvas():
    edited = replace(FLAT, cells=np.pad(FLAT.cells, 20), map_from_grid=np.array([-1.0, -1, 0]))
    edited.cells[80:90, 80:90] = OCCUPIED
    assert is_edit(FLAT, edited)
    assert not is_edit(FLAT, replace(edited, map_from_grid=np.zeros(3)))
    assert not is_edit(FLAT, room()) and not is_edit(FLAT, replace(FLAT, cells=0 * FLAT.cells))


def test_no_pose_outlives_a_jump_of_the_odometry():
    seeder = with_filter()
    seeder.see_answer(fix(0), 0)
    seeder.forget()
    assert not seeder.poll(odometry(1), 1)


def test_map_from_odom_outlasts_a_blank_wall_but_not_a_kidnapping_or_a_dead_camera():
    anchor = Anchor()
    anchor.see_answer(fix(0), localized=False)
    assert anchor.map_from_odom(odometry(0)) is None
    anchor.see_answer(fix(1), localized=True)
    for t in np.arange(2, 12, 0.5):
        anchor.see_answer(fix(t, off=0.3), localized=False)
        held = anchor.map_from_odom(odometry(t))
        assert held == pytest.approx(MAP_FROM_ODOM) if t <= 7 else held is None
    for elsewhere in (fix(21, off=3.0), fix(21, floor=1)):
        anchor.see_answer(fix(20), localized=True)
        anchor.see_answer(elsewhere, localized=False)
        assert anchor.map_from_odom(odometry(21)) is None


def test_particles_fill_their_bins_in_proportion_on_a_turned_grid():
    probability = np.zeros((4, 3, 5), np.float32)
    probability[1, 1, 4], probability[0, 2, 0] = 0.8, 0.2
    poses = sample(Posterior(probability, 0.5, MAP_FROM_ODOM), 4000, np.random.default_rng(0))
    first = poses[poses[:, 2] > np.pi / 4]
    assert len(first) / len(poses) == pytest.approx(0.8, abs=0.02)
    assert first.min(axis=0) == pytest.approx([2.0, 3.0, np.pi / 4], abs=0.01)
    assert first.max(axis=0) == pytest.approx([2.5, 3.5, 3 * np.pi / 4], abs=0.01)


def test_the_served_map_is_told_from_a_floor_that_is_nearly_the_same():
    ground, first = room(), room()
    first.cells[10:20, 30] = OCCUPIED
    assert [matching_floor(served, [ground, first]) for served in (ground, first)] == [0, 1]
    assert matching_floor(room(origin=(1.0, 0.0, 0.0)), [ground, first]) is None
