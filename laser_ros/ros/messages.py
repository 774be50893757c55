"""The localizer's answers as ROS messages, and back."""

import array
import math

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Pose, PoseWithCovariance
from nav_msgs.msg import MapMetaData, OccupancyGrid
from std_msgs.msg import Header

from laser_ros import msg
from laser_ros.arrays import Array
from laser_ros.estimate import Estimate, Hypothesis, Posterior, Stage
from laser_ros.sensors.transforms import nanoseconds

_PLANAR = np.ix_([0, 1, 5], [0, 1, 5])
"""Where x, y and yaw lie in a 6x6 covariance."""
_ON_THE_FLOOR = 1e-6
"""The variance of z, roll and pitch. It is not zero, so that the matrix has an inverse."""


def header_message(stamp_ns: int, frame_id: str) -> Header:
    """A header stamped to the nanosecond."""
    sec, nanosec = divmod(stamp_ns, 1_000_000_000)
    return Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=frame_id)


def hypotheses_message(estimate: Estimate, header: Header) -> "msg.Hypotheses":
    """The ranked guesses, and whether the first is to be trusted."""
    items = [
        msg.Hypothesis(
            pose=_pose_with_covariance(item),
            probability=float(item.probability),
            stage=item.stage.value,
        )
        for item in estimate.hypotheses
    ]
    return msg.Hypotheses(header=header, localized=bool(estimate.localized), hypotheses=items)


def posterior_message(posterior: Posterior, header: Header) -> "msg.PosteriorGrid":
    """The whole belief."""
    values = posterior.probability
    message = msg.PosteriorGrid(header=header, info=_layout(posterior), headings=len(values))
    message.probability = array.array("f", values.astype(np.float32).tobytes())
    return message


def posterior_map_message(posterior: Posterior, header: Header) -> OccupancyGrid:
    """The belief over position, for RViz: 100 at its peak and in proportion elsewhere."""
    marginal = posterior.probability.sum(axis=0)
    levels = np.rint(100 * marginal / marginal.max()).astype(np.int8)
    message = OccupancyGrid(header=header, info=_layout(posterior))
    message.data = array.array("b", levels.tobytes())
    return message


def estimate_from(message: "msg.Hypotheses") -> Estimate:
    """The inverse of `hypotheses_message`."""
    hypotheses = tuple(
        Hypothesis(
            _planar(item.pose.pose),
            np.reshape(item.pose.covariance, (6, 6))[_PLANAR],
            item.probability,
            Stage(item.stage),
        )
        for item in message.hypotheses
    )
    return Estimate(nanoseconds(message.header.stamp), hypotheses, message.localized)


def posterior_from(message: "msg.PosteriorGrid") -> Posterior:
    """The inverse of `posterior_message`."""
    info = message.info
    values = np.array(message.probability, np.float32).reshape(-1, info.height, info.width)
    return Posterior(values, info.resolution, _planar(info.origin))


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


def _layout(posterior: Posterior) -> MapMetaData:
    _, rows, columns = posterior.probability.shape
    origin, resolution = _pose(posterior.map_from_grid), float(posterior.resolution)
    return MapMetaData(resolution=resolution, width=columns, height=rows, origin=origin)
