from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from laser_ros.errors import LaserRosError
from laser_ros.sensors.bag_writer import frame_messages, write_messages
from laser_ros.sensors.bags import Bag
from laser_ros.sensors.frame_sets import newest
from laser_ros.sensors.raw_frames import RawFrame
from laser_ros.sensors.rig import CameraAxes, ImageGeometry, Rig, rigs_of
from support import CAMERA, MOUNTING, START, drive, rigid, tf

MS = 1_000_000
MOUNTINGS = {"front": MOUNTING, "rear": rigid(yaw=np.pi) @ MOUNTING}
TOPICS = ["/front/image/compressed", "/rear/image/compressed"]
(FRAME,) = drive(1)


def camera(name, stamps_ms, delay_ms=0):
    """Each camera has its own frame and focal length."""
    messages = [("/tf_static", START - 1, tf(0, "base_footprint", name, MOUNTINGS[name]))]
    for ms in stamps_ms:
        frame = replace(FRAME, stamp_ns=START + ms * MS, camera=replace(CAMERA, fx=len(name)))
        for topic, time, message in list(frame_messages(frame))[1:]:
            message.header.frame_id = name
            messages.append((topic.replace("camera/", f"{name}/"), time + delay_ms * MS, message))
    return messages


@pytest.fixture
def moments(tmp_path):
    def moments(messages):
        for ms in range(0, 4001, 50):  # 1 m/s.
            link = tf(START + ms * MS, "odom", "base_footprint", rigid(x=ms / 1000))
            messages.append(("/tf", START + ms * MS, link))
        write_messages(tmp_path / "bag", sorted(messages, key=lambda item: item[1]))
        with closing(Bag(tmp_path / "bag", *rigs_of(**{"image_topic": TOPICS}))) as bag:
            return list(bag.moments())

    return moments


def spelt(moments):
    def word(frame):
        return f"{'F' if frame.camera.fx == 5 else 'R'}{(frame.stamp_ns - START) // MS}"

    return ["+".join(map(word, moment.frames)) for moment in moments]


@pytest.mark.parametrize(
    ("front", "rear", "delay_ms", "expected"),
    [
        ([0, 500], [0, 500], 20, "F0+R0 F500+R500"),
        ([0, 500], [30, 530], 0, "R30+F0 R530+F500"),
        ([0, 500], [250, 750], 0, "F0 R250 F500 R750"),
        ([0, 40, 80, 120], [90], 0, "F0 F40 R90+F80 F120"),
        ([0], [0, 500, 1000], 0, "F0+R0 R500 R1000"),
        ([0, 500, 1000], [0, 500], 300, "F0 F500+R0 F1000+R500"),
    ],
    ids=["together", "nearly", "in turn", "unequal rates", "one falls silent", "a slow driver"],
)
def test_each_image_is_used_once_and_stamps_run_forward(moments, front, rear, delay_ms, expected):
    found = moments(camera("front", front) + camera("rear", rear, delay_ms))
    assert spelt(found) == expected.split()
    for frame in (frame for moment in found for frame in moment.frames):
        name = "front" if frame.camera.fx == 5 else "rear"
        assert frame.base_from_camera == pytest.approx(MOUNTINGS[name])
        assert frame.odom_from_base[0, 3] == pytest.approx((frame.stamp_ns - START) / 1e9)


@pytest.mark.parametrize(
    ("rear", "cause"),
    [
        (camera("rear", [0, 500])[1:], "no transform"),
        (camera("rear", [90_000, 90_500], delay_ms=-90_000), "one clock"),
    ],
)
def test_a_camera_that_cannot_be_used_costs_only_its_own_images(moments, rear, cause):
    found = moments(camera("front", [0, 500, 1000, 1500, 2000]) + rear)
    assert spelt(found) == ["F0", "F500", "F1000", "F1500", "F2000"]
    skipped = [item for moment in found for item in moment.skipped]
    assert [(item.source, cause in item.reason) for item in skipped] == [(1, True)] * 2


def test_merging_keeps_a_slow_cameras_image_but_none_of_an_old_epoch():
    slow, old, new = (
        RawFrame(t, None, None, MOUNTING, None, s) for t, s in [(1, 1), (2, 0), (3, 0)]
    )
    assert newest([slow, old, new]) == (new, slow)
    looped = replace(old, stamp_ns=0, epoch=1)
    assert newest([slow, looped]) == (looped,)


def test_a_setting_is_given_for_each_camera_or_once_for_all():
    geometries = [ImageGeometry.RAW, ImageGeometry.EQUIRECTANGULAR]
    settings = {"image_topic": TOPICS, "camera_axes": [CameraAxes.BODY], "base_frame": "b"}
    assert rigs_of(**settings | {"image_geometry": geometries}) == tuple(
        Rig(topic, base_frame="b", camera_axes=CameraAxes.BODY, image_geometry=geometry)
        for topic, geometry in zip(TOPICS, geometries, strict=True)
    )
    assert rigs_of(**{"image_topic": None, "camera_frame": "eye"}) == (Rig(camera_frame="eye"),)
    with pytest.raises(LaserRosError, match=r"--camera-frame.*for 2 image topics"):
        rigs_of(**settings | {"camera_frame": ["eye"]})


def test_one_camera_is_not_read_twice(tmp_path):
    write_messages(tmp_path / "bag", camera("front", [0]))
    with pytest.raises(LaserRosError, match="both use /front/image"):
        Bag(tmp_path / "bag", *rigs_of(**{"image_topic": [TOPICS[0], TOPICS[0][1:]]}))
