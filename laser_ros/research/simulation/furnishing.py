"""Finding a place for everything in each room."""

import cv2
import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.research.simulation.arrangements import USES, Arrangement
from laser_ros.research.simulation.decorator import Decorator
from laser_ros.research.simulation.layout import Layout, Room
from laser_ros.research.simulation.meshes import POSITION, Mesh, box, cylinder, join
from laser_ros.research.simulation.scene import Layer, Scene
from laser_ros.research.simulation.shell import HALF_WALL_M

_CELL_M = 0.1
_MOST_TRIANGLES = 900_000


class Furnisher:
    """Fills rooms without overlaps, and keeps doorways clear."""

    def __init__(self, d: Decorator, layout: Layout, scene: Scene, repeats: bool) -> None:
        """If it `repeats`, all pieces of one sort are exact copies, and so are the roof's bays."""
        self._d, self._layout, self._scene = d, layout, scene
        self._repeats, self._made = repeats, dict[Arrangement, list[Mesh]]()
        self._churn = 0.3 * d.between(0, 1) ** 2
        self._density = d.between(0.3, 2.0)
        self._triangles_left = 0.0
        extent = np.max([room.corners for room in layout.rooms], axis=(0, 1))
        self._vacant = np.zeros((extent[::-1] / _CELL_M + 2).astype(int), np.uint8)

    def furnish(self, index: int) -> None:
        """Furnish one room."""
        d, room = self._d, self._layout.rooms[index]
        use, walls = USES[room.use], self._walls_of(index)
        self._triangles_left = _MOST_TRIANGLES * room.area / sum(r.area for r in self._layout.rooms)
        self._clear_floor(room, index)
        self._add_structure(room, walls)
        if use.in_rows and room.area > 40 and (d.chance(0.7) or self._repeats):
            self._add_rows(room)
        sparse = 0.3 if room.use == "corridor" else min(1, (80 / room.area) ** 0.45)
        along = round(self._density * sparse * room.size.sum() * 1.1) * bool(walls)
        inside = d.rng.poisson(self._density * sparse * room.area / 8)
        if walls:
            self._try_to_place(self._make(use.along_walls[0]), room, walls)
        for at_wall in d.rng.permutation([True] * along + [False] * inside):
            pieces = self._make(d.one_of(use.along_walls if at_wall else use.in_the_open))
            self._try_to_place(pieces, room, walls if at_wall else [])
        for _ in range(d.rng.poisson(0.25)):
            if person := d.model("person", 1):
                self._try_to_place([person], room, [], Layer.ARRIVED)
        self._decorate(room, walls)
        if self._repeats:
            self._add_bays(room)

    def _make(self, arrangement: Arrangement) -> list[Mesh]:
        if not self._repeats:
            return arrangement(self._d)
        if arrangement not in self._made:
            self._made[arrangement] = [each.with_own_texture() for each in arrangement(self._d)]
        return self._made[arrangement]

    def _add_bays(self, room: Room) -> None:
        """Under the ceiling: a beam, ducts and a sign."""
        d, pitch = self._d, self._d.between(2.5, 6)
        parts = [box(pitch, 0.15, 0.3, d.finish("sheet"), (0, 0, -0.3))]
        for paint in (d.finish("board"), d.finish("goods"), d.print()):
            size, at = d.rng.uniform(0.2, (1.5, 1.5, 0.6)), d.rng.uniform(-0.3, 0.3, 2) * pitch
            parts.append(box(size[0], size[1], size[2], paint, (*at, -size[2])))
        bay = join(parts).with_own_texture()
        for x, y in room.lattice(pitch, pitch) if room.size.min() > pitch else ():
            self._scene.add(Layer.FURNITURE, bay.placed(x, y, self._layout.ceiling, room.yaw))

    def _walls_of(self, index: int) -> list[tuple[Array, float]]:
        """Solid stretches of a room's walls: a pose whose -y points into the room, and a length."""
        stretches = []
        for wall in self._layout.walls:
            if index in (wall.left, wall.right):
                holes = [x for o in wall.openings if o.bottom < 0.4 for x in (o.start, o.end)]
                edges = [0.0, *holes, wall.length]
                for start, end in zip(edges[::2], edges[1::2], strict=True):
                    middle = np.array([(start + end) / 2, 0, np.pi * (index == wall.left)])
                    stretches += [(planar.compose(wall.pose, middle), end - start)]
        return [(pose, length) for pose, length in stretches if length > 0.4]

    def _clear_floor(self, room: Room, index: int) -> None:
        self._vacant[:] = 0
        cv2.fillConvexPoly(self._vacant, np.rint(room.corners / _CELL_M).astype(np.int32), 1)
        for wall in self._layout.walls:
            for hole in wall.openings if index in (wall.left, wall.right) else ():
                if hole.kind in ("door", "gap"):
                    zone = np.array([[hole.start - 0.1, -1.1], [hole.end + 0.1, 1.1]])
                    self._vacant[self._cells(zone, wall.pose)] = 0

    def _cells(self, bounds: Array, pose: Array) -> tuple[Array, Array]:
        """The cells under a rectangle [low, high] that is carried by a pose."""
        x, y = (np.linspace(a, b, 2 + int((b - a) / _CELL_M * 1.3)) for a, b in bounds.T)
        points = (x + 1j * y[:, None]) * np.exp(1j * pose[2]) + complex(*pose[:2])
        rows, columns = self._vacant.shape
        return (
            np.clip(np.rint(points.imag / _CELL_M).astype(int), 0, rows - 1),
            np.clip(np.rint(points.real / _CELL_M).astype(int), 0, columns - 1),
        )

    def _place(
        self, pieces: list[Mesh], bounds: Array, pose: Array, layer: Layer | None = None
    ) -> bool:
        cells = self._cells(bounds, pose)
        if not self._vacant[cells].all() or self._triangles_left < 0:
            return False
        self._vacant[cells] = 0
        for piece in pieces:
            moved = self._d.chance(self._churn * (1.5 if piece.size.max() < 1.2 else 0.5))
            fate = self._d.one_of([Layer.ARRIVED, Layer.GONE]) if moved else Layer.FURNITURE
            placed = piece.placed(pose[0], pose[1], 0, pose[2])
            self._scene.add(fate if layer is None else layer, placed)
            self._triangles_left -= len(piece.faces)
        return True

    def _try_to_place(
        self,
        pieces: list[Mesh],
        room: Room,
        walls: list[tuple[Array, float]],
        layer: Layer | None = None,
    ) -> None:
        """Against one of the walls, or with no walls anywhere in the room."""
        d, bounds = self._d, _bounds(pieces)
        for _ in range(6):
            if walls:
                wall, length = d.one_of(walls)
                slack = max(length - np.ptp(bounds[:, 0]), 0) / 2
                along = np.clip(d.between(-1.3, 1.3), -1, 1) * slack - bounds[:, 0].mean()
                gap = HALF_WALL_M + 0.3 * d.between(0, 1) ** 5
                pose = planar.compose(wall, np.array([along, -bounds[1, 1] - gap, 0]))
                margin = 0.0
            else:
                yaw = d.rng.integers(4) * np.pi / 2 if d.chance(0.65) else d.between(0, 7)
                pose = np.array([*room.point(*d.rng.random(2)), room.yaw + yaw])
                margin = 0.3
            if self._place(pieces, bounds + margin * np.array([[-1], [1]]), pose, layer):
                return

    def _add_structure(self, room: Room, walls: list[tuple[Array, float]]) -> None:
        """Columns, pilasters, chimney breasts and cut-off corners."""
        d, height = self._d, self._layout.ceiling
        paint, side = d.finish("wall"), d.between(0.2, 0.7)
        column = (
            cylinder(side / 2, height, paint) if d.chance(0.4) else box(side, side, height, paint)
        )
        if room.size.min() > 6 and d.chance(0.45):
            for x, y in room.lattice(d.between(4, 10), d.between(4, 10)):
                self._place(
                    [column], _bounds([column]), np.array([x, y, room.yaw]), Layer.STRUCTURE
                )
        for _ in range(d.rng.poisson(0.13 * len(walls))):
            breast = box(d.between(0.25, 1.8), d.between(0.1, 0.7), height, paint)
            self._try_to_place([breast], room, walls, Layer.STRUCTURE)
        if room.size.min() > 4 and d.chance(0.2):
            slant = box(d.between(1, 3.5), d.between(0.12, 1.5), height, paint)
            self._try_to_place([slant], room, [], Layer.STRUCTURE)

    def _add_rows(self, room: Room) -> None:
        d = self._d
        arrangement = d.one_of(USES[room.use].in_rows)
        variants = [self._make(arrangement) for _ in range(d.one_of([1, 2, 3]))]
        width, depth = np.max([np.ptp(_bounds(pieces), axis=0) for pieces in variants], axis=0)
        pitch = width + d.one_of([0.3, d.between(1, 3)]), depth + d.between(1.1, 2.2 + depth)
        turned, filled = d.chance(0.5), d.between(0.55, 1)
        for x, y in room.lattice(*(pitch[::-1] if turned else pitch)):
            if d.chance(filled):
                pieces = d.one_of(variants)
                self._place(
                    pieces, _bounds(pieces), np.array([x, y, room.yaw + turned * np.pi / 2])
                )

    def _decorate(self, room: Room, walls: list[tuple[Array, float]]) -> None:
        """What is no obstacle: pictures, fittings, rugs and markings on the floor."""
        d = self._d
        for wall, length in walls:
            for i in range(d.rng.poisson(min(length, 12) * 0.25 * self._density)):
                size = 0.1 + d.between(0, 1) * d.rng.uniform(0.6, 1.5, 2)
                face = d.print() if d.chance(0.7) else d.paint(0.5)
                item = d.model("wall", 0.25) or box(size[0], 0.02 + 0.004 * i, size[1], face)
                along = d.between(-0.5, 0.5) * max(length - item.size[0], 0)
                x, y, yaw = planar.compose(
                    wall, np.array([along, -HALF_WALL_M - item.size[1] / 2, 0])
                )
                z = max(d.rng.normal(1.5, 0.35) - item.size[2] / 2, 0.15)
                self._scene.add(Layer.FURNITURE, item.placed(x, y, z, yaw))
        for i in range(d.rng.poisson(0.9)):
            width, depth = room.size * d.rng.uniform(0.15, 0.7, 2)
            paint = d.finish(d.one_of(["fabric", "floor"]))
            if d.chance(0.1 if self._layout.ceiling < 4 else 0.6):
                width, paint = d.between(0.05, 0.15), d.paint()
            x, y = room.point(*d.rng.uniform(0.25, 0.75, 2))
            yaw = room.yaw + d.one_of([0, 0, 0, np.pi / 2, d.between(0, 7)])
            self._scene.add(
                Layer.ARRIVED, box(width, depth, 0.004 * (i + 1), paint).placed(x, y, 0, yaw)
            )


def _bounds(pieces: list[Mesh]) -> Array:
    """The footprint [low, high] of some pieces."""
    points = np.concatenate([piece.vertices[:, POSITION][:, :2] for piece in pieces])
    return np.array([points.min(axis=0), points.max(axis=0)])
