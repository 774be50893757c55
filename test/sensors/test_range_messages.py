"""Scans and depth images, from their messages to the frames of an update."""

from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from laser_ros.errors import LaserRosError
from laser_ros.sensors import topics
from laser_ros.sensors.bag_writer import write_messages
from laser_ros.sensors.bags import Bag
from laser_ros.sensors.depth import decode_depth
from laser_ros.sensors.raw_frames import RawFrame, sensor_of
from laser_ros.sensors.rig import Rig, frame_topics
from laser_ros.sensors.scans import read_beams
from laser_ros.sensors.synchronizer import Synchronizer
from laser_ros.settings import Sensor
from lidar import POSE, depth_at, scan_at
from support import SECOND, START, drive, recorded

METRES = np.array([[0.5, 1.25, np.nan], [4.0, np.nan, 9.5]], np.float32)
MILLIMETRES = np.nan_to_num(1000 * METRES).astype(np.uint16)


def laser_scan(ranges, **changes):
    fields = {"angle_min": -1.0, "angle_increment": 0.1, "range_min": 0.1, "range_max": 12.0}
    return SimpleNamespace(ranges=ranges, **fields | changes)


def test_every_way_of_saying_no_return_means_the_same():
    ranges, angles = read_beams(
        laser_scan([2, np.inf, -np.inf, np.nan, 0, -1, 0.05, 12, 11.999, 65])
    )
    assert ranges[0] == 2 and np.isnan(ranges[1:]).all()
    assert angles[[0, -1]] == pytest.approx([-1, -0.1])


def test_a_driver_that_gives_no_limits_keeps_its_ranges():
    assert read_beams(laser_scan([2, 40], range_min=0, range_max=0))[0].tolist() == [2, 40]


@pytest.mark.parametrize(
    "message",
    [
        laser_scan([]),
        laser_scan([1] * 360, angle_increment=1),
        laser_scan([1, 2], angle_min=np.nan),
    ],
    ids=["empty", "in degrees", "NaN"],
)
def test_a_scan_that_is_no_sweep_is_refused(message):
    with pytest.raises(LaserRosError, match="lidar's driver"):
        read_beams(message)


def raw(values, encoding, padding=0):
    rows = np.pad(values.view(np.uint8), ((0, 0), (0, padding)))
    sizes = {"height": 2, "width": 3, "step": rows.shape[1]}
    big = values.dtype.byteorder == ">"
    return SimpleNamespace(encoding=encoding, is_bigendian=big, data=rows.ravel(), **sizes)


def compressed(values, form, coding=(0, 0)):
    header = np.array([0, *coding], "<f4").tobytes()
    return SimpleNamespace(format=form, data=header + cv2.imencode(".png", values)[1].tobytes())


@pytest.mark.parametrize(
    "message",
    [
        raw(MILLIMETRES, "16UC1"),
        raw(MILLIMETRES.astype(">u2"), "mono16", padding=2),
        raw(np.nan_to_num(METRES, nan=np.inf), "32FC1"),
        compressed(MILLIMETRES, "16UC1; compressedDepth"),
        compressed(MILLIMETRES, "16UC1; compressedDepth png"),
        compressed(
            np.nan_to_num(np.rint(10100 / METRES - 1009)).astype(np.uint16),
            "32FC1; compressedDepth png",
            (10100, -1009),
        ),
    ],
)
def test_every_depth_encoding_gives_metres(message):
    np.testing.assert_allclose(decode_depth(message), METRES, atol=0.01)


@pytest.mark.parametrize(
    "message", [raw(MILLIMETRES, "rgb8"), compressed(MILLIMETRES, "16UC1; compressedDepth rvl")]
)
def test_other_encodings_are_named(message):
    with pytest.raises(LaserRosError, match=r"rgb8|rvl"):
        decode_depth(message)


TYPES = {
    "/camera/color/image_raw": topics.IMAGE,
    "/camera/color/camera_info": topics.CAMERA_INFO,
    "/camera/depth/image_rect_raw": topics.IMAGE,
    "/camera/depth/image_rect_raw/compressedDepth": topics.COMPRESSED_IMAGE,
    "/camera/depth/camera_info": topics.CAMERA_INFO,
    "/front/scan": topics.LASER_SCAN,
    "/rear/scan": topics.LASER_SCAN,
}
COLOUR, DEPTH = "/camera/color/image_raw", "/camera/depth/image_rect_raw"


@pytest.mark.parametrize(
    ("rig", "more", "expected"),
    [
        (Rig(), {}, [COLOUR, "/front/scan", "/rear/scan", DEPTH]),
        (Rig(sensors="camera"), {}, [COLOUR]),
        (Rig(sensors="depth"), {}, [DEPTH]),
        (Rig(sensors="scan", scan_topic="rear/scan"), {}, ["/rear/scan"]),
        (Rig(sensors="scan"), {"/scan": topics.LASER_SCAN}, ["/scan"]),
    ],
)
def test_the_sensors_are_found(rig, more, expected):
    assert list(frame_topics([topics.find_topics(rig, TYPES | more)]).values()) == expected


@pytest.mark.parametrize(("sensors", "words"), [("scan", "no LaserScan"), ("lidar", "no sensor")])
def test_a_sensor_that_is_asked_for_must_be_there(sensors, words):
    with pytest.raises(LaserRosError, match=words):
        topics.find_topics(Rig(sensors=sensors), dict(list(TYPES.items())[:2]))


def updates(folder, frames, **rig):
    write_messages(folder / "bag", sorted(recorded(frames), key=lambda item: item[1]))
    with closing(Bag(folder / "bag", Rig(**rig))) as bag:
        return list(bag.moments())


def test_each_image_gets_the_nearest_scan_and_depth_image_or_else_a_reason(tmp_path):
    images = [replace(frame, odom_from_base=np.eye(4)) for frame in drive(5)[::2]]
    others = [*(scan_at(POSE, t) for t in (-0.12, -0.02, 0.08, 0.98)), depth_at(POSE, 1.01)]
    found = updates(tmp_path, [*images, *(replace(f, odom_from_base=np.eye(4)) for f in others)])
    times = [{sensor_of(f): (f.stamp_ns - START) / SECOND for f in s.frames} for s in found]
    assert times == [
        {"camera": 0, "scan": -0.02},
        {"camera": 1, "scan": 0.98, "depth": 1.01},
        {"camera": 2},
    ]
    assert "Nothing on /scan" in found[2].skipped[0].reason


def test_without_a_camera_each_scan_is_an_update_and_knows_its_sweep(tmp_path):
    scans = [scan_at(POSE + np.array([0, 0, t]), t) for t in (0, 0.2, 0.4)]
    messages = recorded(scans)
    messages[1][2].time_increment = 0.1 / 359
    write_messages(tmp_path / "bag", messages)
    with closing(Bag(tmp_path / "bag")) as bag:
        first, second, _ = (each.frames[0] for each in bag.moments())
    assert first.sweep == pytest.approx([0, 0, 0.1], abs=1e-4) and not second.sweep.any()
    np.testing.assert_allclose(first.ranges, scans[0].ranges, atol=1e-5)


def test_in_the_node_the_lidar_leads_while_the_camera_is_silent():
    synchronizer = Synchronizer([Rig("/image", scan_topic="/scan")], replaces_leader=True)
    leaders = []
    for t in range(10):
        sensors = [Sensor.SCAN, Sensor.CAMERA] if t in (0, 1, 8, 9) else [Sensor.SCAN]
        frames = [RawFrame(t * SECOND, None, None, np.eye(4), np.eye(4), sensor=s) for s in sensors]
        groups = [g for g in synchronizer.take(frames, t * SECOND) if isinstance(g, tuple)]
        leaders.append(groups[-1][0].sensor.value if groups else "")
    assert leaders == ["camera"] * 2 + [""] * 2 + ["scan"] * 5 + ["camera"]
