"""A drive through a generated building, and a later one along nearly the same route."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from numpy.random import Generator

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.research.simulation.building import Building
from laser_ros.research.simulation.cameras import SimulatedCamera
from laser_ros.research.simulation.driving import Drive, map_along, route
from laser_ros.research.simulation.furniture import oddment
from laser_ros.research.simulation.optics import degrade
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
    places = building.places(2.0)
    first = np.array(list(islice(route(rng, building, _RIG.height_m), counts[0])))
    occupancy, _ = map_along(rng, building, "lidar", first)
    second = first[np.linspace(0, counts[0] - 1, counts[1]).astype(int)] + rng.normal(
        0, 0.15, (counts[1], 3)
    )

    def film(poses: Array) -> tuple[Drive, Array]:
        frames, log_ranges = [], []
        studio.renderer.relight(rng)
        for index, pose in enumerate(poses):
            if movers and index % _STILL_FRAMES == 0:
                _load_with_movers(
                    studio, rng, building, places, poses[index : index + _STILL_FRAMES], movers
                )
            image, log_range = _draw(studio, pose)
            stamp_ns, camera = (index + 1) * 10**9, _RIG.camera(*_SIZE)
            frames.append(Frame(stamp_ns, degrade(rng, image), camera, _RIG.base_from_camera))
            log_ranges.append(log_range)
        return Drive(occupancy, frames, poses), np.array(log_ranges)

    (taught, log_ranges), (later, _) = film(first), film(second)
    bare = [part for part in building.scene.parts if part[1] == Layer.STRUCTURE]
    studio.renderer.load(replace(building, scene=replace(building.scene, parts=bare)))
    return Revisit(
        taught, later, np.abs(log_ranges - [_draw(studio, pose)[1] for pose in first]) < 0.03
    )


def _draw(studio: Studio, pose: Array) -> tuple[Array, Array]:
    return studio.renderer.draw(
        _RIG.camera(*_SIZE), planar.to_matrix(pose) @ _RIG.base_from_camera, 0.45
    )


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
