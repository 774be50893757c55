from dataclasses import replace

import numpy as np
import pytest

from laser_ros.errors import LaserRosError
from laser_ros.sensors.assembly import MAX_WAITING, PATIENCE_NS, FrameAssembler, Role
from laser_ros.sensors.bag_writer import CAMERA_FRAME, frame_messages
from laser_ros.sensors.camera import Camera
from laser_ros.sensors.rig import ImageGeometry, Rig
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
    (raw,) = feed(assembler, odom_tf(START + 3 * TICK, 1.4))
    frame = raw.decode()
    assert (frame.stamp_ns, frame.camera) == (START, CAMERA)
    assert np.array_equal(frame.image, FRAME.image)
    assert frame.base_from_camera == pytest.approx(MOUNTING)
    assert frame.odom_from_base == pytest.approx(rigid(x=1.1))


def test_the_order_of_arrival_makes_no_difference():
    random = np.random.default_rng(0)
    arrivals = [(Role.CAMERA_INFO, INFO), (Role.TF_STATIC, MOUNT), (Role.IMAGE, IMAGE)]
    arrivals += [odom_tf(START, 1), (Role.ODOMETRY, odometry(START, "odom", "", rigid(x=9)))]
    for _ in range(30):
        assembler, order = FrameAssembler(Rig()), random.permutation(len(arrivals))
        (raw,) = [item for index in order for item in feed(assembler, arrivals[index])]
        assert raw.odom_from_base == pytest.approx(rigid(x=1))


def test_only_the_first_image_waits_for_odometry_that_does_not_exist(assembler):
    assert not feed(assembler, (Role.IMAGE, IMAGE))
    raw_frames = feed(assembler, now_ns=PATIENCE_NS)
    raw_frames += feed(assembler, (Role.IMAGE, IMAGE), now_ns=PATIENCE_NS)
    assert [raw.odom_from_base for raw in raw_frames] == [None, None]


def test_odometry_on_a_topic_is_carried_to_the_base(assembler):
    feed(
        assembler,
        (Role.TF_STATIC, tf(0, "base_footprint", "base_link", rigid(x=0.3))),
        (Role.ODOMETRY, odometry(START, "odom", "base_link", rigid(x=1))),
        (Role.IMAGE, IMAGE),
    )
    (raw,) = feed(assembler, now_ns=PATIENCE_NS)
    assert raw.odom_from_base == pytest.approx(rigid(x=0.7))


def test_odometry_that_has_stopped_is_neither_reused_nor_swapped_for_another(assembler):
    on_topic = Role.ODOMETRY, odometry(START, "odom", "base_footprint", rigid(x=9))
    feed(assembler, odom_tf(START - SECOND, 1), on_topic, (Role.IMAGE, IMAGE))
    (raw,) = feed(assembler, now_ns=PATIENCE_NS)
    assert raw.odom_from_base is None


def test_a_pose_in_the_map_is_not_taken_for_odometry(assembler):
    feed(
        assembler,
        (Role.TF, tf(START, "map", "odom", rigid(x=1))),
        (Role.TF, tf(START, "map", "base_footprint", rigid(x=2))),
        (Role.ODOMETRY, odometry(START, "map", "base_footprint", rigid(x=2))),
        (Role.IMAGE, IMAGE),
    )
    (raw,) = feed(assembler, now_ns=PATIENCE_NS)
    assert raw.odom_from_base is None


def test_a_moving_camera_is_placed_at_the_images_time():
    (raw,) = feed(
        FrameAssembler(Rig()),
        (Role.CAMERA_INFO, INFO),
        (Role.TF, tf(START - TICK, "base_footprint", CAMERA_FRAME, MOUNTING)),
        (Role.TF, tf(START + TICK, "base_footprint", CAMERA_FRAME, rigid(z=0.2) @ MOUNTING)),
        odom_tf(START, 0),
        (Role.IMAGE, IMAGE),
    )
    assert raw.base_from_sensor == pytest.approx(rigid(z=0.1) @ MOUNTING)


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
    (raw,) = feed(assembler, other_size, odom_tf(START, 0), (Role.IMAGE, IMAGE))
    with pytest.raises(LaserRosError, match=r"64x48.*128x96"):
        raw.decode()


def test_waiting_images_are_bounded():
    assert len(feed(FrameAssembler(Rig()), *[(Role.IMAGE, IMAGE)] * (MAX_WAITING + 5))) == 5


def test_invalid_transforms_are_counted(assembler):
    feed(assembler, odom_tf(START, np.nan), odom_tf(START, 1))
    assert assembler.invalid_transforms == 1


def image_at(stamp_ns, width=64):
    frame = replace(FRAME, stamp_ns=stamp_ns, image=np.zeros((48, width, 3), np.uint8))
    return Role.IMAGE, list(frame_messages(frame))[-1][2]


def test_a_declared_panorama_needs_no_calibration_and_takes_its_size_from_the_image():
    assembler = FrameAssembler(Rig(image_geometry=ImageGeometry.EQUIRECTANGULAR))
    images = image_at(START, width=96), image_at(START, width=64)
    wide, narrow = feed(assembler, (Role.TF_STATIC, MOUNT), odom_tf(START, 0), *images)
    assert wide.decode().camera == Camera.equirectangular(96, 48)
    with pytest.raises(LaserRosError, match="64x48 image is no equirectangular"):
        narrow.decode()


def test_a_panorama_is_not_guessed_from_its_shape(assembler):
    blank = Role.CAMERA_INFO, replace(INFO, k=np.zeros(9), p=np.zeros(12), width=96)
    feed(assembler, blank, odom_tf(START, 0), image_at(START, width=96))
    (skipped,) = feed(assembler, now_ns=PATIENCE_NS)
    assert "For a panorama, set --image-geometry" in skipped.reason


def test_a_looped_bag_starts_an_epoch_without_the_old_images_and_transforms(assembler):
    end = START + 5 * SECOND
    old = [odom_tf(START + i * SECOND, i) for i in range(6)]
    assert not feed(assembler, *old, image_at(end + TICK))
    (stale,) = feed(assembler, image_at(START))
    assert (stale.stamp_ns, assembler.epoch) == (end + TICK, 1)
    (raw,) = feed(assembler, odom_tf(START, 7))
    assert (raw.odom_from_base[0, 3], raw.decode().epoch) == (7, 1)


@pytest.mark.parametrize("on_topic", [False, True])
def test_nothing_is_interpolated_across_an_odometry_reset(assembler, on_topic):
    feed(assembler, image_at(START - SECOND))
    feed(assembler, now_ns=PATIENCE_NS)
    for tick, x in enumerate([8.0, 8.1, 0.0, 0.1]):
        link = START + tick * TICK, "odom", "base_footprint", rigid(x=x)
        feed(assembler, (Role.ODOMETRY, odometry(*link)) if on_topic else (Role.TF, tf(*link)))
    raw_frames = feed(assembler, *(image_at(START + int(t * TICK)) for t in (0.5, 1.4, 1.6, 2.5)))
    assert [c.odom_from_base[0, 3] for c in raw_frames] == pytest.approx([8.05, 8.1, 0, 0.05])
    assert [c.epoch for c in raw_frames] == [0, 0, 1, 1]
    newest = assembler.newest_odometry()
    assert (newest.stamp_ns, newest.odom_from_base[0]) == (START + 3 * TICK, 0.1)


def test_a_jump_of_something_other_than_the_odometry_in_use_starts_no_epoch(assembler):
    for tick, x in enumerate([0, 9]):
        stamp_ns = START + tick * TICK
        tag = Role.TF, tf(stamp_ns, "odom", "tag", rigid(x=x))
        wheels = Role.ODOMETRY, odometry(stamp_ns, "odom", "base_footprint", rigid(x=x))
        feed(assembler, odom_tf(stamp_ns, 0), tag, wheels)
    assert assembler.epoch == 0
