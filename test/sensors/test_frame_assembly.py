from dataclasses import replace

import numpy as np
import pytest

from laser_ros.errors import LaserRosError
from laser_ros.sensors.assembly import MAX_WAITING, PATIENCE_NS, FrameAssembler, Role
from laser_ros.sensors.bag_writer import CAMERA_FRAME, frame_messages
from laser_ros.sensors.rig import Rig
from support import CAMERA, MOUNTING, SECOND, START, drive, odometry, rigid, tf

(FRAME,) = drive(1)
_, INFO, IMAGE = (message for _, _, message in frame_messages(FRAME))
MOUNT = tf(0, "base_footprint", CAMERA_FRAME, MOUNTING)
TICK = SECOND // 20


def feed(assembler, *arrivals, now_ns=0):
    for role, message in arrivals:
        assembler.add(role, message, now_ns)
    return list(assembler.take(now_ns))


def odom_tf(stamp_ns, x):
    return Role.TF, tf(stamp_ns, "odom", "base_footprint", rigid(x=x))


@pytest.fixture
def assembler():
    assembler = FrameAssembler(Rig())
    feed(assembler, (Role.CAMERA_INFO, INFO), (Role.TF_STATIC, MOUNT))
    return assembler


def test_an_image_waits_for_the_transform_that_follows_it(assembler):
    assert not feed(assembler, odom_tf(START - TICK, 1), (Role.IMAGE, IMAGE))
    (capture,) = feed(assembler, odom_tf(START + 3 * TICK, 5))
    frame = capture.decode()
    assert (frame.stamp_ns, frame.camera) == (START, CAMERA)
    assert np.array_equal(frame.image, FRAME.image)
    assert frame.base_from_camera == pytest.approx(MOUNTING)
    assert frame.odom_from_base == pytest.approx(rigid(x=2))


def test_the_order_of_arrival_makes_no_difference():
    random = np.random.default_rng(0)
    arrivals = [(Role.CAMERA_INFO, INFO), (Role.TF_STATIC, MOUNT), (Role.IMAGE, IMAGE)]
    arrivals += [odom_tf(START, 1), (Role.ODOMETRY, odometry(START, "odom", "", rigid(x=9)))]
    for _ in range(30):
        assembler, order = FrameAssembler(Rig()), random.permutation(len(arrivals))
        (capture,) = [item for index in order for item in feed(assembler, arrivals[index])]
        assert capture.odom_from_base == pytest.approx(rigid(x=1))


def test_only_the_first_image_waits_for_odometry_that_does_not_exist(assembler):
    assert not feed(assembler, (Role.IMAGE, IMAGE))
    captures = feed(assembler, now_ns=PATIENCE_NS)
    captures += feed(assembler, (Role.IMAGE, IMAGE), now_ns=PATIENCE_NS)
    assert [capture.odom_from_base for capture in captures] == [None, None]


def test_odometry_on_a_topic_is_carried_to_the_base(assembler):
    feed(
        assembler,
        (Role.TF_STATIC, tf(0, "base_footprint", "base_link", rigid(x=0.3))),
        (Role.ODOMETRY, odometry(START, "odom", "base_link", rigid(x=1))),
        (Role.IMAGE, IMAGE),
    )
    (capture,) = feed(assembler, now_ns=PATIENCE_NS)
    assert capture.odom_from_base == pytest.approx(rigid(x=0.7))


def test_odometry_that_has_stopped_is_neither_reused_nor_swapped_for_another(assembler):
    on_topic = Role.ODOMETRY, odometry(START, "odom", "base_footprint", rigid(x=9))
    feed(assembler, odom_tf(START - SECOND, 1), on_topic, (Role.IMAGE, IMAGE))
    (capture,) = feed(assembler, now_ns=PATIENCE_NS)
    assert capture.odom_from_base is None


def test_a_pose_in_the_map_is_not_taken_for_odometry(assembler):
    feed(
        assembler,
        (Role.TF, tf(START, "map", "odom", rigid(x=1))),
        (Role.TF, tf(START, "map", "base_footprint", rigid(x=2))),
        (Role.ODOMETRY, odometry(START, "map", "base_footprint", rigid(x=2))),
        (Role.IMAGE, IMAGE),
    )
    (capture,) = feed(assembler, now_ns=PATIENCE_NS)
    assert capture.odom_from_base is None


def test_a_moving_camera_is_placed_at_the_images_time():
    (capture,) = feed(
        FrameAssembler(Rig()),
        (Role.CAMERA_INFO, INFO),
        (Role.TF, tf(START - TICK, "base_footprint", CAMERA_FRAME, MOUNTING)),
        (Role.TF, tf(START + TICK, "base_footprint", CAMERA_FRAME, rigid(z=1) @ MOUNTING)),
        odom_tf(START, 0),
        (Role.IMAGE, IMAGE),
    )
    assert capture.base_from_camera == pytest.approx(rigid(z=0.5) @ MOUNTING)


@pytest.mark.parametrize(
    ("role", "message", "cause"),
    [
        (Role.CAMERA_INFO, None, "No CameraInfo"),
        (Role.CAMERA_INFO, replace(INFO, k=np.zeros(9), p=np.zeros(12)), "uncalibrated"),
        (Role.TF_STATIC, tf(0, "base_link", CAMERA_FRAME, MOUNTING), "TF has base_link"),
        (Role.TF_STATIC, tf(0, "base_footprint", CAMERA_FRAME, rigid(z=1)), "body frame"),
        (Role.TF, tf(SECOND, "base_footprint", CAMERA_FRAME, MOUNTING), "one clock"),
    ],
)
def test_an_image_that_cannot_be_placed_is_skipped_with_the_cause(assembler, role, message, cause):
    assert not feed(assembler, (role, message), (Role.IMAGE, IMAGE))
    (skipped,) = feed(assembler, now_ns=PATIENCE_NS)
    assert skipped.stamp_ns == START
    assert cause in skipped.reason


def test_an_image_of_another_size_than_its_calibration_is_refused(assembler):
    other_size = Role.CAMERA_INFO, replace(INFO, width=128, height=96)
    (capture,) = feed(assembler, other_size, odom_tf(START, 0), (Role.IMAGE, IMAGE))
    with pytest.raises(LaserRosError, match=r"64x48.*128x96"):
        capture.decode()


def test_waiting_images_are_bounded():
    assert len(feed(FrameAssembler(Rig()), *[(Role.IMAGE, IMAGE)] * (MAX_WAITING + 5))) == 5


def test_invalid_transforms_are_counted(assembler):
    feed(assembler, odom_tf(START, np.nan), odom_tf(START, 1))
    assert assembler.invalid_transforms == 1
