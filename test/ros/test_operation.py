"""What robots do to the node, over DDS."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("laser_ros.msg", reason="needs ROS 2 and a colcon build")

from geometry_msgs.msg import PoseArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from laser_ros.msg import PosteriorGrid
from laser_ros.ros.health import ERROR, OK, WARN
from laser_ros.ros.messages import estimate_from, sample_poses
from laser_ros.sensors.bag_writer import new_message
from laser_ros.sensors.topics import IMAGE
from robot import at, frame_at, odometry_at, stamp_of, stand_in_robot
from stand_in_node import Do
from support import CAMERA, recorded, room


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def begin_inference(robot, t, x=None):
    Path("finish").unlink(missing_ok=True)
    robot.send(recorded([frame_at(t, Do.BLOCK, x)]))
    robot.wait(Path("started").exists)
    Path("started").unlink()


def frames_believed(answer):
    return round(1 / answer.hypotheses[0].probability)


def test_it_says_what_it_waits_for_and_publishes_no_pose_from_an_old_map():
    with stand_in_robot() as robot:
        assert robot.hears(WARN, "Waiting for a map")
        robot.send_map(room(), cells=np.zeros((0, 0), np.int8))
        assert robot.hears(ERROR, "map message")
        robot.send_map(room())
        assert robot.hears(WARN, "There are no image")
        _, info, image = recorded([frame_at(0)])
        robot.connect([image])
        assert robot.hears(WARN, "There are no CameraInfo")
        robot.send([info, image])
        assert robot.hears(ERROR, "no transform from 'base_footprint'")
        robot.show(frame_at(1))
        assert robot.hears(OK, "Localized")

        begin_inference(robot, 2)
        robot.send_map(room(origin=(100.0, 0.0, 0.0)), "annex")
        assert robot.hears(WARN, "new map")
        Path("finish").touch()
        answer = robot.show(frame_at(3))
        assert (answer.header.frame_id, estimate_from(answer).best.pose[0]) == ("annex", 101)
        robot.wait(lambda: len(robot.poses) >= 2)
        assert [stamp_of(item) for item in (*robot.answers, *robot.poses)] == [at(1), at(3)] * 2

        labels = np.zeros_like(room().cells)
        labels[:2, 20:38] = 100
        robot.send_map(room(origin=(100.0, 0.0, 0.0)), topic="map_labels", cells=labels[1:])
        assert robot.hears(ERROR, "80x59, and the map is 80x60")
        robot.send_map(room(origin=(100.0, 0.0, 0.0)), topic="map_labels", cells=labels)
        assert robot.wait(lambda: "labels: True" in robot.node.output)


def test_the_map_may_come_last_and_another_robots_tree_is_ignored():
    with stand_in_robot(use_sim_time=True) as robot:
        robot.send(recorded([frame_at(1)]))
        assert robot.hears(WARN, "use_sim_time is true", "clock")
        assert "stamped 1700000001.000 s came at 0.000 s" in robot.node.part("clock").message
        robot.send([("//tf", *odometry_at(1.5, x=50)[1:])])
        robot.send_map(room())
        robot.answer_to(frame_at(1))
        assert frames_believed(robot.show(frame_at(2))) == 2


def test_a_jump_of_odometry_or_time_clears_the_belief_and_the_work_in_flight(map_yaml):
    with stand_in_robot(map=map_yaml) as robot:
        robot.show(frame_at(10))
        assert robot.hears(WARN, "use_sim_time is false", "clock")
        for jumps, (t, jump_t, x) in enumerate([(11, 11.1, 0.0), (13, 2, 0.0)], 1):
            begin_inference(robot, t, x=5.5 if t == 11 else 0.0)
            robot.send([odometry_at(jump_t, x)])
            robot.wait(lambda: robot.node.value("jumps") == str(jumps))  # noqa: B023
            Path("finish").touch()
            assert frames_believed(robot.show(frame_at(jump_t + 1, x=x))) == 1
        assert [stamp_of(item) for item in robot.answers] == [at(10), at(12.1), at(3)]


def test_bad_messages_are_skipped_and_counted(map_yaml):
    transforms, info, corrupt = recorded([frame_at(1)])
    corrupt[2].data, corrupt[2].format = np.frombuffer(b"\xff\xd8\xff\xda", np.uint8), "jpeg"
    uncalibrated = replace(frame_at(0), camera=replace(CAMERA, fx=0.0, fy=0.0))
    nan = odometry_at(1.5, x=np.nan)
    with stand_in_robot(map=map_yaml) as robot:
        robot.send(recorded([uncalibrated]))
        assert robot.hears(ERROR, "uncalibrated")
        robot.send([transforms, info, corrupt, nan])
        assert robot.hears(ERROR, "no whole JPEG or PNG")
        assert not robot.answers and not robot.poses
        assert np.isfinite(estimate_from(robot.show(frame_at(2))).best.pose).all()
        assert robot.hears(OK, "Localized")
        assert [robot.node.value(key) for key in ("images_skipped", "invalid_transforms")] == [
            "2",
            "1",
        ]
        assert "Traceback" not in robot.node.output


def test_two_cameras_make_one_update_and_a_short_buffer_costs_only_itself(map_yaml):
    def moment(t, size):
        messages = recorded([frame_at(t)])
        pixels = np.zeros(size, np.uint8)
        panorama = new_message(IMAGE, messages[2][2].header, 32, 64, "mono8", 0, 64, pixels)
        return [*messages, ("/panorama", at(t), panorama)]

    cameras = {
        "image_topic": "[camera/image/compressed, panorama]",
        "image_geometry": ["auto", "equirectangular"],
    }
    with stand_in_robot(map=map_yaml, **cameras) as robot:
        # The images wait for their transforms, and so come out together.
        for t, size, believed in ((0, 32 * 64, 2), (1, 100, 3)):
            transforms, *rest = moment(t, size)
            robot.connect([transforms])
            robot.send(rest)
            robot.wait(lambda: robot.node.value("images_received") == str(2 * t + 2))  # noqa: B023
            robot.send([transforms])
            assert frames_believed(robot.answer_to(frame_at(t))) == believed
        assert robot.hears(ERROR, "holds 100 bytes")


def test_it_recovers_from_running_out_of_memory_and_exits_if_that_lasts(map_yaml):
    with stand_in_robot(map=map_yaml) as robot:
        robot.show(frame_at(0))
        robot.send(recorded([frame_at(1, Do.FAIL)]))
        assert robot.hears(ERROR, "out of memory")
        assert frames_believed(robot.show(frame_at(2))) == 1
        assert robot.hears(OK, "Localized")
        for skipped in (2, 3):
            robot.send(recorded([frame_at(1 + skipped, Do.FAIL)]))
            robot.wait(lambda: robot.node.value("images_skipped") == str(skipped))  # noqa: B023
        robot.send(recorded([frame_at(5, Do.FAIL)]))
        assert robot.node.process.wait(60) == 1
        assert "has crashed: CUDA out of memory" in robot.node.output
        assert [stamp_of(pose) for pose in robot.poses] == [at(0), at(2)]


def test_it_follows_its_lifecycle_when_it_does_not_start_itself(map_yaml):
    with stand_in_robot(map=map_yaml, autostart=False) as robot:

        def change(name):
            transition = Transition(id=getattr(Transition, f"TRANSITION_{name}"))
            return robot.call(ChangeState, "change_state", transition=transition).success

        assert robot.hears(WARN, "Not configured")
        assert not change("ACTIVATE") and not robot.call(Trigger, "relocalize").success
        for t, pause in enumerate(
            [["CONFIGURE"], ["DEACTIVATE"], ["DEACTIVATE", "CLEANUP", "CONFIGURE"]]
        ):
            assert all(map(change, pause)) and robot.hears(WARN, "Inactive")
            robot.wait(lambda: not robot.node.client.count_subscribers("camera/image/compressed"))
            robot.forget_publishers()
            assert change("ACTIVATE")
            assert frames_believed(robot.show(frame_at(t))) == 1
        assert not change("CONFIGURE") and change("ACTIVE_SHUTDOWN")
        assert "Traceback" not in robot.node.output


def test_the_larger_outputs_are_built_only_for_a_subscriber(map_yaml):
    with stand_in_robot(map=map_yaml, particles=50) as robot:
        robot.show(frame_at(0))
        robot.show(frame_at(1))
        assert "built a posterior" not in robot.node.output
        kinds = {
            "posterior": PosteriorGrid,
            "particles": PoseArray,
            "debug_image": Image,
            "map": OccupancyGrid,
        }
        heard = [robot.node.listen(kind, f"laser_localizer/{name}") for name, kind in kinds.items()]
        times = iter(range(2, 200))
        robot.wait(lambda: all(heard) or not robot.show(frame_at(next(times), x=1.0)))
        posterior, particles, picture, floor = (queue[-1] for queue in heard)
    assert posterior.map == str(map_yaml)
    assert sample_poses(posterior, 99).mean(axis=0) == pytest.approx([1, 1.5, np.pi / 2], abs=0.03)
    assert [pose.position.y for pose in particles.poses] == pytest.approx([1.5] * 50, abs=0.051)
    assert np.array_equal(floor.data, room().cells.ravel())
    # The ray ends 2 m ahead of a level camera that is 0.5 m high.
    red, green, _ = np.reshape(picture.data, (48, 64, 3))[round(23.5 + 41 * 0.5 / 2), 32]
    assert red > 200 > green


def test_the_diagnostics_say_why_there_is_no_fix(map_yaml):
    with stand_in_robot(map=map_yaml) as robot:
        assert robot.show(frame_at(0, Do.SEARCH)).reason == "ambiguous"
        assert robot.hears(WARN, "Other places fit nearly as well.")
        assert robot.node.value("reason") == "ambiguous"


def test_transforms_and_services_go_on_while_a_parked_node_lets_images_queue(map_yaml, monkeypatch):
    monkeypatch.setenv("REST_S", "600")
    with stand_in_robot(map=map_yaml, watch_period=60) as robot:
        robot.show(frame_at(0, x=0))
        robot.send(recorded([frame_at(1, x=0)]))
        robot.wait(lambda: robot.node.value("images_received") == "2")
        robot.send([*recorded([frame_at(2, x=0)]), odometry_at(2.1, x=9)])
        robot.wait(lambda: robot.node.value("jumps") == "1")
        assert robot.call(Trigger, "relocalize").success
        assert robot.node.value("images_received") == "2"
