"""A whole generated building."""

from dataclasses import dataclass

import cv2
import numpy as np

from laser_ros.arrays import Array
from laser_ros.research.simulation.decorator import Decorator
from laser_ros.research.simulation.furnishing import Furnisher
from laser_ros.research.simulation.layout import KINDS, random_layout
from laser_ros.research.simulation.scene import VOXEL_M, Layer, Scene, between_heights
from laser_ros.research.simulation.shell import build_shell

VISIBLE = [Layer.STRUCTURE, Layer.GLASS, Layer.FURNITURE, Layer.ARRIVED]


@dataclass(frozen=True, eq=False)
class Building:
    """A scene, and its plan on a grid of VOXEL_M cells."""

    scene: Scene
    corner: Array
    """(x, y) of the grid's outer corner."""
    voxels: Array
    indoors: Array
    """[rows, columns] bool."""

    def clearance_m(self, robot_height: float) -> Array:
        """The distance to anything that such a robot would hit. 0 outside the largest open area."""
        open_floor = self.indoors & ~between_heights(self.voxels[VISIBLE], 0, robot_height)
        clearance = cv2.distanceTransform(open_floor.view(np.uint8), cv2.DIST_L2, 5) * VOXEL_M
        _, areas = cv2.connectedComponents((clearance > 0.17).view(np.uint8))
        sizes = np.bincount(areas[areas > 0], minlength=2)
        return np.where(areas == sizes.argmax(), clearance, 0)

    def places(self, robot_height: float) -> Array:
        """(x, y) of each cell where such a robot can stand."""
        return self.position(*np.nonzero(self.clearance_m(robot_height) > 0.2))

    def position(self, rows: Array, columns: Array) -> Array:
        """(x, y) of the centres of cells."""
        return self.corner + (np.stack([columns, rows], axis=-1) + 0.5) * VOXEL_M


def generate_building(d: Decorator, kind: str, repeats: bool = False) -> Building:
    """A furnished building of one of the KINDS. See `Furnisher`."""
    layout, scene = random_layout(d.rng, KINDS[kind]), Scene()
    build_shell(d, layout, scene)
    furnisher = Furnisher(d, layout, scene, repeats)
    for index in range(len(layout.rooms)):
        furnisher.furnish(index)
    outlines = np.array([room.corners for room in layout.rooms])
    corner = outlines.min(axis=(0, 1)) - 1
    columns, rows = ((outlines.max(axis=(0, 1)) + 1 - corner) / VOXEL_M).astype(int)
    indoors = np.zeros((rows, columns), np.uint8)
    for outline in outlines:
        cv2.fillConvexPoly(indoors, ((outline - corner) / VOXEL_M).astype(np.int32), 1)
    return Building(scene, corner, scene.voxels(corner, (rows, columns)), indoors > 0)
