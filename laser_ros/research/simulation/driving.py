"""A robot's drive through a generated building."""

from collections.abc import Iterator
from dataclasses import dataclass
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
from laser_ros.research.simulation.mapping import make_map
from laser_ros.research.simulation.optics import degrade
from laser_ros.research.simulation.studio import Studio
from laser_ros.sensors.frame import Frame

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


def simulate_drive(
    studio: Studio, rng: Generator, kind: str, style: str, rig: SimulatedCamera, count: int
) -> Drive:
    """Drive between random goals in a new building, with imperfect odometry and calibration."""
    building = studio.build(rng, kind)
    truth = np.array(list(islice(route(rng, building, rig.height_m), count)))
    occupancy = map_along(rng, building, style, truth)

    size, believed = (_WIDTH, round(_WIDTH / rig.aspect)), rig.miscalibrated(rng)
    odom_from_base, scale = rng.uniform(-3, 3, 3), rng.normal(1, 0.02)
    frames = []
    for index, pose in enumerate(truth):
        step = planar.compose(planar.invert(truth[max(index - 1, 0)]), pose)
        noise = (
            np.array([0.025, 0.025, 0.015]) * np.sqrt(np.abs(step).sum()) * rng.standard_normal(3)
        )
        odom_from_base = planar.compose(odom_from_base, step * (scale, scale, 1) + noise)
        world_from_camera = planar.to_matrix(pose) @ rig.base_from_camera
        image, _ = studio.renderer.draw(rig.camera(*size), world_from_camera, rng.uniform(0.4, 0.5))
        frames.append(
            Frame(
                (index + 1) * _PERIOD_NS,
                degrade(rng, image),
                believed.camera(*size),
                believed.base_from_camera,
                planar.to_matrix(odom_from_base),
            )
        )
    return Drive(occupancy, frames, truth)


def map_along(rng: Generator, building: Building, style: str, poses: Array) -> OccupancyMap:
    """A map that covers these poses, and most of the rest of the building."""
    elsewhere = rng.choice(building.places(0.6), 4 * len(poses))
    return make_map(rng, building, style, np.concatenate([poses[:, :2], elsewhere]))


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
