import re
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from laser_ros.cli import app
from laser_ros.maps.loading import save_map
from laser_ros.maps.occupancy import UNKNOWN
from laser_ros.sensors.bag_writer import write_messages
from laser_ros.sensors.camera import Camera
from lidar import LEVEL, depth_at, path, scan_at
from support import CAMERA, MOUNTING, SECOND, START, drive, recorded, rigid, room, tf


@pytest.fixture
def check(tmp_path):
    """The exit code, and the lines that are not ok."""

    def check(messages, *options, edit=("", "")):
        occupancy, path = room(), tmp_path / "map.yaml"
        occupancy.cells[20:22, 20:22] = UNKNOWN
        save_map(occupancy, path)
        path.write_text(path.read_text().replace(*edit))
        write_messages(tmp_path / "bag", sorted(messages, key=lambda item: item[1]))
        arguments = ["check", str(tmp_path / "bag"), "--map", str(path), *options]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        check.output = result.output
        return result.exit_code, [x for x in result.output.splitlines() if not x.startswith("ok")]

    return check


def changed(**change):
    return recorded([replace(frame, **change) for frame in drive(4)])


def restamped(stamp):
    """The images' stamps change, and the camera is fixed."""
    messages = [("/tf_static", START, tf(0, "base_footprint", "camera_optical_frame", MOUNTING))]
    for frame in drive(4):
        link = tf(frame.stamp_ns, "odom", "base_footprint", frame.odom_from_base)
        _, *rest = recorded([replace(frame, stamp_ns=stamp(frame.stamp_ns))])
        messages += [
            (topic, frame.stamp_ns, message) for topic, _, message in [("/tf", 0, link), *rest]
        ]
    return messages


def with_link(parent, child, transform):
    return [*changed(), ("/tf", START, tf(START, parent, child, transform))]


def test_a_sound_bag_is_described_from_its_start_alone(check):
    assert check(recorded(drive(60))) == (0, [])
    for fact in ("first 41", "77° wide", "0.50 m above", "odom -> base_footprint -> camera_opt"):
        assert fact in check.output


def test_a_panorama_is_sound(check):
    messages = changed(camera=Camera.equirectangular(64, 32), image=drive(1)[0].image[:32])
    messages = [item for item in messages if "info" not in item[0]]
    assert check(messages, "--image-geometry", "equirectangular") == (0, [])


@pytest.mark.parametrize(
    ("messages", "code", "said"),
    [
        (changed(camera=replace(CAMERA, fx=0.0, fy=0.0)), 1, "error .*uncalibrated"),
        (changed(camera=replace(CAMERA, width=128)), 1, "error .*64x48.*128x48"),
        (changed(camera=replace(CAMERA, cx=60.0)), 0, "warning .*another size"),
        (changed(camera=replace(CAMERA, fx=400.0, fy=400.0)), 0, "warning .*focal length"),
        (changed()[::3], 1, "error .*no image"),
        ([item for item in changed() if item[0] != "/tf"], 1, "error .*no transform"),
        (changed(base_from_camera=rigid(z=-0.5) @ MOUNTING), 1, "error .*0.00 m above"),
        (changed(base_from_camera=rigid(z=2) @ MOUNTING), 0, "warning .*0.1 to 1.9 m"),
        (changed(base_from_camera=rigid(z=1)), 1, "error .*body frame"),
        (changed(image=np.zeros((48, 64, 3), np.uint8)), 0, "warning .*blank"),
        (changed(odom_from_base=None), 0, "warning +Odometry"),
        (with_link("world", "base_footprint", rigid()), 0, "warning .*parents odom and world"),
        (with_link("a", "b", rigid(x=np.nan)), 0, "warning .*1 transforms are NaN"),
        (
            restamped(lambda ns: ns - 37 * SECOND),
            0,
            "warning .*compressed is stamped 37.0 s behind",
        ),
        (restamped(lambda ns: 0), 0, "warning .*stand still"),
    ],
)
def test_each_fault_of_a_bag_is_named(check, messages, code, said):
    found, lines = check(messages)
    assert found == code
    assert any(re.match(said, line) for line in lines), lines


@pytest.mark.parametrize(
    ("edit", "code", "said"),
    [
        (("0.196", "0.25"), 0, "Set free_thresh to 0.196"),
        (("negate: 0", "negate: 1"), 0, "Check its negate"),
        (("0.65", "0.1"), 0, "Swap them"),
        (("0.05", "0.5"), 0, "Check its resolution"),
        (("resolution", "scale"), 1, "no `resolution`"),
    ],
)
def test_each_fault_of_a_map_is_named(check, edit, code, said):
    found, lines = check(changed(), edit=edit)
    assert found == code
    assert any(said in line for line in lines), lines


def test_sound_range_sensors_pass(check):
    assert check(recorded(sense(*each) for each in path(9) for sense in (scan_at, depth_at))) == (
        0,
        [],
    )
    assert "scan on /scan, depth on /camera/depth/image" in check.output
    assert "The floor confirms its height and tilt" in check.output


def test_a_turned_lidar_and_a_depth_camera_at_another_height_are_named(check):
    scans = [scan_at(*each, mounting=LEVEL @ rigid(yaw=np.pi)) for each in path(9)]
    depths = [depth_at(*each, mounting=rigid(z=0.1) @ MOUNTING) for each in path(9)]
    frames = [replace(each, base_from_lidar=LEVEL) for each in scans]
    frames += [replace(each, base_from_camera=MOUNTING) for each in depths]
    code, (lidar, depth) = check(recorded(frames))
    assert code == 0 and "turned by about 180°" in lidar and "10 cm higher" in depth
