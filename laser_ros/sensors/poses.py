"""Where the robot was while it recorded: from the bag's TF, a pose topic or a TUM file."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError
from laser_ros.sensors.bags import Bag
from laser_ros.sensors.raw_frames import RawFrame, Skipped
from laser_ros.sensors.topics import ODOMETRY, TRANSFORMS
from laser_ros.sensors.transforms import frame_name, nanoseconds, rigid_pose
from laser_ros.sensors.tum import read_tum, track_of

_POSE_TYPES = (
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "geometry_msgs/msg/PoseStamped",
    ODOMETRY,
)
_NOT_THE_ROBOT = re.compile(r"initial_?pose|goal|laser_localizer")
_GAP_S = 1.0


@dataclass(frozen=True, eq=False)
class Poses:
    """What another localizer or a tracking system said."""

    origin: str
    """Where they were found, in words."""
    track: Array
    """Rows (t, x, y, yaw) in the map."""
    is_of_odom: bool = False
    """Whether they are of the odometry's frame, and not of the base."""

    def at(self, stamps: Array, odometry: Array, reach_m: float = np.inf) -> Array:
        """map_from_base [n, 3] at stamps (seconds), and NaN where it is not known.

        `odometry` [n, 3] is NaN where there is none. It carries a pose no further than `reach_m`.
        """
        track = self.track
        if self.is_of_odom:
            return planar.compose(interpolate(track, stamps, np.inf), odometry)
        # AMCL speaks only now and then. Odometry carries each of its poses to the images around it.
        known = np.column_stack([stamps, odometry])[~np.isnan(odometry[:, 0])]
        odom_then = interpolate(known[np.argsort(known[:, 0])], track[:, 0], _GAP_S)
        both = np.column_stack([track, odom_then])[~np.isnan(odom_then[:, 0])]
        map_from_then, odom_from_then = np.split(_nearest(both, stamps), 2, axis=1)
        step = planar.compose(planar.invert(odom_from_then), odometry)
        covered = (
            (stamps > track[0, 0] - _GAP_S)
            & (stamps < track[-1, 0] + _GAP_S)
            & (np.hypot(*step[:, :2].T) <= reach_m)
        )
        carried = planar.compose(map_from_then, step)
        return np.where(covered[:, None], carried, interpolate(track, stamps, _GAP_S))


def find_poses(bag: Bag, source: str, map_frame: str, setting: str) -> Poses | None:
    """`source` is a TUM file, a topic, or empty for TF or else the only pose topic, if any.

    `setting` is the option that gave it.
    """
    if not source:
        return _from_tf(bag, map_frame) or _from_only_topic(bag, map_frame, setting)
    topic = "/" + source.lstrip("/")
    if topic not in bag.types:
        return Poses(source, read_tum(Path(source)))
    if not (poses := _from_topic(bag, topic, map_frame)):
        raise LaserRosError(
            f"{source} has no poses in the frame {map_frame!r}. Check {setting} and --map-frame."
        )
    return poses


def stamps_and_odometry(items: Iterable[RawFrame | Skipped]) -> tuple[Array, Array, Array]:
    """For `Poses.at`, and which items are frames. If none is, raises `LaserRosError`."""
    rows, reason = [], ""
    for item in items:
        odom = item.odom_from_base if isinstance(item, RawFrame) else None
        pose = np.full(3, np.nan) if odom is None else planar.from_matrix(odom)
        rows.append([item.stamp_ns / 1e9, *pose, isinstance(item, RawFrame)])
        reason = item.reason if isinstance(item, Skipped) else reason
    table = np.array(rows)
    if not table[:, 4].any():
        raise LaserRosError(reason)
    return table[:, 0], table[:, 1:4], table[:, 4] > 0


def interpolate(track: Array, stamps: Array, gap_s: float) -> Array:
    """Poses at stamps, from rows (t, x, y, yaw). NaN inside a longer gap, or outside the track."""
    if not len(track):
        return np.full((len(stamps), 3), np.nan)
    times, x, y, yaw = track.T
    poses = np.column_stack([np.interp(stamps, times, part) for part in (x, y, np.unwrap(yaw))])
    padded, after = np.concatenate([[-np.inf], times, [np.inf]]), np.searchsorted(times, stamps)
    since, until = stamps - padded[after], padded[after + 1] - stamps
    known = (since + until <= gap_s) | (np.minimum(since, until) < 0.002)
    return np.where(known[:, None], poses, np.nan)


def _nearest(rows: Array, stamps: Array) -> Array:
    """The rest of the row whose first value is nearest to each stamp."""
    if not len(rows):
        return np.full((len(stamps), rows.shape[1] - 1), np.nan)
    return rows[np.searchsorted((rows[1:, 0] + rows[:-1, 0]) / 2, stamps), 1:]


def _rows(header: Any, offset: Any, turn: Any) -> list[tuple[float, ...]]:
    """One in TUM's order, or none if the pose is invalid."""
    pose = rigid_pose(offset, turn)
    return [(nanoseconds(header.stamp) / 1e9, *pose)] if pose else []


def _poses(origin: str, rows: list[tuple[float, ...]], is_of_odom: bool = False) -> Poses | None:
    return Poses(origin, track_of(np.array(rows)), is_of_odom) if rows else None


def _from_tf(bag: Bag, map_frame: str) -> Poses | None:
    odom, base = frame_name(bag.rig.odom_frame), frame_name(bag.rig.base_frame)
    links: dict[str, list[tuple[float, ...]]] = {odom: [], base: []}
    for _, message, _ in bag.read(name for name in bag.roles if bag.types[name] == TRANSFORMS):
        for link in message.transforms:
            rows, pose = links.get(frame_name(link.child_frame_id)), link.transform
            if rows is not None and frame_name(link.header.frame_id) == frame_name(map_frame):
                rows.extend(_rows(link.header, pose.translation, pose.rotation))
    child = odom if links[odom] else base
    return _poses(f"TF's {map_frame} -> {child}", links[child], child == odom)


def _from_topic(bag: Bag, topic: str, map_frame: str) -> Poses | None:
    rows = []
    for _, message, _ in bag.read([topic] if bag.types[topic] in _POSE_TYPES else []):
        if frame_name(message.header.frame_id) == frame_name(map_frame):
            pose = getattr(message.pose, "pose", message.pose)
            rows.extend(_rows(message.header, pose.position, pose.orientation))
    return _poses(topic, rows)


def _from_only_topic(bag: Bag, map_frame: str, setting: str) -> Poses | None:
    topics = (topic for topic in bag.types if not _NOT_THE_ROBOT.search(topic))
    found = [poses for topic in topics if (poses := _from_topic(bag, topic, map_frame))]
    if len(found) > 1:
        names = " and ".join(poses.origin for poses in found)
        raise LaserRosError(f"The bag has poses on {names}. Choose one with {setting}.")
    return found[0] if found else None
