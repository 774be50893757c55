"""A building's geometry, sorted by where each part shows: in pictures, on the map, or both."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from laser_ros.arrays import Array
from laser_ros.cache import jit
from laser_ros.maps.rays import Label
from laser_ros.research.simulation import meshes
from laser_ros.research.simulation.meshes import Mesh

VOXEL_M = 0.05
LEVEL_M = 0.0625
LEVELS = 32


class Layer(IntEnum):
    """Parts of a building."""

    STRUCTURE = 0
    GLASS = 1
    FURNITURE = 2
    ARRIVED = 3
    """Put there after the map was made."""
    GONE = 4
    """Taken away after the map was made."""


@dataclass(eq=False)
class Scene:
    """What a building is made of."""

    parts: list[tuple[Mesh, Layer]] = field(default_factory=list)
    lamps: list[Array] = field(default_factory=list)
    """Positions (x, y, z)."""
    labels: list[tuple[Label, Array]] = field(default_factory=list)
    """Doors and windows, each with its two ends [2, 2]."""

    def add(self, layer: Layer, *parts: Mesh) -> None:
        """Put meshes in a layer."""
        self.parts += [(part, layer) for part in parts]

    def voxels(self, corner: Array, shape: tuple[int, int]) -> Array:
        """[layers, rows, columns] uint32, whose bit k is set where a surface is at level k."""
        voxels = np.zeros((len(Layer), *shape), np.uint32)
        for mesh, layer in self.parts:
            _mark(
                mesh.vertices[:, meshes.POSITION], mesh.faces, corner[0], corner[1], voxels[layer]
            )
        return voxels


def between_heights(voxels: Array, low: float, high: float) -> Array:
    """Where any of these layers has a surface between two heights. Level 0 is the floor."""
    first, last = max(int(low / LEVEL_M), 1), min(int(high / LEVEL_M), LEVELS - 1)
    return (np.bitwise_or.reduce(voxels) & np.uint32((2 << last) - (1 << first))) > 0


@jit()
def _mark(positions: Array, faces: Array, x0: float, y0: float, voxels: Array) -> None:
    """Set the voxels under points strewn over each triangle."""
    for face in faces:
        a, b, c = positions[face[0]], positions[face[1]], positions[face[2]]
        if max(a[2], b[2], c[2]) < LEVEL_M or min(a[2], b[2], c[2]) > LEVELS * LEVEL_M:
            continue
        ux, uy, uz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
        vx, vy, vz = c[0] - a[0], c[1] - a[1], c[2] - a[2]
        steps_u = 1 + int(1.6 * max(abs(ux), abs(uy), abs(uz)) / VOXEL_M)
        steps_v = 1 + int(1.6 * max(abs(vx), abs(vy), abs(vz)) / VOXEL_M)
        for i in range(steps_u + 1):
            u = i / steps_u
            for j in range(int(steps_v * (1 - u)) + 1):
                v = j / steps_v
                level = int((a[2] + u * uz + v * vz) / LEVEL_M)
                column = int((a[0] + u * ux + v * vx - x0) / VOXEL_M)
                row = int((a[1] + u * uy + v * vy - y0) / VOXEL_M)
                if 0 <= level < LEVELS and 0 <= row < len(voxels) and 0 <= column < voxels.shape[1]:
                    voxels[row, column] |= np.uint32(1 << level)
