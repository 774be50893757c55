"""The localizer's answers as ROS messages, and back."""

import array
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import (
    Pose,
    PoseArray,
    PoseWithCovariance,
    PoseWithCovarianceStamped,
    TransformStamped,
)
from nav_msgs.msg import MapMetaData, OccupancyGrid
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from laser_ros import msg
from laser_ros.arrays import Array
from laser_ros.estimate import Estimate, Hypothesis, Posterior, Reason, Stage
from laser_ros.handover.particles import sample
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.sensors.transforms import nanoseconds

_PLANAR = np.ix_([0, 1, 5], [0, 1, 5])
"""Where x, y and yaw lie in a 6x6 covariance."""
_ON_THE_FLOOR = 1e-6
"""The variance of z, roll and pitch. It is not zero, so that the matrix has an inverse."""


def header_message(stamp_ns: int, frame_id: str) -> Header:
    """A header stamped to the nanosecond."""
    sec, nanosec = divmod(stamp_ns, 1_000_000_000)
    return Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=frame_id)


def pose_message(hypothesis: Hypothesis, header: Header) -> PoseWithCovarianceStamped:
    """One guess, as `~/pose` and `initialpose` carry it."""
    return PoseWithCovarianceStamped(header=header, pose=_pose_with_covariance(hypothesis))


def transform_message(parent_from_child: Array, header: Header, child: str) -> TransformStamped:
    """A link in the plane."""
    pose, link = _pose(parent_from_child), TransformStamped(header=header, child_frame_id=child)
    link.transform.translation.x, link.transform.translation.y = pose.position.x, pose.position.y
    link.transform.rotation = pose.orientation
    return link


def particles_message(poses: Array, header: Header) -> PoseArray:
    """Poses [n, 3] of equal weight."""
    return PoseArray(header=header, poses=[_pose(pose) for pose in poses])


def hypotheses_message(estimate: Estimate, header: Header, maps: Sequence[str]) -> "msg.Hypotheses":
    """The ranked guesses, and whether the first is to be trusted. `maps` names the floors."""
    items = [
        msg.Hypothesis(
            pose=_pose_with_covariance(item),
            probability=float(item.probability),
            stage=item.stage.value,
            floor=int(item.floor),
            map=maps[item.floor],
        )
        for item in estimate.hypotheses
    ]
    reason = estimate.reason.value if estimate.reason else ""
    return msg.Hypotheses(
        header=header, localized=estimate.localized, reason=reason, hypotheses=items
    )


def posterior_message(
    posterior: Posterior, header: Header, maps: Sequence[str]
) -> "msg.PosteriorGrid":
    """The whole belief on one floor."""
    values = posterior.probability
    message = msg.PosteriorGrid(
        header=header, info=_layout(values[0], posterior), headings=len(values)
    )
    message.floor, message.map = int(posterior.floor), maps[posterior.floor]
    message.share = float(posterior.share)
    message.probability = array.array("f", values.astype(np.float32).tobytes())
    return message


def posterior_map_message(posterior: Posterior, header: Header) -> OccupancyGrid:
    """The belief over position, for RViz: 100 at its peak and in proportion elsewhere."""
    marginal = posterior.probability.sum(axis=0)
    levels = np.rint(100 * marginal / marginal.max()).astype(np.int8)
    return map_message(OccupancyMap(levels, posterior.resolution, posterior.map_from_grid), header)


def map_message(occupancy: OccupancyMap, header: Header) -> OccupancyGrid:
    """A floor as the localizer understood it."""
    message = OccupancyGrid(header=header, info=_layout(occupancy.cells, occupancy))
    message.data = array.array("b", occupancy.cells.tobytes())
    return message


def image_message(rgb: Array, stamp: Time) -> Image:
    """A picture to look at, which belongs to no frame."""
    height, width, _ = rgb.shape
    message = Image(header=Header(stamp=stamp), height=height, width=width, step=3 * width)
    message.encoding, message.data = "rgb8", array.array("B", rgb.tobytes())
    return message


def hypothesis_from(
    message: PoseWithCovariance,
    probability: float = 1.0,
    stage: Stage = Stage.LASER,
    floor: int = 0,
) -> Hypothesis:
    """The part of a pose and its covariance that lies in the plane."""
    covariance = np.reshape(message.covariance, (6, 6))[_PLANAR]
    return Hypothesis(_planar(message.pose), covariance, probability, stage, floor)


def estimate_from(message: "msg.Hypotheses") -> Estimate:
    """The inverse of `hypotheses_message`."""
    hypotheses = tuple(
        hypothesis_from(item.pose, item.probability, Stage(item.stage), item.floor)
        for item in message.hypotheses
    )
    reason = None if message.localized else Reason(message.reason)
    return Estimate(nanoseconds(message.header.stamp), hypotheses, reason)


def posterior_from(message: "msg.PosteriorGrid") -> Posterior:
    """The inverse of `posterior_message`."""
    info = message.info
    values = np.array(message.probability, np.float32).reshape(-1, info.height, info.width)
    return Posterior(values, info.resolution, _planar(info.origin), message.floor, message.share)


def sample_poses(message: "msg.PosteriorGrid", count: int, seed: Any = None) -> Array:
    """[count, 3] poses (x, y, yaw) of equal weight. `seed` is as for NumPy's `default_rng`."""
    return sample(posterior_from(message), count, np.random.default_rng(seed))


def _pose(planar: Array) -> Pose:
    pose = Pose()
    pose.position.x, pose.position.y, yaw = map(float, planar)
    pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return pose


def _planar(pose: Pose) -> Array:
    yaw = 2 * math.atan2(pose.orientation.z, pose.orientation.w)
    return np.array([pose.position.x, pose.position.y, yaw])


def _pose_with_covariance(hypothesis: Hypothesis) -> PoseWithCovariance:
    covariance = _ON_THE_FLOOR * np.eye(6)
    covariance[_PLANAR] = hypothesis.covariance
    return PoseWithCovariance(pose=_pose(hypothesis.pose), covariance=covariance.ravel())


def _layout(cells: Array, grid: Posterior | OccupancyMap) -> MapMetaData:
    rows, columns = cells.shape
    origin, resolution = _pose(grid.map_from_grid), float(grid.resolution)
    return MapMetaData(resolution=resolution, width=columns, height=rows, origin=origin)
