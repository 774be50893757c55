"""Inputs that several test files share."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from laser_ros.maps.occupancy import FREE, OCCUPIED, OccupancyMap
from laser_ros.sensors.bag_writer import frame_messages, new_message, transform_message
from laser_ros.sensors.camera import Camera
from laser_ros.sensors.frame import Frame
from laser_ros.sensors.topics import ODOMETRY, TRANSFORMS

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="no ../shared/data beside the checkout")

SECOND = 1_000_000_000
START = 1_700_000_000 * SECOND
CAMERA = Camera(width=64, height=48, fx=40.0, fy=41.0, cx=31.5, cy=23.5)
MOUNTING = np.array([[0, 0, 1, 0.1], [-1, 0, 0, 0], [0, -1, 0, 0.5], [0, 0, 0, 1]])
"""A level optical frame, half a metre up."""


def rigid(x=0.0, y=0.0, z=0.0, roll=0.0, pitch=0.0, yaw=0.0):
    transform = np.eye(4)
    transform[:3, :3] = Rotation.from_euler("xyz", [roll, pitch, yaw]).as_matrix()
    transform[:3, 3] = x, y, z
    return transform


def drive(count):
    """Frames of noise, half a second and 0.2 m apart."""
    images = np.random.default_rng(0).integers(0, 256, (count, 48, 64, 3), np.uint8)
    return [
        Frame(START + i * SECOND // 2, image, CAMERA, MOUNTING, rigid(x=0.2 * i, yaw=0.1 * i))
        for i, image in enumerate(images)
    ]


def recorded(frames):
    """The topic, time and content of each of the frames' messages."""
    return [item for frame in frames for item in frame_messages(frame)]


def room(inside=FREE, origin=(0.0, 0.0, 0.0)):
    """4 m by 3 m."""
    cells = np.pad(np.full((56, 76), inside, np.int8), 2, constant_values=OCCUPIED)
    return OccupancyMap(cells, 0.05, np.array(origin))


def tf(stamp_ns, parent, child, transform):
    return new_message(TRANSFORMS, [transform_message(stamp_ns, parent, child, transform)])


def odometry(stamp_ns, parent, child, transform):
    link = transform_message(stamp_ns, parent, child, transform)
    offset, still = link.transform.translation, new_message("geometry_msgs/msg/Vector3", 0, 0, 0)
    position = new_message("geometry_msgs/msg/Point", offset.x, offset.y, offset.z)
    pose = new_message("geometry_msgs/msg/Pose", position, link.transform.rotation)
    twist = new_message("geometry_msgs/msg/Twist", still, still)
    return new_message(
        ODOMETRY,
        link.header,
        child,
        new_message("geometry_msgs/msg/PoseWithCovariance", pose, np.zeros(36)),
        new_message("geometry_msgs/msg/TwistWithCovariance", twist, np.zeros(36)),
    )
