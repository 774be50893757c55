"""The node seeds Nav2's particle filter, which runs on house's lidar.

PyPI's `amcl` wraps that filter. It is under the GPL, so nothing installs it: `pip install amcl`.
Set LASER_ROS_SITE to a site that was taught on house to measure that too.
"""

import os
from contextlib import closing

import numpy as np
import pytest

pytest.importorskip("laser_ros.msg", reason="needs ROS 2 and a colcon build")
pytest.importorskip("amcl", reason="needs `pip install amcl`")

import amcl
from std_srvs.srv import Trigger

from laser_ros import planar
from laser_ros.estimate import Hypothesis
from laser_ros.maps.loading import load_map
from laser_ros.ros import messages
from laser_ros.ros.player import Player
from laser_ros.ros.process import run_node
from laser_ros.sensors.assembly import Role
from laser_ros.sensors.bags import Bag
from laser_ros.sensors.transforms import TransformBuffer, nanoseconds
from robot import Filter, Robot, stamp_of
from support import DATA, needs_data

HOUSE, FRAMES = DATA / "house", 15


class ParticleFilter:
    """With the settings of Nav2's nav2_params.yaml, but for the wrapper's beam model."""

    def __init__(self, occupancy, base_from_scan, seed):
        laser = amcl.LaserParameters(0.5, 0.05, 0.05, 0.5, 0.2, 0.1, 0.0, 60)
        motion = amcl.MotionParameters(*[0.2] * 5)
        self._filter = amcl.AMCL(500, 2000, 0.0, 0.0, motion, laser, "differential")
        layout = occupancy.resolution, *occupancy.map_from_grid[:2]
        self._filter.set_map(
            amcl.create_occupancy_grid_from_list(occupancy.cells.tolist(), *layout)
        )
        self._filter.set_laser_pose(amcl.Vector3D(*base_from_scan))
        covariance = amcl.Matrix3D()
        covariance.from_list(seed.covariance.tolist())
        self._filter.set_initial_pose(amcl.Vector3D(*seed.pose), covariance)

    def update(self, scan, odom_from_base):
        bearings = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
        ranges = np.where(scan.ranges > scan.range_min, scan.ranges, np.inf)
        beams = np.column_stack([np.minimum(ranges, scan.range_max), bearings]).tolist()
        self._filter.update(
            amcl.create_laser_scan_from_list(beams, scan.range_max), amcl.Vector3D(*odom_from_base)
        )
        mean = self._filter.get_pose_mean()
        return np.array([mean.x, mean.y, mean.theta])


def moments(bag, player):
    """Each image with its scan and the transforms, once all else has been published."""
    tree, pending = TransformBuffer(), {}
    for topic, message, _ in bag.read([*bag.roles, "/scan"]):
        role = bag.roles.get(topic)
        for link in getattr(message, "transforms", ()):
            stamp_ns = nanoseconds(link.header.stamp) if role is Role.TF else None
            pose = link.transform.translation, link.transform.rotation
            tree.add(link.header.frame_id, link.child_frame_id, stamp_ns, *pose)
        if role in (Role.IMAGE, None):
            pending[role] = message
        else:
            player.publish(topic, message)
        if len(pending) == 2:
            yield pending.pop(Role.IMAGE), pending.pop(None), tree


@needs_data
@pytest.mark.parametrize("taught", [False, True], ids=["untaught", "taught"])
def test_a_seeded_filter_has_the_pose_after_15_frames(taught, capsys):
    site = os.environ.get("LASER_ROS_SITE", "") if taught else ""
    if taught and not site:
        pytest.skip("needs LASER_ROS_SITE")
    occupancy, truth = load_map(HOUSE / "map.yaml"), np.loadtxt(HOUSE / "query_truth.tum")
    truth = np.column_stack([truth[:, 1:3], 2 * np.arctan2(truth[:, 6], truth[:, 7])])
    episodes = []
    with (
        closing(Bag(HOUSE / "query")) as bag,
        run_node(
            map=HOUSE / "map.yaml",
            site=site,
            sensors="camera",
            memory="off",
            watch_period=0,
            seed_timeout=60,
        ) as node,
    ):
        robot, player = Robot(node), Player(bag, node)
        link = Filter(robot)
        player.wait_for_node()
        robot.hand_over_reaches("waiting_for_fix")
        for index, (image, scan, tree) in enumerate(moments(bag, player)):
            if index % FRAMES == 0:
                robot.call(Trigger, "relocalize")
                mcl, seeded_at = None, np.nan
            player.publish(bag.rig.image_topic, image)
            stamp_ns = stamp_of(image)
            robot.wait(lambda: robot.answers and stamp_of(robot.answers[-1]) == stamp_ns)  # noqa: B023
            answer = messages.estimate_from(robot.answers[-1])
            last = index % FRAMES == FRAMES - 1
            if not mcl and (answer.localized or last):
                # With no fix by the end, a filter can still start from the belief's best mode.
                seed = answer.best
                if answer.localized:
                    seed = messages.hypothesis_from(robot.wait(lambda: link.seeds).pop().pose)
                    seeded_at = index % FRAMES + 1
                mounting = tree.lookup("base_footprint", scan.header.frame_id, stamp_ns)
                mcl = ParticleFilter(occupancy, planar.from_matrix(mounting), seed)
            if mcl:
                odometry = tree.lookup("odom", "base_footprint", stamp_ns)
                pose = mcl.update(scan, planar.from_matrix(odometry))
                header = messages.header_message(stamp_ns, "map")
                link.output.publish(messages.pose_message(Hypothesis(pose, np.eye(3), 1), header))
            if last:
                if np.isfinite(seeded_at):
                    robot.hand_over_reaches("confirmed")
                x, y, yaw = planar.difference(pose, truth[index])
                episodes.append((np.hypot(x, y), abs(yaw), seeded_at))
        assert not link.seeds, "It seeded twice in one episode."
    metres, radians, seeded_at = np.transpose(episodes)
    right = (metres < 1) & (radians < np.radians(30))
    seeded = np.isfinite(seeded_at)
    with capsys.disabled():
        print(
            f"\nOf {len(right)} episodes, {seeded.sum()} were seeded (median: at frame "
            f"{np.median(seeded_at[seeded]):g}) and {right[seeded].sum()} of those were right "
            f"(median: {np.median(metres[seeded]):.3f} m off). "
            f"Of the rest, {right[~seeded].sum()} were right from the best mode."
        )
    assert right[seeded].all() and right.mean() >= (1 if taught else 0.9)
