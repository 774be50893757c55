"""The real node with a lidar, its last pose and an operator."""

import time

import numpy as np
import pytest

pytest.importorskip("laser_ros.msg", reason="needs ROS 2 and a colcon build")

from geometry_msgs.msg import PoseWithCovarianceStamped

from laser_ros.estimate import Prior
from laser_ros.maps.loading import save_map
from laser_ros.ros.health import WARN
from laser_ros.ros.messages import estimate_from, header_message, pose_message
from laser_ros.ros.process import run_node
from lidar import FLAT, POSE, is_at, scan_at, twice
from robot import Robot, frame_at, stand_in_robot
from support import recorded


def test_an_operators_pose_is_confirmed_by_the_lidar_and_outlasts_a_restart(tmp_path):
    save_map(twice(FLAT), tmp_path / "map.yaml")
    settings = {"map": tmp_path / "map.yaml", "memory": tmp_path / "last.json", "sensors": "scan"}
    true = POSE + np.array([12, 0, 0])
    with run_node(**settings, watch_period=0) as node:
        robot = Robot(node)
        operator = node.client.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
        robot.wait(lambda: node.value("ready") == "True")
        assert not robot.show(scan_at(POSE)).localized
        robot.wait(lambda: (node.value("reason"), node.value("sensors")) == ("ambiguous", "scan"))
        operator.publish(pose_message(Prior.at(*true + 0.1).hypothesis, header_message(0, "map")))
        assert robot.hears(WARN, "Starting the search")
        assert is_at(estimate_from(robot.show(scan_at(POSE, 1))), true)
    with run_node(**settings) as node:
        robot = Robot(node)
        robot.wait(lambda: node.value("ready") == "True")
        assert is_at(estimate_from(robot.show(scan_at(POSE, 100))), true)


def test_by_default_each_namespace_has_a_file_under_ros_home(map_yaml):
    with stand_in_robot(map=map_yaml, initial_pose=[1.0, 2.0, 0.5]) as robot:
        robot.show(frame_at(0))
        namespace = robot.node.client.get_namespace().strip("/")
        robot.wait((robot.node.home / "laser_ros" / namespace / "last_pose.json").exists)
        assert "prior: 1.0 2.0 0.5" in robot.node.output


def test_a_damaged_memory_and_a_lidar_with_no_transform_are_named(map_yaml, tmp_path):
    (tmp_path / "last.json").write_text("{")
    with stand_in_robot(map=map_yaml, memory=tmp_path / "last.json") as robot:
        assert robot.hears(WARN, "last.json is damaged", "memory")
        for t in range(600):
            robot.send([recorded([scan_at(POSE, t)])[-1], *recorded([frame_at(t)])])
            assert robot.answer_to(frame_at(t)).localized
            if "no transform from 'base_footprint' to the lidar" in robot.node.output:
                break
            time.sleep(0.05)
        assert t < 599 and robot.hears(WARN, "to the lidar", "sensors")
