"""A drive through a generated building, and a later one along nearly the same route."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.research.simulation.building import Building
from laser_ros.research.simulation.cameras import SimulatedCamera
from laser_ros.research.simulation.driving import Drive, map_along, route
from laser_ros.research.simulation.furniture import oddment
from laser_ros.research.simulation.optics import degrade, worsen
from laser_ros.research.simulation.scene import Layer
from laser_ros.research.simulation.studio import Studio
from laser_ros.sensors.frame import Frame

_RIG, _SIZE = SimulatedCamera(80, 0.7, pitch=-5), (480, 360)
_STILL_FRAMES = 6


@dataclass(frozen=True, eq=False)
class Revisit:
    """Both drives are without odometry, and have exact calibration."""

    first: Drive
    second: Drive
    structure: Array
    """[first frames, height, width] bool: where a wall, floor, ceiling or frame is in view."""


def simulate_revisit(
    studio: Studio, rng: Generator, kind: str, counts: tuple[int, int], movers: int
) -> Revisit:
    """`movers` people and objects stand near the robot, somewhere else every few frames."""
    building = studio.build(rng, kind)
    first = np.array(list(islice(route(rng, building, _RIG.height_m), counts[0])))
    occupancy, _ = map_along(rng, building, "lidar", first)
    second = first[np.linspace(0, counts[0] - 1, counts[1]).astype(int)] + rng.normal(
        0, 0.15, (counts[1], 3)
    )

    (taught, log_ranges), (later, _) = (
        _film(studio, rng, building, _RIG, poses, occupancy, movers) for poses in (first, second)
    )
    bare = [part for part in building.scene.parts if part[1] == Layer.STRUCTURE]
    studio.renderer.load(replace(building, scene=replace(building.scene, parts=bare)))
    return Revisit(
        taught, later, np.abs(log_ranges - [_draw(studio, _RIG, pose)[1] for pose in first]) < 0.03
    )


def simulate_half_taught(
    studio: Studio, rng: Generator, kind: str, counts: tuple[int, int]
) -> tuple[Drive, Drive, Drive]:
    """A drive in half of a building that repeats, later views along it, and views elsewhere."""
    building = studio.build(rng, kind, repeats=True)
    rig = SimulatedCamera(rng.uniform(60, 100), rng.uniform(0.3, 1.5), rng.uniform(-12, 12))
    tour = np.array(list(islice(route(rng, building, rig.height_m), 8 * counts[0])))
    along = (centred := tour[:, :2] - tour[:, :2].mean(axis=0)) @ np.linalg.eigh(
        centred.T @ centred
    )[1][:, 1]
    taught, others = (
        tour[along < np.median(along)][: 2 * counts[0] : 2],
        tour[along > np.median(along)],
    )
    near = rng.choice(taught, counts[1]) + rng.normal(0, (0.3, 0.3, 0.3), (counts[1], 3))
    clearance_m = KDTree(building.places(rig.height_m + 0.1)).query(near[:, :2])[0]
    occupancy, _ = map_along(rng, building, "lidar", tour[::4])
    first, along_it, elsewhere = (
        _film(studio, rng, building, rig, poses, occupancy, movers)[0]
        for poses, movers in (
            (taught, 0),
            (near[clearance_m < 0.1], int(rng.integers(4))),
            (rng.choice(others, 3 * counts[1] // 2), 0),
        )
    )
    # The poses that a robot teaches from are seldom exact.
    errors = rng.normal(0, (0.015, 0.015, 0.005), taught.shape) * rng.choice([0, 1])
    for frames in (along_it.frames, elsewhere.frames):
        frames[::2] = [replace(each, image=worsen(rng, each.image)) for each in frames[::2]]
    return replace(first, truth=taught + errors), along_it, elsewhere


def _film(
    studio: Studio,
    rng: Generator,
    building: Building,
    rig: SimulatedCamera,
    poses: Array,
    occupancy: OccupancyMap,
    movers: int,
) -> tuple[Drive, Array]:
    """Under new light. Also each pixel's log range."""
    frames, log_ranges, places = [], [], building.places(2.0)
    studio.renderer.relight(rng)
    for index, pose in enumerate(poses):
        if movers and index % _STILL_FRAMES == 0:
            _load_with_movers(
                studio, rng, building, places, poses[index : index + _STILL_FRAMES], movers
            )
        image, log_range = _draw(studio, rig, pose)
        stamp_ns, camera = (index + 1) * 10**9, rig.camera(*_SIZE)
        frames.append(Frame(stamp_ns, degrade(rng, image), camera, rig.base_from_camera))
        log_ranges.append(log_range)
    return Drive(occupancy, frames, poses), np.array(log_ranges)


def _draw(studio: Studio, rig: SimulatedCamera, pose: Array) -> tuple[Array, Array]:
    world_from_camera = planar.to_matrix(pose) @ rig.base_from_camera
    return studio.renderer.draw(rig.camera(*_SIZE), world_from_camera, 0.45)


def _load_with_movers(
    studio: Studio, rng: Generator, building: Building, places: Array, poses: Array, count: int
) -> None:
    d, parts = studio.decorator(rng), list(building.scene.parts)
    gaps = np.linalg.norm(places[:, None] - poses[:, :2], axis=2).min(axis=1)
    near = places[(gaps > 0.8) & (gaps < 3)]
    for x, y in near[rng.permutation(len(near))[:count]]:
        parts.append(
            ((d.model("person") or oddment(d)).placed(x, y, 0, d.between(0, 7)), Layer.ARRIVED)
        )
    studio.renderer.load(replace(building, scene=replace(building.scene, parts=parts)))
