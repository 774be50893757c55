"""The other side of the node's topics. It needs ROS 2 and the built package."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid

import stand_in_node
from laser_ros.estimate import Hypothesis
from laser_ros.msg import Hypotheses
from laser_ros.ros.entities import latched
from laser_ros.ros.messages import header_message, map_message, pose_message
from laser_ros.ros.process import run_node
from laser_ros.ros.subscriptions import CLASSES
from laser_ros.sensors.bag_writer import TYPESTORE
from laser_ros.sensors.frame import Frame
from laser_ros.sensors.transforms import nanoseconds
from stand_in_node import Do
from support import CAMERA, MOUNTING, SECOND, START, recorded, rigid, tf


def at(t):
    return START + round(t * SECOND)


def frame_at(t, order=Do.FIND, x=None):
    """Of a robot that drives straight on at 0.5 m/s."""
    image = np.full((48, 64, 3), order, np.uint8)
    return Frame(at(t), image, CAMERA, MOUNTING, rigid(x=0.5 * t if x is None else x))


def odometry_at(t, x=None):
    return "/tf", at(t), tf(at(t), "odom", "base_footprint", frame_at(t, x=x).odom_from_base)


def stamp_of(message):
    return nanoseconds(message.header.stamp)


class Robot:
    """Publishes frames and maps to a node, and keeps its answers."""

    def __init__(self, node):
        self.node = node
        self.answers = node.listen(Hypotheses, "laser_localizer/hypotheses")
        self.poses = node.listen(PoseWithCovarianceStamped, "laser_localizer/pose")
        self._maps = {}
        self._publishers = {}

    def connect(self, messages):
        """A topic's leading slash stands for the node's namespace, and two stand for the root."""
        for topic, _, message in messages:
            if topic not in self._publishers:
                kind = CLASSES[message.__msgtype__]
                # Latched, because the node may discover a publisher after that has discovered it.
                qos = latched(100)
                self._publishers[topic] = self.node.client.create_publisher(kind, topic[1:], qos)

    def forget_publishers(self):
        while self._publishers:
            self.node.client.destroy_publisher(self._publishers.popitem()[1])

    def send(self, messages):
        self.connect(messages)
        self.wait(lambda: all(item.get_subscription_count() for item in self._publishers.values()))
        for topic, _, message in messages:
            data = TYPESTORE.serialize_cdr(message, message.__msgtype__)
            self._publishers[topic].publish(bytes(data))

    def show(self, frame):
        """The node's answer to the frame."""
        self.send(recorded([frame]))
        return self.answer_to(frame)

    def answer_to(self, frame):
        self.wait(lambda: self.answers and stamp_of(self.answers[-1]) == frame.stamp_ns)
        return self.answers[-1]

    def send_map(self, occupancy, frame_id="map", topic="map", cells=None):
        if topic not in self._maps:
            self._maps[topic] = self.node.client.create_publisher(OccupancyGrid, topic, latched())
        occupancy = occupancy if cells is None else replace(occupancy, cells=cells)
        self._maps[topic].publish(map_message(occupancy, header_message(0, frame_id)))

    def call(self, kind, name, **fields):
        service = self.node.client.create_client(kind, f"laser_localizer/{name}")
        self.wait(lambda: self.node.status and service.service_is_ready())
        return self.wait(service.call_async(kind.Request(**fields)).result)

    def wait(self, condition):
        return self.node.wait_for(condition, timeout_s=120)

    def hears(self, level, text, part=""):
        def status():
            return self.node.part(part) if part else self.node.status

        self.wait(lambda: status() and text in status().message)
        return status().level == level

    def hand_over_reaches(self, state):
        return self.wait(lambda: self.node.value("state", "hand-over") == state)


class Filter:
    """Reads seeds as AMCL does, and says what it is told to."""

    def __init__(self, robot, topic="amcl_pose"):
        self.seeds = robot.node.listen(PoseWithCovarianceStamped, "initialpose")
        self.output = robot.node.client.create_publisher(
            PoseWithCovarianceStamped, topic, latched(20)
        )

    def say(self, t, pose, spread=1e-3):
        """AMCL's pose has no spread where it is a default or a blank one."""
        guess = Hypothesis(np.array(pose, float), spread * np.eye(3), 1.0)
        self.output.publish(pose_message(guess, header_message(at(t), "map")))


@contextmanager
def stand_in_robot(**parameters):
    with run_node(stand_in_node.__file__, **parameters) as node:
        robot = Robot(node)
        # What the node publishes before it has discovered this side is lost.
        robot.wait(lambda: node.status)
        yield robot
