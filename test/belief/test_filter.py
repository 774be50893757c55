"""The localizer's reasoning, with the network replaced by one that knows the true rays."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from laser_ros import planar
from laser_ros.errors import LaserRosError
from laser_ros.estimate import Reason
from laser_ros.evaluation.outcomes import compare
from laser_ros.laser.codebooks import Codebooks
from laser_ros.localizer import Localizer
from laser_ros.maps.kinds import MapKind
from laser_ros.maps.occupancy import FREE, OCCUPIED, OccupancyMap
from laser_ros.maps.rays import RayCaster
from laser_ros.research.simulation.cameras import SimulatedCamera
from laser_ros.sensors.frame import Frame
from laser_ros.settings import DEFAULTS, CellBudget, FilterSettings, Settings
from support import SECOND, room

RIG = SimulatedCamera(80, 0.5)
BASE_FROM_EYE = np.array([0.25, -0.1, 0.3])
ODOM_FROM_MAP = np.array([-4.0, 9.0, 2.5])


def two_rooms():
    """Twin rooms, at x from 0 and from 6 m, that open onto different ends of a corridor."""
    cells = np.full((130, 230), OCCUPIED, np.int8)
    cells[92:125, 2:225] = FREE
    for left in (0, 120):
        cells[2:88, left + 2 : left + 80] = cells[88:92, left + 20 : left + 40] = FREE
        cells[2:25, left + 55 : left + 80] = cells[2:12, left + 14 : left + 26] = OCCUPIED
    cells[110:125, 45:70] = OCCUPIED
    return OccupancyMap(cells, 0.05, np.zeros(3))


class Robot:
    """Stands in for the model, and makes the frames."""

    refiner, extended, tells_kinds, confidence, epoch = None, False, False, 7, 0

    def __init__(self, device="cpu", maps=None, settings=DEFAULTS):
        self.verifier = {}
        self.codebooks, self.device = Codebooks().to(device), torch.device(device)
        self._caster = RayCaster(two_rooms())
        self.localizer = Localizer(maps or two_rooms(), self, settings)
        self.odom_from_map, self.stamp_ns, self.described = ODOM_FROM_MAP, 0, 0

    def runtime(self):
        pass

    def describe(self, picture, view):
        near = np.random.default_rng(0).normal(0, (0.05, 0.05, 0.02), (32, 3))
        eye = self._eyes.pop(0)
        self.described += 1
        codes = self._caster.cast(eye + np.concatenate([near, -near]), view.bearings)
        ring = self.codebooks.features()[torch.from_numpy(codes.astype(int))].mean(dim=0)
        return self.confidence * ring.expand(len(MapKind), 2, -1, -1), None

    def frame(self, pose, base_from_eye, picture):
        rng = np.random.default_rng(abs(hash(pose)) if picture is None else picture)
        image = rng.integers(0, 256, (12, 16, 3), np.uint8)
        mounting = planar.to_matrix(np.array(base_from_eye)) @ RIG.base_from_camera
        odom = planar.to_matrix(planar.compose(self.odom_from_map, np.array(pose)))
        self._eyes.append(planar.compose(np.array(pose), np.array(base_from_eye)))
        return Frame(self.stamp_ns, image, RIG.camera(16, 12), mounting, odom, self.epoch)

    def look(self, *pose, odometry=True, picture=None, others=(), camera=BASE_FROM_EYE):
        """`others` are further cameras: the pose of the base at each one's frame, and its place."""
        self._eyes, self.stamp_ns = [], self.stamp_ns + SECOND
        frame = self.frame(pose, camera, picture)
        frame = frame if odometry else replace(frame, odom_from_base=None)
        return self.localizer.update(frame, *(self.frame(*other, picture) for other in others))

    def leave_the_room(self, left=0.0):
        """Look about in a room, drive out of its door, and look along the corridor."""
        poses = [(left + 1.5, 2.5, yaw) for yaw in (-2.2, -1.7, -1.2, -0.7)]
        poses += [(left + 1.5, y, 1.3) for y in (3.0, 3.6, 4.2)]
        poses += [(left + 1.5, 5.1, yaw) for yaw in (0.7, 0.2, -0.3, 2.3, 2.8)]
        return [compare(self.look(*pose), np.array(pose)) for pose in poses]


@pytest.mark.parametrize("left", [0.0, 6.0])
def test_twin_rooms_give_no_fix_until_something_tells_them_apart(left, device):
    outcomes = Robot(device).leave_the_room(left)
    assert not any(outcome.localized for outcome in outcomes[:4])
    assert all(outcome.right for outcome in outcomes if outcome.localized)
    last = outcomes[-1]
    assert last.localized and last.xy_covered and last.yaw_covered
    assert last.metres < 0.05


def test_twin_rooms_are_two_equal_modes():
    robot = Robot()
    *_, estimate = [robot.look(1.5, 2.5, yaw) for yaw in (-2.2, -1.7, -1.2, -0.7)]
    twins = estimate.hypotheses[:2]
    assert sorted(mode.pose[0] for mode in twins) == pytest.approx([1.5, 7.5], abs=0.15)
    assert [mode.probability for mode in twins] == pytest.approx([0.5, 0.5], abs=0.05)


def sharpness(robot):
    return robot.localizer.posterior().probability.max()


def test_standing_still_adds_no_certainty_even_with_noisy_pictures_and_odometry():
    robot = Robot()
    robot.look(1.5, 2.5, -1.5)
    first = sharpness(robot)
    for index, jitter in enumerate(np.random.default_rng(0).normal(0, 0.003, (30, 3))):
        robot.odom_from_map = ODOM_FROM_MAP + jitter
        robot.look(1.5, 2.5, -1.5, picture=index)
    assert sharpness(robot) == pytest.approx(first)


def test_the_same_picture_adds_no_certainty_while_the_wheels_slip():
    robot = Robot()
    robot.look(1.5, 2.5, -1.5)
    first = sharpness(robot)
    for index in range(10):
        robot.odom_from_map = ODOM_FROM_MAP + np.array([0.1 * index, 0, 0])
        robot.look(1.5, 2.5, -1.5)
    assert sharpness(robot) == pytest.approx(first)


def test_rocking_between_two_poses_adds_no_certainty():
    robot, peaks = Robot(), []
    for yaw in (-1.5, -1.1) * 6:
        robot.look(1.5, 2.5, yaw)
        peaks.append(sharpness(robot))
    assert max(peaks[2:]) <= peaks[1] * 1.05


def test_ten_times_the_frame_rate_gives_no_more_evidence():
    evidence = []
    for count in (6, 60):
        robot = Robot()
        for yaw in np.linspace(-2.2, -0.7, count):
            robot.look(1.5, 2.5, yaw)
        evidence.append(robot.localizer._state.evidence)
    swept = 1.5 / np.radians(80) + 1.5 * np.hypot(*BASE_FROM_EYE[:2]) / 0.8
    assert evidence[0] == pytest.approx(1 + swept, abs=0.01)
    assert evidence[1] == pytest.approx(evidence[0], rel=0.1)


def test_without_odometry_each_frame_stands_alone():
    fresh = Robot().look(1.5, 2.5, -1.5)
    robot = Robot()
    robot.leave_the_room()
    for odometry in (False, False, True):
        again = robot.look(1.5, 2.5, -1.5, odometry=odometry)
        assert again.best.pose == pytest.approx(fresh.best.pose)
        assert again.best.probability == pytest.approx(fresh.best.probability)
        robot.look(9.0, 5.2, 0.0, odometry=False)


def test_a_kidnapped_robot_gives_up_its_fix_and_finds_itself_again():
    robot = Robot()
    assert robot.leave_the_room()[-1].localized
    here, there = np.array([1.5, 5.1, 2.8]), np.array([7.5, 2.5, -2.2])
    robot.odom_from_map = planar.compose(planar.compose(ODOM_FROM_MAP, here), planar.invert(there))
    outcomes = robot.leave_the_room(6.0)
    assert all(outcome.right for outcome in outcomes if outcome.localized)
    assert outcomes[-1].right and outcomes[-1].localized


def test_a_parked_robot_that_is_carried_off_looks_afresh_but_one_that_is_blocked_recovers(
    monkeypatch,
):
    monkeypatch.setattr(Robot, "confidence", 14)
    robot, here, there = Robot(), np.array([1.5, 5.1, 2.8]), np.array([9.0, 5.3, 3.1])
    robot.leave_the_room()
    robot.odom_from_map = planar.compose(planar.compose(ODOM_FROM_MAP, here), planar.invert(there))
    assert planar.is_near(robot.look(*there).best.pose, there)
    robot.odom_from_map = ODOM_FROM_MAP
    assert robot.look(*here).localized


@pytest.mark.parametrize(
    "jump", [{"odom_from_map": ODOM_FROM_MAP + np.array([6, 0, 0])}, {"stamp_ns": 0}, {"epoch": 1}]
)
def test_a_jump_of_odometry_or_of_time_forgets_everything(jump):
    robot = Robot()
    robot.leave_the_room()
    vars(robot).update(jump)
    fresh = Robot().look(1.5, 5.1, 2.7)
    assert robot.look(1.5, 5.1, 2.7).best.probability == pytest.approx(fresh.best.probability)


def test_a_parked_robot_does_not_run_the_network():
    robot = Robot()
    first, *_, last = [robot.look(1.5, 2.5, -1.5) for _ in range(5)]
    assert (robot.described, last.stamp_ns, last.best) == (1, 5 * SECOND, first.best)
    robot.look(1.5, 2.5, -1.5, picture=1)
    assert robot.described == 2
    robot.look(1.5, 2.5, -1.5, picture=1, camera=(0.25, -0.1, 0.4))
    assert robot.described == 3


def test_cameras_that_stand_apart_and_fire_apart_feed_one_ring(device):
    pose, earlier = (1.5, 5.0, -1.5), (1.5, 5.2, -1.4)
    others = [(pose, (-0.4, 0, 3.1)), (earlier, (0, 0.3, 1.6)), (pose, (0, -0.3, -1.5))]
    alone, together = Robot(device).look(*pose), Robot(device).look(*pose, others=others)
    assert compare(together, np.array(pose)).metres < 0.05
    assert np.linalg.det(together.best.covariance) < np.linalg.det(alone.best.covariance) / 10


def test_cameras_that_take_turns_on_a_parked_robot_neither_add_nor_lose_anything():
    robot, pose, answers = Robot(), (1.5, 5.1, 2.8), []
    robot.leave_the_room()
    for turn in range(44):
        estimate = robot.look(
            *pose, picture=turn % 2, camera=[BASE_FROM_EYE, (-0.3, 0, 3)][turn % 2]
        )
        answers.append((estimate.localized, robot.localizer._state.evidence, sharpness(robot)))
    assert answers[-1] == pytest.approx(answers[3], rel=0.01)
    assert answers[-1][0]


def test_a_second_camera_that_sees_the_same_adds_no_certainty():
    alone, twice, pose = Robot(), Robot(), (1.5, 2.5, -1.5)
    alone.look(*pose)
    twice.look(*pose, others=[(pose, BASE_FROM_EYE)])
    assert sharpness(twice) == pytest.approx(sharpness(alone), rel=1e-3)


@pytest.mark.parametrize("labelled", [False, True])
def test_the_belief_spans_the_floors(labelled, device):
    other = room(origin=(1, 2, 0.5))
    other = replace(other, labels=np.zeros(other.cells.shape, np.uint8)) if labelled else other
    robot = Robot(device, [other, two_rooms(), other])
    last = robot.leave_the_room()[-1]
    assert last.localized and last.right
    posterior = robot.localizer.posterior()
    assert (posterior.floor, posterior.share) == (1, pytest.approx(1, abs=0.01))
    assert robot.localizer.posterior(0).share < 0.01


def test_identical_floors_give_no_fix():
    assert not any(o.localized for o in Robot(maps=[two_rooms(), two_rooms()]).leave_the_room())


def test_a_large_map_is_searched_coarse_to_fine_within_its_budget(device):
    robot = Robot(device, settings=Settings(filter=FilterSettings(budget=CellBudget(900, 0.1))))
    robot.look(1.5, 2.5, -2.2)
    assert (
        len(robot.localizer._state.belief.cells)
        <= 900
        < len(robot.localizer._state.belief.lattice) / 4
    )
    last = robot.leave_the_room()[-1]
    assert last.localized and last.metres < 0.05


def test_the_predicted_rays_end_on_the_walls():
    robot, pose = Robot(), np.array([1.5, 2.5, 3.0])
    robot.look(*pose)
    ends = planar.compose(pose, np.pad(robot.localizer.rays(), ((0, 0), (0, 1))))
    assert np.median(ends[:, 0]) == pytest.approx(0.1, abs=0.06)


def test_after_a_kidnapping_the_next_fix_needs_no_more_than_a_fresh_start_does(monkeypatch):
    monkeypatch.setattr(Robot, "confidence", 14)
    robot, here, there = Robot(), np.array([1.5, 5.1, 2.8]), np.array([9.0, 5.3, 3.1])
    robot.leave_the_room()
    assert robot.localizer._state.evidence > 4
    robot.odom_from_map = planar.compose(planar.compose(ODOM_FROM_MAP, here), planar.invert(there))
    robot.look(*there)
    assert robot.localizer._state.evidence == 1


@pytest.mark.parametrize("ceiling_first", [False, True])
def test_a_camera_that_faces_the_ceiling_costs_only_its_own_image(ceiling_first):
    robot, pose = Robot(), (1.5, 5.0, -1.5)
    robot._eyes = []
    good = robot.frame(pose, BASE_FROM_EYE, None)
    bad = replace(good, base_from_camera=SimulatedCamera(80, 0.5, pitch=80).base_from_camera)
    estimate = robot.localizer.update(*([bad, good] if ceiling_first else [good, bad]))
    assert estimate.best.pose == pytest.approx(Robot().look(*pose).best.pose)
    assert ["pitched by 80" in fault.message for fault in estimate.faults] == [True]
    with pytest.raises(LaserRosError, match="pitched by 80"):
        robot.localizer.update(bad)


def test_the_verifier_says_why_there_is_no_fix():
    twins = Robot()
    assert [twins.look(1.5, 2.5, yaw).reason for yaw in (-2.2, -1.2)] == [Reason.AMBIGUOUS] * 2
    blind = Robot()
    blind.confidence = 0.1
    assert blind.look(5.0, 5.3, 0.1).reason is Reason.POOR_FIT


def test_a_user_who_doubts_the_odometry_gets_a_wider_belief():
    peaks = []
    for settings in (DEFAULTS, Settings(odom_linear_noise=0.3), Settings(odom_angular_noise=0.3)):
        robot = Robot(settings=settings)
        robot.leave_the_room()
        peaks.append(sharpness(robot))
    assert peaks[0] > 1.2 * max(peaks[1:])
    with pytest.raises(LaserRosError, match=r"odom_linear_noise is nan\. Make it 0\.005 to 0\.5"):
        Settings(odom_linear_noise=float("nan"))
