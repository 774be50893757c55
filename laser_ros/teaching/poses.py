"""Where the robot was while it recorded: from the bag's TF, a pose topic or a TUM file."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError, one_line
from laser_ros.sensors.bags import Bag
from laser_ros.sensors.topics import ODOMETRY, TRANSFORMS
from laser_ros.sensors.transforms import frame_name, nanoseconds

_POSE_TYPES = (
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "geometry_msgs/msg/PoseStamped",
    ODOMETRY,
)
_NOT_THE_ROBOT = re.compile(r"initial_?pose|goal|laser_localizer")
_GAP_S = 1.0
_JUMP_M, _JUMP_RAD = 0.15, np.radians(5)
_NEIGHBOURS = 6


def teach_poses(bag: Bag, source: str, map_frame: str, stamps: Array, odometry: Array) -> Array:
    """map_from_base [n, 3] at stamps (seconds), and NaN where it is not known.

    `source` is a TUM file, a topic, or empty for TF or else the only pose topic in the map's frame.
    `odometry` [n, 3] is NaN where there is none.
    """
    if not source:
        links = _links(bag, map_frame)
        if to_odom := links.get(frame_name(bag.rig.odom_frame)):
            return planar.compose(interpolate(_track(to_odom), stamps, np.inf), odometry)
        rows = links.get(frame_name(bag.rig.base_frame)) or _only_topic(bag, map_frame)
    elif (topic := "/" + source.lstrip("/")) in bag.types:
        rows = _topic_rows(bag, topic, map_frame)
        if not rows:
            raise LaserRosError(
                f"{source} has no poses in the frame {map_frame!r}. Check --poses and --map-frame."
            )
    else:
        rows = _tum_rows(Path(source))
    track = _track(rows)
    # AMCL speaks only now and then. Odometry carries each of its poses to the images around it.
    known = np.column_stack([stamps, odometry])[~np.isnan(odometry[:, 0])]
    odom_then = interpolate(known[np.argsort(known[:, 0])], track[:, 0], _GAP_S)
    corrections = np.column_stack(
        [track[:, 0], planar.compose(track[:, 1:], planar.invert(odom_then))]
    )
    corrections = corrections[~np.isnan(odom_then[:, 0])]
    carried = planar.compose(_nearest(corrections, stamps), odometry)
    covered = (
        (stamps > track[0, 0] - _GAP_S)
        & (stamps < track[-1, 0] + _GAP_S)
        & ~np.isnan(carried[:, 0])
    )
    return np.where(covered[:, None], carried, interpolate(track, stamps, _GAP_S))


def without_jumps(poses: Array, odometry: Array) -> tuple[Array, int]:
    """Poses in order, where each that disagrees with most of its neighbours is moved to agree."""
    steps = np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)
    around = np.arange(len(poses))[:, None] + steps
    around = np.abs(len(poses) - 1 - np.abs(len(poses) - 1 - np.abs(around))) % len(poses)
    onward = planar.compose(planar.invert(odometry[around]), odometry[:, None])
    offsets = np.nan_to_num(
        planar.difference(planar.compose(poses[around], onward), poses[:, None])
    )
    verdict = np.median(offsets, axis=1)
    doubt = 4 * np.median(np.abs(offsets - verdict[:, None]), axis=1)
    jumped = (np.abs(verdict) > np.maximum(doubt, (_JUMP_M, _JUMP_M, _JUMP_RAD))).any(axis=1)
    return poses + verdict * jumped[:, None], int(jumped.sum())


def read_tum(path: Path) -> Array:
    """Rows (t, x, y, yaw), from lines of `t x y z qx qy qz qw` apart by spaces, tabs or commas."""
    return _track(_tum_rows(path))


def _tum_rows(path: Path) -> list[list[float]]:
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise LaserRosError(
            f"Cannot read poses from {path} ({one_line(error)}). Check its name and encoding."
        ) from None
    rows = []
    for number, line in enumerate(lines, 1):
        if cells := line.partition("#")[0].replace(",", " ").split():
            try:
                row = [float(cell) for cell in cells]
            except ValueError:
                row = []
            if (
                len(row) != 8
                or not np.isfinite(row).all()
                or abs(np.linalg.norm(row[4:]) - 1) > 0.01
            ):
                raise LaserRosError(
                    f"Line {number} of {path} is not `t x y z qx qy qz qw` with a unit quaternion. "
                    "Correct it, or start it with #."
                )
            rows.append(row)
    return rows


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


def _nearest(track: Array, stamps: Array) -> Array:
    if not len(track):
        return np.full((len(stamps), 3), np.nan)
    return track[np.searchsorted((track[1:, 0] + track[:-1, 0]) / 2, stamps), 1:]


def _track(rows: list[list[float]]) -> Array:
    """TUM rows as (t, x, y, yaw), in order."""
    table = np.reshape(rows, (-1, 8))
    table = table[np.isfinite(table).all(axis=1) & table[:, 4:].any(axis=1)]
    if not len(table):
        raise LaserRosError(
            "The poses are empty. Record while SLAM or AMCL runs, or check --poses."
        )
    forward = Rotation.from_quat(table[:, 4:]).apply((1, 0, 0))
    return np.column_stack([table[:, :3], np.arctan2(forward[:, 1], forward[:, 0])])[
        np.argsort(table[:, 0])
    ]


def _row(header: Any, offset: Any, turn: Any) -> list[float]:
    return [
        nanoseconds(header.stamp) / 1e9,
        offset.x,
        offset.y,
        offset.z,
        turn.x,
        turn.y,
        turn.z,
        turn.w,
    ]


def _links(bag: Bag, map_frame: str) -> dict[str, list[list[float]]]:
    """The transforms from the map's frame, by child."""
    links: dict[str, list[list[float]]] = {}
    for _, message, _ in bag.read(name for name in bag.roles if bag.types[name] == TRANSFORMS):
        for link in message.transforms:
            if frame_name(link.header.frame_id) == frame_name(map_frame):
                row = _row(link.header, link.transform.translation, link.transform.rotation)
                links.setdefault(frame_name(link.child_frame_id), []).append(row)
    return links


def _topic_rows(bag: Bag, topic: str, map_frame: str) -> list[list[float]]:
    rows = []
    for _, message, _ in bag.read([topic] if bag.types[topic] in _POSE_TYPES else []):
        if frame_name(message.header.frame_id) == frame_name(map_frame):
            pose = getattr(message.pose, "pose", message.pose)
            rows.append(_row(message.header, pose.position, pose.orientation))
    return rows


def _only_topic(bag: Bag, map_frame: str) -> list[list[float]]:
    topics = (topic for topic in bag.types if not _NOT_THE_ROBOT.search(topic))
    found = {topic: rows for topic in topics if (rows := _topic_rows(bag, topic, map_frame))}
    if len(found) > 1:
        raise LaserRosError(f"The bag has poses on {' and '.join(found)}. Choose one with --poses.")
    if not found:
        raise LaserRosError(
            f"The bag has no pose in the frame {map_frame!r}, on TF or on a topic. Record while "
            "SLAM or AMCL runs, or give --map-frame, or a TUM file as --poses."
        )
    return found.popitem()[1]
