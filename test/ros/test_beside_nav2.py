"""Beside stand-ins that behave as Nav2's AMCL, map server and Simple Commander do."""

import math
import time
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("laser_ros.msg", reason="needs ROS 2 and a colcon build")

from geometry_msgs.msg import PoseWithCovarianceStamped, Twist, TwistStamped
from std_srvs.srv import Trigger

from laser_ros.maps.loading import save_map
from laser_ros.maps.occupancy import OCCUPIED
from laser_ros.msg import Status
from laser_ros.ros.entities import latched
from laser_ros.ros.health import ERROR, WARN
from laser_ros.ros.messages import estimate_from, header_message, hypothesis_from
from laser_ros.ros.process import run_node
from lidar import FLAT, POSE, is_at, scan_at, twice
from robot import Filter, Robot, frame_at, stand_in_robot
from stand_in_node import Do
from support import recorded, rigid, room

PARKED = np.array([1, 0.5, np.pi / 2])


def test_a_filter_that_agrees_gets_no_seed_until_it_is_reset_or_respawned(map_yaml):
    with stand_in_robot(map=map_yaml, seed_timeout=60) as robot:
        amcl = Filter(robot)
        amcl.say(-600, PARKED + 0.1)
        robot.show(frame_at(0, x=0))
        assert robot.hand_over_reaches("confirmed") and not amcl.seeds

        script = robot.node.client.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
        robot.wait(lambda: script.get_subscription_count() == 2)
        script.publish(PoseWithCovarianceStamped(header=header_message(0, "map")))
        seed = robot.wait(
            lambda: next((each for each in amcl.seeds if each.header.stamp.sec), None)
        )
        assert hypothesis_from(seed.pose).pose == pytest.approx(PARKED)
        amcl.output.publish(seed)
        assert robot.hand_over_reaches("seeded")

        # The killed one lingers in the graph.
        respawned = Filter(robot)
        robot.show(frame_at(2, x=0))
        respawned.output.publish(robot.wait(lambda: respawned.seeds)[0])
        assert robot.hand_over_reaches("seeded")
        for each in (amcl, respawned):
            robot.node.client.destroy_publisher(each.output)
        assert robot.hears(WARN, "The filter is gone", "hand-over")


def test_a_default_pose_is_overruled_but_not_on_a_map_whose_origin_is_turned():
    with stand_in_robot(base_frame_id="base_link") as robot:
        assert robot.hears(
            WARN, "no parameter base_frame_id. The nearest is base_frame.", "parameters"
        )
        amcl, statuses = Filter(robot), []
        client = robot.node.client
        client.create_subscription(
            Status, "laser_localizer/status", lambda s: statuses.append(s), latched()
        )
        robot.wait(lambda: statuses and statuses[-1].reason == "waiting")
        amcl.say(0, [0, 0, 0], spread=0)
        robot.send_map(room(origin=(0.0, 0.0, 0.5)))
        robot.show(frame_at(0, Do.SEARCH))
        robot.wait(lambda: statuses[-1].reason == "ambiguous")
        robot.show(frame_at(1))
        assert robot.hears(ERROR, "origin has a yaw", "hand-over") and not amcl.seeds
        robot.wait(lambda: statuses[-1].localized and statuses[-1].hand_over == "turned_map")
        robot.send_map(room())
        assert robot.hears(WARN, "Starting the search")
        robot.show(frame_at(2, x=0.5))
        assert robot.wait(lambda: amcl.seeds)[0].pose.pose.position.y == pytest.approx(1)


def test_a_filter_that_fits_its_scans_is_left_alone_and_a_fix_outlasts_an_edit_of_the_map():
    twins, pose = twice(FLAT), ",".join(map(str, POSE))
    with run_node(sensors="scan", initial_pose=pose, memory="off", watch_period=0) as node:
        robot, times = Robot(node), iter(np.arange(0, 8, 0.01))
        amcl = Filter(robot)
        amcl.say(-1, POSE + np.array([12, 0, 0]))
        robot.send_map(twins)
        robot.wait(lambda: node.value("ready") == "True")

        def answer():
            time.sleep(0.05)
            return estimate_from(robot.show(scan_at(POSE, next(times))))

        while node.value("state", "hand-over") != "left_alone":
            assert is_at(answer(), POSE)
        edited = replace(twins, cells=twins.cells.copy())
        edited.cells[120:125, 200:205] = OCCUPIED
        robot.send_map(edited)
        assert robot.hears(WARN, "Starting the search")
        # Only what it knew before tells the twins apart.
        assert all(is_at(answer(), POSE) for _ in range(5)) and not amcl.seeds
        amcl.say(5, [9.5, 2, 1])
        while not amcl.seeds:
            answer()
        assert hypothesis_from(amcl.seeds[0].pose).pose == pytest.approx(POSE, abs=0.07)


@pytest.mark.parametrize("kind", [Twist, TwistStamped])
def test_it_looks_around_until_something_ends_that(kind, tmp_path):
    save_map(room(), tmp_path / "room.yaml")
    with stand_in_robot(map=tmp_path / "room.yaml", look_around=True, sensors="camera") as robot:
        assert robot.hears(WARN, "Set cmd_vel_topic", "look-around")
        commands, t, yaw = robot.node.listen(kind, "cmd_vel"), 0.0, 0.0

        def speed():
            return getattr(commands[-1], "twist", commands[-1]).angular.z if commands else 0

        def live_until(condition, order=Do.SEARCH, nearest=None):
            nonlocal t, yaw
            while not condition():
                t, yaw = t + 0.1, yaw + 0.1 * speed()
                frames = [replace(frame_at(t, order), odom_from_base=rigid(yaw=yaw))]
                if nearest:
                    scan = replace(scan_at(POSE, t), odom_from_base=rigid(yaw=yaw))
                    frames.append(replace(scan, ranges=np.full(360, nearest)))
                robot.send(recorded(frames))
                robot.node.pause(0.05)
                assert t < 100

        def is_in(state):
            return lambda: robot.node.value("state", "look-around") == state

        live_until(speed)
        assert 0 < speed() < math.radians(30)
        if kind is Twist:
            live_until(lambda: is_in("localized")() and not speed(), Do.FIND)
            robot.call(Trigger, "relocalize")
            live_until(speed)
            robot.wait(lambda: is_in("stale")() and not speed())
        else:
            driver, forward = robot.node.client.create_publisher(kind, "cmd_vel", 1), kind()
            forward.twist.linear.x = 0.2
            live_until(lambda: driver.publish(forward) or is_in("commanded")())
            robot.call(Trigger, "relocalize")
            commands.clear()
            live_until(speed, nearest=2.0)
            live_until(lambda: is_in("near")() and not speed(), nearest=0.3)
