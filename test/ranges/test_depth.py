from dataclasses import replace

import numpy as np
import pytest

from laser_ros.belief.measurement import stretched
from laser_ros.errors import LaserRosError
from laser_ros.localizer import Localizer
from laser_ros.ranges.depth_points import DepthPoints, FloorCheck
from laser_ros.settings import Sensor
from lidar import FLAT, POSE, ROOMS, depth_at, floor_of, is_at, path
from support import MOUNTING, rigid

TURNING = path(12, step=(0.05, 0.0, 0.45))


def test_a_depth_camera_alone_gives_a_fix_and_never_a_false_one():
    localizer = Localizer(FLAT)
    for pose, t in TURNING:
        estimate = localizer.update(depth_at(pose, t))
        assert is_at(estimate, pose, 0.3) or not estimate.localized
    assert estimate.localized and estimate.sensors == (Sensor.DEPTH,)


def test_another_buildings_map_gives_no_fix():
    localizer = Localizer(floor_of([(0.5, 0.5, 8, 5.6), (7, 1, 12, 3)], [(2, 4, 3, 5.6)]))
    assert not any(localizer.update(depth_at(*each)).localized for each in TURNING)


def test_a_ray_may_end_at_any_obstacle_in_its_column_but_not_in_empty_space():
    frame, pose = depth_at(POSE * (1, 1, 0), on=floor_of(ROOMS[:1])), POSE * (1, 1, 0)
    # A table top 2 m ahead, under which the floor and the far wall can be seen.
    frame.depth[33:38] = np.minimum(frame.depth[33:38], 2.0)

    def score(occupancy):
        localizer = Localizer(occupancy)
        localizer.update(frame)
        measured = localizer._measured.depth
        return measured.pose_score(0, [measured], np.zeros((1, 3)))(
            stretched(pose[None] + (0.1, 0, 0)), 0
        )

    wall, table, empty = (score(floor_of([(0.5, 0.5, x, 5)])) for x in (7, 5.1, 6))
    assert min(wall, table) > empty + 0.3


@pytest.mark.parametrize(
    ("error", "words"),
    [
        ({}, None),
        ({"z": 0.12}, "12 cm higher than TF"),
        ({"z": -0.1}, "10 cm lower than TF"),
        ({"pitch": np.radians(5)}, "tilted by 5°"),
    ],
)
def test_the_floor_checks_the_cameras_height_and_tilt(error, words):
    true, check = MOUNTING.copy(), FloorCheck()
    true[:3, :3] = rigid(**error)[:3, :3] @ MOUNTING[:3, :3]
    true[2, 3] += error.get("z", 0)
    for pose, t in path(4):
        frame = replace(depth_at(pose, t, mounting=true), base_from_camera=MOUNTING)
        check = check.after(points := DepthPoints.of(frame))
    assert words in check.fault if words else (check.errors and not check.fault)
    # The floor is no obstacle, wherever TF puts it.
    assert np.median(points.points[points.points[:, 2] < 0.05, 2]) == pytest.approx(0, abs=0.01)


def test_an_image_without_readings_is_named():
    frame = depth_at(POSE)
    with pytest.raises(LaserRosError, match="shows no obstacle"):
        Localizer(FLAT).update(replace(frame, depth=frame.depth * np.nan))
