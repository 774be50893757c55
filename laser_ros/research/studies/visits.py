"""The pictures of one building that the studies localize."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.research.simulation.building import Building
from laser_ros.research.simulation.cameras import SimulatedCamera
from laser_ros.research.simulation.layout import KINDS
from laser_ros.research.simulation.mapping import make_map
from laser_ros.research.simulation.optics import degrade
from laser_ros.research.simulation.panoramas import panorama, standpoints
from laser_ros.research.simulation.scene import Layer
from laser_ros.research.simulation.studio import Studio
from laser_ros.sensors.frame import Frame

PLACES = 5
"""In each building."""
_STUDIES = 4
"""Starts these seeds, which keeps the buildings apart from training's and validation's."""


@dataclass(frozen=True, eq=False)
class Visit:
    """A furnished building's plan, with doors and windows, and pictures from a few places."""

    plan: OccupancyMap
    truth: Array
    """[PLACES, 3]."""
    panoramas: list[Frame]
    variations: dict[tuple[str, float], Frame]
    """Other pictures from the first place, by the name of what varies and its level."""


def visit(studio: Studio, seed: int, kind: str, index: int, varied: bool) -> Visit:
    """A new building. The places are anywhere that a person can stand."""
    rng = np.random.default_rng([_STUDIES, seed, list(KINDS).index(kind), index])
    building = studio.build(rng, kind)
    truth, heights = standpoints(rng, building, PLACES)
    plan, height = make_map(rng, building, "semantic", truth[:, :2]), heights[0]
    panoramas = [panorama(studio, rng, *each) for each in zip(truth, heights, strict=True)]

    def picture(rig: SimulatedCamera) -> Frame:
        """From the first place, by a camera that is believed to be level."""
        camera, mounting = rig.camera(420, 420), replace(rig, pitch=0, roll=0).base_from_camera
        world_from_camera = planar.to_matrix(truth[0]) @ rig.base_from_camera
        image, _ = studio.renderer.draw(camera, world_from_camera, 0.45)
        return Frame(0, degrade(rng, image), camera, mounting)

    variations: dict[tuple[str, float], Frame] = {}
    if varied:
        for degrees in (45, 60, 120):
            variations["field", degrees] = picture(SimulatedCamera(degrees, height, aspect=1))
        pitch, roll = rng.standard_normal(2)
        for sigma in (1, 2, 5, 10):
            variations["tilt", sigma] = picture(
                SimulatedCamera(90, height, sigma * pitch, sigma * roll, 1)
            )
        for percent in (0, 50):
            studio.renderer.load(_thinned(rng, building, percent / 100))
            variations["furniture", percent] = panorama(studio, rng, truth[0], height)
    return Visit(plan, truth, panoramas, variations)


def _thinned(rng: Generator, building: Building, share: float) -> Building:
    """With only this share of its furniture."""
    fixed = Layer.STRUCTURE, Layer.GLASS
    parts = [part for part in building.scene.parts if part[1] in fixed or rng.random() < share]
    scene = replace(building.scene, parts=parts)
    rows, columns = building.indoors.shape
    return replace(building, scene=scene, voxels=scene.voxels(building.corner, (rows, columns)))
