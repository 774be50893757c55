"""The installed node, in its own process, over DDS."""

import csv
import signal
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import yaml

pytest.importorskip("laser_ros.msg", reason="needs ROS 2 and a colcon build")

from ament_index_python.packages import get_package_prefix
from nav_msgs.msg import OccupancyGrid
from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image

from laser_ros.errors import LaserRosError
from laser_ros.estimate import Stage
from laser_ros.localizer import Localizer
from laser_ros.maps.loading import save_map
from laser_ros.maps.occupancy import UNKNOWN
from laser_ros.ros.health import ERROR, OK, WARN
from laser_ros.ros.messages import estimate_from, header_message
from laser_ros.ros.process import run_node
from laser_ros.ros.replay import replay, replay_through_node
from laser_ros.scr.site import load_site
from laser_ros.sensors.bag_writer import CAMERA_FRAME, write_bag, write_messages
from laser_ros.sensors.bags import Bag
from laser_ros.sensors.transforms import nanoseconds
from robot import Robot, frame_at, stand_in_robot
from stand_in_node import Do
from support import DATA, drive, needs_data, recorded, room


@needs_data
@pytest.mark.parametrize("scene", ["lounge", "hallway"])
def test_real_photographs_give_the_same_poses_as_on_the_command_line(tmp_path, scene):
    with closing(Bag(DATA / scene / "query")) as whole:
        messages = islice(whole.read(whole.roles), 1 + 4 * 30)
        start = [(topic, time_ns, message) for topic, message, time_ns in messages]
    bag, map_yaml, out = tmp_path / "bag", DATA / scene / "map.yaml", tmp_path / "cli.csv"
    write_messages(bag, start)
    cli = [sys.executable, "-c", "from laser_ros.cli import main; main()", "localize"]
    # Away from the sources, so that it too runs the installed package.
    options = [bag, "--map", map_yaml, "--out", out]
    # A runtime that falls back on the slow path gives a warning.
    assert not subprocess.run(
        [*cli, *options], check=True, cwd=tmp_path, capture_output=True
    ).stderr
    rows = list(csv.DictReader(out.read_text().splitlines()))

    with closing(Bag(bag)) as recording, run_node(map=map_yaml) as node:
        robot = Robot(node)
        views = node.listen(OccupancyGrid, "laser_localizer/posterior_map")
        answers = list(replay(recording, node))
        fixes = [estimate for estimate, _ in answers if estimate.localized]
        robot.wait(lambda: len(robot.poses) >= len(fixes) and len(views) == len(answers))
        assert "Cannot use" not in node.output

    assert len(rows) == 30
    for row, (estimate, posterior), view in zip(rows, answers, views, strict=True):
        expected = [float(row[key]) for key in ("x", "y", "yaw", "var_x", "var_y", "var_yaw")]
        found = [*estimate.best.pose, *estimate.best.covariance.diagonal()]
        assert estimate.stamp_ns == int(row["stamp"].replace(".", ""))
        assert found == pytest.approx(expected, abs=1e-6)
        assert estimate.localized == int(row["localized"])
        assert posterior.probability.sum() == pytest.approx(1, abs=1e-3)
        assert view.data[posterior.probability.sum(axis=0).argmax()] == 100
    # ~/pose carries the fixes and nothing else.
    assert 0 < len(fixes) < len(answers)
    for pose, fix in zip(robot.poses, fixes, strict=True):
        assert (nanoseconds(pose.header.stamp), pose.header.frame_id) == (fix.stamp_ns, "map")
        assert pose.pose.pose.position.x == fix.best.pose[0]


def test_a_site_gives_the_same_poses_and_stages_as_the_library(taught, tmp_path):
    drive, folder = taught.drives.second, taught.folder
    save_map(drive.occupancy, map_yaml := tmp_path / "map.yaml")
    write_bag(tmp_path / "bag", drive.frames[:4])
    with closing(Bag(tmp_path / "bag")) as bag, run_node(map=map_yaml, site=folder) as node:
        answers = [estimate.best for estimate, _ in replay(bag, node)]
    localizer = Localizer(drive.occupancy, load_site(folder))
    for answer, frame in zip(answers, drive.frames[:4], strict=True):
        expected = localizer.update(frame).best
        assert answer.pose == pytest.approx(expected.pose, abs=1e-4)
        assert answer.stage is expected.stage
    assert Stage.LANDMARKS in [answer.stage for answer in answers]


def test_a_site_on_another_map_is_a_diagnostic(taught, map_yaml):
    with run_node(map=map_yaml, site=taught.folder) as node:
        assert Robot(node).hears(ERROR, "taught on another map")


def test_a_burst_of_images_is_answered_by_its_newest(map_yaml):
    frames = [frame_at(t, Do.TAKE_TIME) for t in range(25)]
    with stand_in_robot(map=map_yaml) as robot:
        robot.send(recorded(frames))
        robot.answer_to(frames[-1])
        assert len(robot.answers) < len(frames) / 2


def test_a_raw_best_effort_camera_is_found(map_yaml):
    frame = frame_at(0)
    image = Image(header=header_message(frame.stamp_ns, CAMERA_FRAME), encoding="rgb8")
    image.height, image.width, image.step = 48, 64, 3 * 64
    image.data = frame.image.ravel().tolist()
    with stand_in_robot(map=map_yaml) as robot:
        node = robot.node
        camera = node.client.create_publisher(Image, "camera/image_raw", qos_profile_sensor_data)
        robot.send(recorded([frame])[:2])
        node.client.create_timer(0.2, lambda: camera.publish(image))
        assert estimate_from(robot.wait(lambda: robot.answers)[0]).stamp_ns == frame.stamp_ns


def test_a_map_with_no_floor_is_a_diagnostic_until_the_next_one():
    with run_node() as node:
        robot = Robot(node)
        robot.send_map(room(inside=UNKNOWN))
        assert robot.hears(ERROR, "free")
        robot.send_map(room(origin=(100.0, 0.0, 0.0)))
        assert robot.hears(WARN, "There are no image")
        assert 100 < estimate_from(robot.show(*drive(1))).best.pose[0] < 104


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"map": "gone.yaml"}, "gone.yaml"),
        ({"model": "cut.safetensors"}, "cut.safetensors"),
        ({"camera_axes": "sideways"}, "camera_axes"),
        ({"device": 0}, "not text"),
        ({"particles": 0}, "1 to 20000"),
        ({"image_topic": "my camera"}, "image_topic"),
    ],
)
def test_bad_parameters_get_a_diagnostic(tmp_path, monkeypatch, parameters, cause):
    monkeypatch.chdir(tmp_path)
    Path("cut.safetensors").write_bytes(b"\x40\x01\0\0\0\0\0\0{")
    with run_node(**parameters) as node:
        assert Robot(node).hears(ERROR, cause)
    assert node.process.returncode == 0


def test_the_parameter_file_holds_every_parameter_at_its_default():
    file = Path(__file__).parents[2] / "config/laser_localizer.yaml"
    expected = yaml.safe_load(file.read_text())["/**"]["ros__parameters"]
    with stand_in_robot() as robot:
        names = set(robot.call(ListParameters, "list_parameters").result.names)
        values = robot.call(GetParameters, "get_parameters", names=list(expected)).values
        about = robot.call(DescribeParameters, "describe_parameters", names=list(expected))
    assert names - {"use_sim_time", "start_type_description_service"} == set(expected)
    kinds = {bool: "bool", int: "integer", float: "double", str: "string"}
    for default, value, item in zip(expected.values(), values, about.descriptors, strict=True):
        assert getattr(value, f"{kinds[type(default)]}_value") == default
        assert item.description
        assert bool(item.integer_range or item.floating_point_range) == (
            type(default) in (int, float)
        )


@pytest.mark.parametrize("busy", [False, True], ids=["starting", "working"])
def test_sigint_ends_it_cleanly(map_yaml, busy):
    with run_node(map=map_yaml, use_sim_time=True) as node:
        robot = Robot(node)
        robot.wait(lambda: node.status)
        if busy:
            robot.wait(lambda: node.value("ready") == "True")
            robot.send(recorded(drive(20)))
            robot.wait(lambda: robot.answers)
        node.process.send_signal(signal.SIGINT)
        node.process.send_signal(signal.SIGINT)
        assert node.process.wait(60) == 0
        assert "Traceback" not in node.output


def test_a_replay_passes_over_a_corrupt_image(tmp_path, map_yaml):
    frames = [replace(frame, odom_from_base=None) for frame in drive(3)]
    messages = recorded(frames)
    messages[5][2].data = np.zeros(9, np.uint8)
    write_messages(tmp_path / "bag", messages)
    stamps = [estimate.stamp_ns for estimate, _ in replay_through_node(tmp_path / "bag", map_yaml)]
    assert stamps == [frames[0].stamp_ns, frames[2].stamp_ns]


def test_the_player_waits_for_the_node_and_gives_it_the_bag_and_its_clock(tmp_path, map_yaml):
    frames = [frame_at(t / 10) for t in range(4)]
    write_bag(tmp_path / "bag", frames)
    player = Path(get_package_prefix("laser_ros"), "lib/laser_ros/play_bag")
    with stand_in_robot(map=map_yaml, use_sim_time=True, plays_bag=True) as robot:
        remaps = f"__ns:={robot.node.client.get_namespace()}", "-r", "/diagnostics:=diagnostics"
        options = "--ros-args", "--disable-external-lib-logs", "-r", *remaps
        command = [sys.executable, player, tmp_path / "bag", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            robot.answer_to(frames[-1])
            assert robot.hears(OK, "Localized") and robot.hears(OK, "", "clock")
            robot.wait(lambda: robot.node.value("images_received") == "4")
            result = process.communicate()[0]
        assert "Localized at x 1.00 m, y 0.6" in result and "answers were fixes" in result
        robot.wait(lambda: robot.node.value("image_rate_hz") == "0.0")
        assert robot.node.status.level == OK and "driver" not in robot.node.output


def test_a_replay_raises_what_the_node_reports(tmp_path):
    write_bag(tmp_path / "bag", drive(1))
    with pytest.raises(LaserRosError, match=r"gone\.yaml"):
        next(replay_through_node(tmp_path / "bag", tmp_path / "gone.yaml"))
