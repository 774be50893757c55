"""Seeding a filter and publishing map -> odom, over DDS. test/handover has the finer points."""

from copy import deepcopy

import numpy as np
import pytest

pytest.importorskip("laser_ros.msg", reason="needs ROS 2 and a colcon build")

from geometry_msgs.msg import PoseWithCovarianceStamped
from std_msgs.msg import String
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from laser_ros.estimate import Prior
from laser_ros.maps.loading import save_map
from laser_ros.maps.occupancy import OCCUPIED
from laser_ros.ros.health import ERROR, WARN
from laser_ros.ros.messages import header_message, hypothesis_from, pose_message
from robot import Filter, at, frame_at, odometry_at, stamp_of, stand_in_robot
from stand_in_node import Do
from support import recorded, room


def test_amcl_is_seeded_once_with_the_motion_since_the_image_and_then_watched(map_yaml):
    with stand_in_robot(map=map_yaml, watch_period=10, seed_timeout=60) as robot:
        assert robot.hand_over_reaches("waiting_for_filter")
        amcl = Filter(robot)
        assert robot.hand_over_reaches("waiting_for_fix")
        robot.show(frame_at(0, Do.SEARCH))
        *before, image = recorded([frame_at(1)])
        robot.send([*before, odometry_at(1.8)])
        robot.send([image])
        (seed,) = robot.wait(lambda: amcl.seeds)
        assert (stamp_of(seed), seed.header.frame_id) == (at(1.8), "map")
        assert hypothesis_from(seed.pose).pose == pytest.approx([1, 0.5 + 0.5 + 0.4, np.pi / 2])
        covariance = np.reshape(seed.pose.covariance, (6, 6))
        assert np.array_equal(covariance, covariance.T) and np.linalg.eigvalsh(covariance)[0] > 0
        assert robot.hand_over_reaches("seeding")
        amcl.output.publish(seed)
        assert robot.hand_over_reaches("seeded")
        for t in np.linspace(1.9, 2.1, 10):
            amcl.say(t, [1, 0.5 + 0.9, np.pi / 2])
        assert robot.hand_over_reaches("confirmed")

        # It watches at a low rate.
        robot.show(frame_at(11))
        assert robot.hears(WARN, "says nothing while the robot moves", "hand-over")
        robot.send(recorded([frame_at(15)]))
        robot.wait(lambda: robot.node.value("images_received") == "4")
        robot.show(frame_at(21))
        assert [stamp_of(item) for item in robot.answers] == [at(0), at(1), at(11), at(21)]

        amcl.say(21, [1, 11, np.pi / 2])
        for t in (31, 41):
            robot.show(frame_at(t, Do.FIND_ELSEWHERE, x=10.5))
        assert robot.hears(ERROR, "Call ~/seed", "hand-over") and len(amcl.seeds) == 1
        assert robot.call(Trigger, "seed").success
        robot.wait(lambda: len(amcl.seeds) == 2)
        assert amcl.seeds[1].pose.pose.position.x == pytest.approx(3)

        # The filter has not taken that seed, so the error stands.
        assert robot.call(Trigger, "relocalize").success
        assert "no fix to seed from" in robot.call(Trigger, "seed").message
        robot.show(frame_at(42, Do.SEARCH, x=10.5))
        robot.wait(lambda: robot.node.value("reason") == "ambiguous")
        assert robot.node.value("state", "hand-over") == "disagreeing"
        robot.show(frame_at(53, Do.FIND_ELSEWHERE, x=10.5))
        amcl.output.publish(robot.wait(lambda: len(amcl.seeds) == 3 and amcl.seeds[2]))
        assert robot.hand_over_reaches("seeded")


def test_it_yields_to_an_operator_and_gives_up_on_a_filter_with_only_an_old_pose(map_yaml):
    with stand_in_robot(map=map_yaml, seed_attempts=2, seed_timeout=0.1) as robot:
        beluga = Filter(robot, "pose")
        rviz = robot.node.client.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
        assert robot.hand_over_reaches("waiting_for_fix")
        robot.wait(lambda: rviz.get_subscription_count() == 2)
        rviz.publish(PoseWithCovarianceStamped())
        robot.show(frame_at(9, Do.SEARCH))
        assert "prior:" not in robot.node.output
        rviz.publish(pose_message(Prior.at(1, 2, 0).hypothesis, header_message(at(9), "map")))
        assert robot.hand_over_reaches("stood_down")
        robot.show(frame_at(10))
        robot.call(Trigger, "relocalize")
        assert robot.node.value("seeds_sent", "hand-over") == "0"

        old = deepcopy(robot.wait(lambda: robot.poses)[0])
        old.header.stamp.sec -= 60
        old.pose.pose.position.x += 5
        beluga.output.publish(old)
        robot.show(frame_at(10.1))
        assert robot.hears(WARN, "taken no seed", "hand-over")
        assert robot.node.value("seeds_sent", "hand-over") == "2"
        beluga.output.publish(beluga.seeds[-1])
        assert robot.hand_over_reaches("seeded")


def test_the_floor_is_named_and_a_filter_on_another_is_not_seeded(map_yaml):
    upstairs, name = room(), f"{map_yaml.parent}/./upstairs.yaml"
    upstairs.cells[10:50, 30:34] = OCCUPIED
    save_map(upstairs, map_yaml.with_name("upstairs.yaml"))
    with stand_in_robot(map=[str(map_yaml), name]) as robot:
        amcl, floors = Filter(robot), robot.node.listen(String, "laser_localizer/floor")
        robot.send_map(room())
        assert robot.hand_over_reaches("waiting_for_fix")
        best = robot.show(frame_at(0, Do.FIND_UPSTAIRS)).hypotheses[0]
        assert (best.floor, best.map, robot.wait(lambda: floors)[0].data) == (1, name, name)
        assert robot.hears(ERROR, f"on {name}", "hand-over") and not amcl.seeds
        robot.send_map(upstairs)
        assert robot.hand_over_reaches("waiting_for_fix")
        robot.show(frame_at(1, Do.FIND_UPSTAIRS))
        assert stamp_of(robot.wait(lambda: amcl.seeds)[0]) == at(1)


def prefixed(messages, topic):
    for _, _, message in messages:
        for item in getattr(message, "transforms", [message]):
            # A frame's CameraInfo and image share one header.
            item.header.frame_id = "r1/" + item.header.frame_id.removeprefix("r1/")
            if item is not message:
                item.child_frame_id = "r1/" + item.child_frame_id
    return [(topic if name == "/tf" else name, *rest) for name, *rest in messages]


def test_map_to_odom_goes_to_the_global_tree_with_prefixed_frames(map_yaml):
    frames = {"base_frame": "r1/base_footprint", "odom_frame": "r1/odom", "map_frame": "r1/map"}
    with stand_in_robot(map=map_yaml, publish_tf=True, **frames) as robot:
        amcl, tree = Filter(robot), robot.node.listen(TFMessage, "/tf")

        def links():
            return [item for m in tree for item in m.transforms if item.child_frame_id == "r1/odom"]

        robot.send(prefixed(recorded([frame_at(0)]), "//tf"))
        robot.wait(links)
        robot.send(prefixed([odometry_at(1)], "//tf"))
        robot.wait(lambda: len(links()) == 2)
        for link, t in zip(links(), (0.5, 1.5), strict=True):
            offset, turn = link.transform.translation, link.transform.rotation
            assert (stamp_of(link), link.header.frame_id) == (at(t), "r1/map")
            assert [offset.x, offset.y, turn.z, turn.w] == pytest.approx([1, 0.5, *[0.5**0.5] * 2])
        robot.send(prefixed([odometry_at(1.1, x=-5), odometry_at(1.2, x=-5)], "//tf"))
        assert robot.hears(WARN, "waiting for a fix", "hand-over")
        assert len(links()) == 2 and not amcl.seeds

        # Answers that are no fix do not keep it going.
        for t, order, x in (2, Do.FIND, -5), (3, Do.SEARCH, -3), (4, Do.SEARCH, -1):
            robot.send(prefixed(recorded([frame_at(t, order, x)]), "//tf"))
            robot.answer_to(frame_at(t))
            assert robot.hand_over_reaches("publishing_tf" if t < 4 else "withholding_tf")
