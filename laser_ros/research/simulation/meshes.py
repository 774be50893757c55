"""Triangle meshes, and the primitives from which buildings and plain furniture are made."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from laser_ros.arrays import Array

POSITION, NORMAL, UV, MATERIAL = slice(0, 3), slice(3, 6), slice(6, 8), slice(8, 16)
COLOUR, TEXTURE, TILE, GLOSS, GLOW, OPACITY = slice(8, 11), 11, 12, 13, 14, 15
VERTEX_SIZE = 16


def material(
    colour: Sequence[float] | Array,
    texture: int = -1,
    tile_m: float = 0.0,
    gloss: float = 0.0,
    glow: float = 0.0,
    opacity: float = 1.0,
) -> Array:
    """A vertex's MATERIAL. The texture repeats every `tile_m`, or with 0 follows the UV."""
    return np.array([*colour, texture, tile_m, gloss, glow, opacity], np.float32)


@dataclass(frozen=True, eq=False)
class Mesh:
    """Metres, z up. A piece of furniture stands on the origin, with its front towards -y."""

    vertices: Array
    """[n, VERTEX_SIZE] float32."""
    faces: Array
    """[m, 3] int32."""

    @property
    def size(self) -> Array:
        """Width and depth about the origin, and the height of the top."""
        return np.abs(self.vertices[:, POSITION]).max(axis=0) * (2, 2, 1)

    def placed(
        self, x: float, y: float, z: float = 0.0, yaw: float = 0.0, scale: Array | float = 1.0
    ) -> "Mesh":
        """A copy that is scaled, then turned, then moved."""
        cos, sin = np.cos(yaw), np.sin(yaw)
        turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], np.float32)
        vertices = self.vertices.copy()
        vertices[:, POSITION] = (vertices[:, POSITION] * scale) @ turn + (x, y, z)
        vertices[:, NORMAL] = vertices[:, NORMAL] @ turn
        return Mesh(vertices, self.faces)

    def with_own_texture(self) -> "Mesh":
        """A copy that looks the same wherever it stands. Else tiled textures follow the world."""
        corners = self.vertices[self.faces]
        x, y, z = np.moveaxis(positions := corners[..., POSITION], 2, 0)
        normals = np.abs(np.cross(*(positions[:, 1:] - positions[:, :1]).swapaxes(0, 1)))
        facing, tiled = normals.argmax(axis=1)[:, None], corners[..., TILE] > 0
        flat = np.dstack([np.where(facing == 0, y, x), -np.where(facing == 2, y, z)])
        corners[tiled, UV] = flat[tiled] / corners[tiled, TILE, None]
        corners[..., TILE] = 0
        faces = np.arange(self.faces.size, dtype=np.int32).reshape(-1, 3)
        return Mesh(corners.reshape(-1, VERTEX_SIZE), faces)


def join(meshes: Iterable[Mesh]) -> Mesh:
    """All the meshes as one."""
    parts = list(meshes)
    starts = np.cumsum([0] + [len(part.vertices) for part in parts])
    faces = [part.faces + start for part, start in zip(parts, starts, strict=False)]
    vertices = np.concatenate([part.vertices for part in parts])
    return Mesh(vertices, np.concatenate(faces).astype(np.int32))


def _mesh(positions: Array, faces: Array, paint: Array) -> Mesh:
    """Vertices without normals are shaded flat."""
    vertices = np.zeros((len(positions), VERTEX_SIZE), np.float32)
    vertices[:, POSITION], vertices[:, MATERIAL] = positions, paint
    return Mesh(vertices, faces)


def _prism_faces(corners: int) -> Array:
    """Faces between a bottom ring of vertices and a top ring, with both caps."""
    ring, fan = np.arange(corners), np.arange(1, corners - 1)
    after = (ring + 1) % corners
    sides = [[ring, after, after + corners], [ring, after + corners, ring + corners]]
    cap = np.array([0 * fan, fan, fan + 1])
    return np.hstack([*sides, cap, cap + corners]).T.astype(np.int32)


_ROUND = np.exp(2j * np.pi * np.arange(12) / 12)
_BOX_CORNERS = np.array(
    [(x, y, z) for z in (0, 1) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
)
_BOX_FACES, _ROUND_FACES = _prism_faces(4), _prism_faces(len(_ROUND))


def box(
    width: float, depth: float, height: float, paint: Array, at: Sequence[float] = (0, 0, 0)
) -> Mesh:
    """A box whose bottom centre is `at`. Its UV spans the front."""
    mesh = _mesh(_BOX_CORNERS * (width / 2, depth / 2, height) + at, _BOX_FACES, paint)
    mesh.vertices[:, UV] = _BOX_CORNERS[:, ::2] * (0.5, -1) + (0.5, 1)
    return mesh


def cylinder(
    radius: float, height: float, paint: Array, at: Sequence[float] = (0, 0, 0), taper: float = 1.0
) -> Mesh:
    """An upright cylinder whose bottom centre is `at`, and whose top is `taper` times as wide."""
    rings = np.concatenate([_ROUND * radius, _ROUND * radius * taper])
    positions = np.column_stack([rings.real, rings.imag, np.repeat([0, height], len(_ROUND))])
    mesh = _mesh(positions + at, _ROUND_FACES, paint)
    mesh.vertices[:, NORMAL] = positions * (1, 1, 0) / radius
    return mesh


def slab(outline: Array, z: float, paint: Array) -> Mesh:
    """A flat convex polygon [n, 2] at the height z."""
    fan = np.arange(1, len(outline) - 1, dtype=np.int32)
    positions = np.column_stack([outline, np.full(len(outline), z)])
    return _mesh(positions, np.column_stack([0 * fan, fan, fan + 1]), paint)


def triangles(corners: Array, paint: Array) -> Mesh:
    """Loose triangles [n, 3, 3]."""
    faces = np.arange(3 * len(corners), dtype=np.int32).reshape(-1, 3)
    return _mesh(corners.reshape(-1, 3), faces, paint)
