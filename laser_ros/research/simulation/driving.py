"""A robot's drive through a generated building."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import dijkstra

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.research.simulation.building import Building
from laser_ros.research.simulation.cameras import SimulatedCamera
from laser_ros.research.simulation.depth_cameras import SHRINK, random_depth_camera
from laser_ros.research.simulation.lidars import Slice, random_lidar
from laser_ros.research.simulation.mapping import map_and_height
from laser_ros.research.simulation.optics import degrade
from laser_ros.research.simulation.studio import Studio
from laser_ros.sensors.depth import DepthFrame
from laser_ros.sensors.frame import Frame
from laser_ros.sensors.scans import Scan

_STEP_M, _STEP_RAD = 0.25, np.radians(18)
_PERIOD_NS = 500_000_000
_WIDTH = 480


@dataclass(frozen=True, eq=False)
class Drive:
    """A recording, its map, and the truth."""

    occupancy: OccupancyMap
    frames: list[Frame]
    truth: Array
    """[frames, 3]: map_from_base."""
    scans: list[Scan] = field(default_factory=list)
    depths: list[DepthFrame] = field(default_factory=list)
    """One of each at every frame, if the robot has these sensors."""


def simulate_drive(
    studio: Studio,
    rng: Generator,
    kind: str,
    style: str,
    rig: SimulatedCamera,
    count: int,
    range_rng: Generator | None = None,
    looks_around: bool = False,
) -> Drive:
    """Drive between random goals in a new building, with imperfect odometry and calibration.

    `range_rng` adds a lidar and a depth camera, and changes nothing else.
    """
    building = studio.build(rng, kind)
    truth = np.array(list(islice(route(rng, building, rig.height_m), count)))
    occupancy, height_m = map_along(rng, building, style, truth)
    truth = _looking_around(rng, truth) if looks_around else truth

    size, believed = (_WIDTH, round(_WIDTH / rig.aspect)), rig.miscalibrated(rng)
    small, tilt = (size[0] // SHRINK, size[1] // SHRINK), np.radians([rig.pitch, rig.roll])
    depth_camera = random_depth_camera(range_rng) if range_rng else None
    frames, depths = [], []
    for pose, (stamp_ns, odom) in zip(truth, _odometry(rng, truth), strict=True):
        world_from_camera = planar.to_matrix(pose) @ rig.base_from_camera
        drawn = studio.renderer.draw(rig.camera(*size), world_from_camera, rng.uniform(0.4, 0.5))
        placed = believed.base_from_camera, odom
        frames.append(Frame(stamp_ns, degrade(rng, drawn[0]), believed.camera(*size), *placed))
        if depth_camera and range_rng:
            depth = depth_camera.depth(range_rng, *drawn, rig.camera(*small), tilt)
            depths.append(DepthFrame(stamp_ns, depth, believed.camera(*small), *placed))
    odometry = [(frame.stamp_ns, frame.odom_from_base) for frame in frames]
    scans = _scans(range_rng, building, height_m, truth, odometry) if range_rng else []
    return Drive(occupancy, frames, truth, scans, depths)


def simulate_scans(rng: Generator, building: Building, style: str, count: int) -> Drive:
    """A drive with a lidar alone, which needs no rendering.

    Half of the maps were made on one short tour, and show other rooms only through their doors.
    """
    tour = np.array(list(islice(route(rng, building, 0.6), 5 * count)))
    truth = tour[:count]
    if rng.random() < 0.5:
        occupancy, height_m = map_and_height(rng, building, style, tour[:, :2])
    else:
        occupancy, height_m = map_along(rng, building, style, truth)
    scans = _scans(rng, building, height_m, truth, list(_odometry(rng, truth)))
    return Drive(occupancy, [], truth, scans)


def map_along(
    rng: Generator, building: Building, style: str, poses: Array
) -> tuple[OccupancyMap, float]:
    """A map that covers these poses and most of the rest of the building, and its height."""
    elsewhere = rng.choice(building.places(0.6), 4 * len(poses))
    return map_and_height(rng, building, style, np.concatenate([poses[:, :2], elsewhere]))


def _looking_around(rng: Generator, poses: Array) -> Array:
    """A turn on the spot, or a slow walk along these poses that looks from side to side."""
    frames, pace = np.arange(len(poses)), rng.choice([0, rng.uniform(0.1, 0.6)])
    x, y = (np.interp(pace * frames, frames, axis) for axis in poses.T[:2])
    turns = rng.normal(0, 0.5, len(poses)) if pace else np.full(len(poses), rng.uniform(0.2, 0.45))
    yaws = rng.uniform(-np.pi, np.pi) + gaussian_filter1d(turns, 2).cumsum()
    return np.column_stack([x, y, planar.wrap(yaws)])


def _odometry(rng: Generator, truth: Array) -> Iterator[tuple[int, Array]]:
    """The stamp and odom_from_base at each pose."""
    odom_from_base, scale = rng.uniform(-3, 3, 3), rng.normal(1, 0.02)
    for index, pose in enumerate(truth):
        step = planar.between(truth[max(index - 1, 0)], pose)
        sigmas = np.array([0.025, 0.025, 0.015]) * np.sqrt(np.abs(step).sum())
        step = step * (scale, scale, 1) + sigmas * rng.standard_normal(3)
        odom_from_base = planar.compose(odom_from_base, step)
        yield (index + 1) * _PERIOD_NS, planar.to_matrix(odom_from_base)


def _scans(
    rng: Generator,
    building: Building,
    height_m: float,
    truth: Array,
    odometry: Sequence[tuple[int, Array | None]],
) -> list[Scan]:
    """By a random lidar at the map's own height."""
    lidar = random_lidar(rng, height_m)
    seen, mounting, scans = Slice(rng, building, lidar), lidar.base_from_lidar, []
    for index, (stamp_ns, odom) in enumerate(odometry):
        sweep = lidar.sweep_share * planar.between(truth[max(index - 1, 0)], truth[index])
        ranges, believed = seen.ranges(rng, truth[index], sweep), sweep * rng.normal(1, 0.05)
        scans.append(Scan(stamp_ns, ranges, lidar.angles, mounting, odom, sweep=believed))
    return scans


def route(rng: Generator, building: Building, camera_height: float) -> Iterator[Array]:
    """Endless poses a step apart, along paths that keep clear of obstacles."""
    clearance = building.clearance_m(camera_height + 0.1)
    rows, columns = np.nonzero(clearance)
    index = np.full(clearance.shape, -1)
    index[rows, columns] = nodes = np.arange(len(rows))
    moves = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])
    targets = index[rows[:, None] + moves[:, 0], columns[:, None] + moves[:, 1]]
    costs = np.hypot(*moves.T) * (1 + 0.5 / clearance[rows, columns, None] ** 2)
    edges = np.nonzero(targets >= 0)
    graph = coo_matrix((costs[edges], (edges[0], targets[edges])), shape=(len(nodes),) * 2).tocsr()
    roomy = nodes[clearance[rows, columns] > min(0.4, clearance.max() / 2)]

    here, last = rng.choice(roomy), None
    while True:
        _, towards = dijkstra(graph, False, goal := rng.choice(roomy), return_predecessors=True)
        path = [here]
        while path[-1] != goal:
            path.append(towards[path[-1]])
        if len(path) < 10:
            continue
        points = gaussian_filter1d(
            building.position(rows[path], columns[path]), 4, 0, mode="nearest"
        )
        x, y = np.gradient(points, axis=0).T
        for pose in np.column_stack([points, np.arctan2(y, x)]):
            while last is not None and abs(turn := planar.wrap(pose[2] - last[2])) > _STEP_RAD:
                yield (
                    last := np.array([*pose[:2], planar.wrap(last[2] + np.sign(turn) * _STEP_RAD)])
                )
            if last is None or np.hypot(*(pose - last)[:2]) > _STEP_M:
                yield (last := pose)
        here = goal
