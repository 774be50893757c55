"""A TF tree with a short memory."""

import math
from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from laser_ros.arrays import Array
from laser_ros.odometry import is_jump

MAX_SAMPLES = 2000
"""Per link: ten seconds at 200 Hz."""
MAX_MOVING_LINKS = 500
MAX_DISORDER_NS = 1_000_000_000
"""A sample this much older than its link's newest means that time has jumped back."""
_MAX_GAP_NS = 1_000_000_000
"""Nothing is interpolated further than this from a sample."""
HOLD_NS = 100_000_000
"""Where there is nothing to interpolate, a sample this near in time will do."""

_Pose = tuple[float, ...]
"""x, y, z, then a unit quaternion's x, y, z, w."""


class NotConnectedError(LookupError):
    """No chain of links joins the two frames."""


class NotAtThatTimeError(LookupError):
    """A link of the chain has no sample near the time. One may yet arrive."""


@dataclass
class _Link:
    parent: str
    stamps_ns: list[int] = field(default_factory=list)
    poses: list[_Pose] = field(default_factory=list)

    def jumps(self, index: int) -> bool:
        """Whether no robot could have moved from the sample before to this one."""
        first, second = self.poses[index - 1], self.poses[index]
        seconds = (self.stamps_ns[index] - self.stamps_ns[index - 1]) / 1e9
        radians = 2 * math.acos(abs(_cosine(first, second)))
        return is_jump(math.dist(first[:3], second[:3]), radians, seconds)


def nanoseconds(stamp: Any) -> int:
    """A builtin_interfaces/Time as one number."""
    return int(stamp.sec) * 1_000_000_000 + int(stamp.nanosec)


def frame_name(frame_id: str) -> str:
    """tf2 ignores the leading slash of ROS 1's frame names."""
    return frame_id.lstrip("/")


def rigid_pose(offset: Any, turn: Any) -> _Pose | None:
    """A vector and a quaternion as numbers, unless they are no rigid transform."""
    pose = (offset.x, offset.y, offset.z, turn.x, turn.y, turn.z, turn.w)
    length = math.hypot(*pose[3:])
    if not all(map(math.isfinite, pose)) or abs(length - 1) > 0.01:
        return None
    return (*pose[:3], *(value / length for value in pose[3:]))


class TransformBuffer:
    """Each frame's pose in its parent. It interpolates as tf2 does, but never across a jump."""

    def __init__(self) -> None:
        self._fixed: dict[str, _Link] = {}
        self._moving: dict[str, _Link] = {}

    def add(self, parent: str, child: str, stamp_ns: int | None, offset: Any, turn: Any) -> bool:
        """Store a vector and a quaternion, for all time if there is no stamp.

        Returns False, and stores nothing, if they are no rigid transform.
        """
        if not (pose := rigid_pose(offset, turn)):
            return False
        parent, child = frame_name(parent), frame_name(child)
        self._fixed.pop(child, None)
        link = self._moving.pop(child, None)
        if stamp_ns is None:
            self._fixed[child] = _Link(parent, poses=[pose])
            return True
        newest_ns = link.stamps_ns[-1] if link and link.stamps_ns else stamp_ns
        if not link or link.parent != parent or stamp_ns < newest_ns - MAX_DISORDER_NS:
            link = _Link(parent)
        index = bisect_left(link.stamps_ns, stamp_ns)
        if link.stamps_ns[index : index + 1] != [stamp_ns]:
            link.stamps_ns.insert(index, stamp_ns)
            link.poses.insert(index, pose)
            del link.stamps_ns[:-MAX_SAMPLES], link.poses[:-MAX_SAMPLES]
        self._moving[child] = link
        if len(self._moving) > MAX_MOVING_LINKS:
            del self._moving[next(iter(self._moving))]  # The one that has been silent longest.
        return True

    def forget_after(self, stamp_ns: int) -> None:
        """Time has jumped back to this stamp: empty the links that have not followed it."""
        for link in self._moving.values():
            if link.stamps_ns and link.stamps_ns[-1] > stamp_ns + MAX_DISORDER_NS:
                link.stamps_ns, link.poses = [], []

    def jump_at(self, child: str, stamp_ns: int) -> int | None:
        """If the link's newest sample has this stamp and came with a jump, when it jumped."""
        link = self._moving.get(frame_name(child))
        if link and len(link.poses) > 1 and link.stamps_ns[-1] == stamp_ns and link.jumps(-1):
            return (link.stamps_ns[-2] + stamp_ns) // 2
        return None

    def lookup(self, target: str, source: str, stamp_ns: int, hold_ns: int = 0) -> Array:
        """target_from_source, 4x4. A link's first and last samples hold for `hold_ns` more."""
        up_target, up_source = self.ancestors(target), self.ancestors(source)
        common = next((frame for frame in up_source if frame in up_target), None)
        if common is None:
            raise NotConnectedError

        def common_from(chain: list[str]) -> Array:
            transform = np.eye(4)
            for child in chain[: chain.index(common)]:
                transform = self._parent_from(child, stamp_ns, hold_ns) @ transform
            return transform

        return np.asarray(np.linalg.inv(common_from(up_target)) @ common_from(up_source))

    def newest_ns(self, target: str, source: str) -> int | None:
        """The last stamp that all links between the frames have reached, if any of them moves."""
        chain = set(self.ancestors(target)) ^ set(self.ancestors(source))
        stamps = [self._moving[child].stamps_ns for child in chain if child in self._moving]
        return min(each[-1] for each in stamps) if stamps and all(stamps) else None

    def ancestors(self, frame: str) -> list[str]:
        """The frame, its parent, and so on to the root."""
        chain = [frame_name(frame)]
        while link := self._fixed.get(chain[-1]) or self._moving.get(chain[-1]):
            if link.parent in chain:
                break
            chain.append(link.parent)
        return chain

    def _parent_from(self, child: str, stamp_ns: int, hold_ns: int) -> Array:
        if child in self._fixed:
            return _matrix(self._fixed[child].poses[0])
        link = self._moving[child]
        stamps = link.stamps_ns
        if not stamps:
            raise NotAtThatTimeError(f"{link.parent} -> {child} is silent since time jumped back")
        after = bisect_left(stamps, stamp_ns)
        around = range(max(after - 1, 0), min(after + 1, len(stamps)))
        nearest = min(around, key=lambda index: abs(stamps[index] - stamp_ns))
        gap_ns = abs(stamps[nearest] - stamp_ns)
        if len(around) == 2 and link.jumps(after):
            hold_ns = HOLD_NS
        elif len(around) == 2 and 0 < gap_ns <= _MAX_GAP_NS:
            share = (stamp_ns - stamps[after - 1]) / (stamps[after] - stamps[after - 1])
            return _matrix(_blend(link.poses[after - 1], link.poses[after], share))
        if gap_ns <= hold_ns:
            return _matrix(link.poses[nearest])
        raise NotAtThatTimeError(
            f"{link.parent} -> {child} is known at {stamps[nearest] / 1e9:.3f} s, "
            f"but not at {stamp_ns / 1e9:.3f} s"
        )


def _cosine(first: _Pose, second: _Pose) -> float:
    """Of the angle between the quaternions, which is half that between the rotations."""
    return max(-1.0, min(sum(a * b for a, b in zip(first[3:], second[3:], strict=True)), 1.0))


# These two run for every image of every camera, and SciPy's `Rotation` would take most of the time.
def _blend(first: _Pose, second: _Pose, share: float) -> _Pose:
    cosine = _cosine(first, second)
    angle = max(math.acos(abs(cosine)), 1e-9)
    before, after = (math.sin(part * angle) / math.sin(angle) for part in (1 - share, share))
    weights = [(1 - share, share)] * 3 + [(before, math.copysign(after, cosine))] * 4
    return tuple(u * a + v * b for (u, v), a, b in zip(weights, first, second, strict=True))


def _matrix(pose: _Pose) -> Array:
    x, y, z, w = pose[3:]
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), pose[0]],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), pose[1]],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), pose[2]],
            [0, 0, 0, 1],
        ]
    )
