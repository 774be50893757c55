"""A depth image as points above the floor, and the floor as it measures it."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from laser_ros.arrays import Array
from laser_ros.sensors.camera import Camera
from laser_ros.sensors.depth import DepthFrame

HIGHEST_M = 2.0
_LOWEST_M, _LOWEST_SHARE = 0.08, 0.02
_MOST_POINTS, _LEAST_OBSTACLE_POINTS = 12_000, 30
_FARTHEST_M = 12.0
_FLOOR_REACH_M, _LEAST_FLOOR_SHARE, _LEAST_FLOOR_SPREAD_M = 4.5, 0.06, 0.15
_MOST_OFFSET_M, _MOST_SLOPE, _ON_FLOOR_M = 0.3, 0.18, 0.03
_TRIALS, _SAMPLED = 96, 600
_REMEMBERED, _LEAST_AGREEING = 9, 3
_WRONG_HEIGHT_M, _WRONG_TILT = 0.05, np.radians(2.5)


@dataclass(frozen=True, eq=False)
class DepthPoints:
    """Of one depth image, thinned."""

    frame: DepthFrame
    points: Array
    """[n, 3] in the base's frame, with heights above the `floor` where that was found."""
    floor: Array | None
    """The floor's height under the camera and its slopes along x and y, by TF."""

    @classmethod
    def of(cls, frame: DepthFrame) -> "DepthPoints":
        stride, rays = _rays(frame.camera)
        depth = frame.depth[stride // 2 :: stride, stride // 2 :: stride].ravel()
        known = depth < _FARTHEST_M
        rotation, position = frame.base_from_camera[:3, :3], frame.base_from_camera[:3, 3]
        points = (rays[known] * depth[known, None]) @ rotation.T + position
        places = np.column_stack([np.ones(len(points)), points[:, :2] - position[:2]])
        if (floor := _find_floor(places, points[:, 2])) is not None:
            points[:, 2] -= places @ floor
        return cls(frame, points, floor)

    @cached_property
    def is_obstacle(self) -> Array:
        """For each point. Far away, the floor itself seems to rise and fall more."""
        x, y, heights = self.points.T
        return (heights > _LOWEST_M + _LOWEST_SHARE * np.hypot(x, y)) & (heights < HIGHEST_M)

    @property
    def is_blank(self) -> bool:
        """Whether it shows too little to place the robot by."""
        return int(self.is_obstacle.sum()) < _LEAST_OBSTACLE_POINTS


@dataclass(frozen=True, eq=False)
class FloorCheck:
    """What the last few depth images say of the camera's height and tilt."""

    floors: tuple[Array, ...] = ()

    def after(self, points: DepthPoints) -> "FloorCheck":
        """With one more image."""
        if points.floor is None:
            return self
        return replace(self, floors=(*self.floors, points.floor)[-_REMEMBERED:])

    @property
    def errors(self) -> tuple[float, float] | None:
        """How much higher the camera is than TF says, and by what angle it is tilted from that."""
        if len(self.floors) < _LEAST_AGREEING:
            return None
        offset, *slopes = np.median(self.floors, axis=0)
        return -float(offset), float(np.arctan(np.hypot(*slopes)))

    @property
    def fault(self) -> str:
        """Empty unless TF is wrong."""
        higher_m, tilt = self.errors or (0, 0)
        parts = [f"{100 * abs(higher_m):.0f} cm {'higher' if higher_m > 0 else 'lower'} than"]
        parts = parts * (abs(higher_m) > _WRONG_HEIGHT_M)
        parts += [f"tilted by {np.degrees(tilt):.0f}° from what"] * bool(tilt > _WRONG_TILT)
        said = " TF says, and ".join(parts)
        return said and f"By the floor, the camera is {said} TF says. Correct its transform."


@lru_cache(maxsize=4)
def _rays(camera: Camera) -> tuple[int, Array]:
    """The step between the pixels that are used, and each one's point at a depth of 1."""
    stride = int(np.ceil(np.sqrt(camera.width * camera.height / _MOST_POINTS)))
    pixels = np.indices((camera.height, camera.width))[
        ::-1, stride // 2 :: stride, stride // 2 :: stride
    ]
    rays = camera.unproject(pixels.reshape(2, -1).T)
    return stride, np.column_stack([rays, np.ones(len(rays))])


def _find_floor(places: Array, heights: Array) -> Array | None:
    """RANSAC. A seat or a step is no floor, since other points lie below it."""
    ranges = np.hypot(places[:, 1], places[:, 2])
    low = np.flatnonzero(
        (ranges < _FLOOR_REACH_M) & (heights < _MOST_OFFSET_M + _MOST_SLOPE * ranges)
    )
    if len(low) < max(_LEAST_FLOOR_SHARE * len(heights), 50):
        return None
    needed = _LEAST_FLOOR_SHARE * len(heights) / len(low)
    low = low[:: len(low) // _SAMPLED + 1]
    places, heights = places[low], heights[low]
    picks = np.random.default_rng(0).integers(len(low), size=(_TRIALS, 3))
    planes = np.linalg.solve(places[picks] + 1e-6 * np.eye(3), heights[picks, None])[..., 0]
    planes = planes[
        (np.abs(planes[:, 0]) < _MOST_OFFSET_M) & (np.hypot(*planes.T[1:]) < _MOST_SLOPE)
    ]
    above = heights - np.vstack([planes, np.zeros(3)]) @ places.T
    votes = (np.abs(above) < _ON_FLOOR_M).sum(axis=1) - 3 * (above < -2 * _ON_FLOOR_M).sum(axis=1)
    on_floor = np.abs(above[votes.argmax()]) < _ON_FLOOR_M
    if votes.max() < max(needed * len(low), 20):
        return None
    # The foot of a wall is a line, through which any plane fits.
    if np.linalg.eigvalsh(np.cov(places[on_floor, 1:].T))[0] < _LEAST_FLOOR_SPREAD_M**2:
        return None
    return np.linalg.lstsq(places[on_floor], heights[on_floor], rcond=None)[0]
