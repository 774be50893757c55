"""The walls, doors, windows, floors and ceilings of a layout."""

import numpy as np

from laser_ros.arrays import Array
from laser_ros.maps.rays import Label
from laser_ros.research.simulation.decorator import Decorator
from laser_ros.research.simulation.layout import OUTSIDE, Layout, Opening, Room, Wall
from laser_ros.research.simulation.meshes import Mesh, box, cylinder, join, material, slab
from laser_ros.research.simulation.scene import Layer, Scene

HALF_WALL_M = 0.07
_Part = tuple[Mesh, Layer]


def build_shell(d: Decorator, layout: Layout, scene: Scene) -> None:
    """Add the empty building to the scene."""
    usual = {surface: d.finish(surface) for surface in ("floor", "wall", "ceiling")}
    variety = d.between(0, 0.9)

    def finish(surface: str) -> Array:
        return d.finish(surface) if d.chance(variety) else usual[surface]

    paints = [finish("wall") for _ in layout.rooms] + [usual["wall"]]
    trim, skirting = (
        d.finish("board"),
        d.one_of([0, 0, 0, 0.04, 0.06, 0.07, 0.08, 0.1, 0.12, 0.18, 0.95]),
    )
    for room in layout.rooms:
        scene.add(Layer.STRUCTURE, slab(room.corners, 0, finish("floor")))
        scene.add(Layer.STRUCTURE, slab(room.corners, layout.ceiling, finish("ceiling")))
        _fit_ceiling(d, room, layout.ceiling, scene)
    for wall in layout.walls:
        sides = [d.finish("wall") if d.chance(0.12) else paints[i] for i in (wall.left, wall.right)]
        along = (wall.end - wall.start) / wall.length
        parts = _masonry(wall, layout.ceiling, sides, trim, skirting)
        for opening in wall.openings:
            ends = wall.start + np.outer((opening.start, opening.end), along)
            if opening.kind == "door":
                parts += _door(d, opening, trim, shut=OUTSIDE in (wall.left, wall.right))
                scene.labels.append((Label.DOOR, ends))
            elif opening.kind != "gap":
                parts += _window(d, opening, trim)
                scene.labels.append((Label.WINDOW, ends))
        x, y, yaw = wall.pose
        for mesh, layer in parts:
            scene.add(layer, mesh.placed(x, y, 0, yaw))


def _span(x0: float, x1: float, z0: float, z1: float, y: float, depth: float, paint: Array) -> Mesh:
    """A box in a wall's frame: x runs along the wall."""
    return box(x1 - x0, depth, z1 - z0, paint, ((x0 + x1) / 2, y, z0))


def _masonry(
    wall: Wall, ceiling: float, sides: list[Array], trim: Array, skirting: float
) -> list[_Part]:
    spans, x = [], -HALF_WALL_M + 0.002
    for hole in wall.openings:
        spans += [(x, hole.start, 0.0, ceiling), (hole.start, hole.end, 0, hole.bottom)]
        spans.append((hole.start, hole.end, hole.top, ceiling))
        x = hole.end
    spans.append((x, wall.length + HALF_WALL_M - 0.002, 0, ceiling))
    pieces = []
    for x0, x1, z0, z1 in (span for span in spans if span[3] > span[2]):
        for side, paint in zip((0.5, -0.5), sides, strict=True):
            pieces.append(_span(x0, x1, z0, z1, side * HALF_WALL_M, HALF_WALL_M, paint))
        if z0 == 0 and 0 < skirting < z1:
            pieces.append(
                _span(x0 - 0.005, x1 + 0.005, 0, skirting, 0, 2 * HALF_WALL_M + 0.02, trim)
            )
    return [(join(pieces), Layer.STRUCTURE)] if pieces else []


def _frame(hole: Opening, panes: int, bar: float, depth: float, paint: Array) -> Mesh:
    posts = np.linspace(hole.start, hole.end, panes + 1)
    rails = [hole.top] if hole.kind == "door" else [hole.bottom + bar, hole.top]
    return join(
        [_span(x - bar, x + bar, hole.bottom, hole.top, 0, depth, paint) for x in posts]
        + [_span(hole.start, hole.end, z - bar, z + bar, 0, depth - 0.004, paint) for z in rails]
    )


def _door(d: Decorator, hole: Opening, trim: Array, shut: bool) -> list[_Part]:
    width, paint = hole.end - hole.start, trim if d.chance(0.5) else d.finish("board")
    pieces = [_span(0, width, 0.01, hole.top, 0, 0.04, d.finish("sheet") if width > 2 else paint)]
    pieces.append(_span(width - 0.2, width - 0.06, 1, 1.03, 0, 0.14, d.paint(0)))
    if d.chance(0.4):
        inset = d.paint() if d.chance(0.5) else paint * ([0.85] * 3 + [1] * 5)
        pieces += [_span(0.15, width - 0.22, z, z + 0.7, 0, 0.055, inset) for z in (0.2, 1.15)]
    leaf = join(pieces)

    def swung(opened: bool) -> Mesh:
        return leaf.placed(hole.start, 0, 0, opened * d.one_of([-1, 1]) * d.between(1.3, 2.6))

    frame = _frame(hole, 1, 0.035, 2 * HALF_WALL_M + 0.04, trim), Layer.STRUCTURE
    if shut:
        return [frame, (swung(False), Layer.STRUCTURE)]
    if d.chance(0.15):
        return [frame, (swung(d.chance(0.6)), Layer.ARRIVED), (swung(d.chance(0.7)), Layer.GONE)]
    return [frame, (swung(d.chance(0.8)), Layer.FURNITURE)]


def _window(d: Decorator, hole: Opening, trim: Array) -> list[_Part]:
    panes = max(1, round((hole.end - hole.start) / d.between(0.6, 1.6)))
    frame = _frame(hole, panes, d.between(0.015, 0.04), d.between(0.06, 0.2), trim)
    glass = material(d.colour(0.7), opacity=d.between(0.1, 0.3) if d.chance(0.75) else 0.8)
    pane = _span(hole.start, hole.end, hole.bottom, hole.top, 0, 0.01, glass)
    parts = [(frame, Layer.STRUCTURE), (pane, Layer.GLASS)]
    if d.chance(0.3):
        cloth, hem = d.finish("sheet"), d.one_of([0.03, 0.03, hole.bottom])
        drawn = (hole.end - hole.start) * d.between(0.08, 0.5)
        for x0, x1 in ((hole.start, hole.start + drawn), (hole.end - drawn, hole.end)):
            parts.append((_span(x0, x1, hem, hole.top + 0.1, 0, 0.36, cloth), Layer.FURNITURE))
    elif hole.bottom > 0.6 and d.chance(0.4):
        top = min(hole.bottom, 1) - 0.1
        radiator = _span(hole.start, hole.end, 0.15, top, 0, 0.36, d.finish("sheet"))
        parts.append((radiator, Layer.FURNITURE))
    return parts


def _fit_ceiling(d: Decorator, room: Room, ceiling: float, scene: Scene) -> None:
    """Lamps, and sometimes beams or ducts."""
    glow, pitch = material(d.colour(1), glow=d.between(0.3, 4)), d.between(0.9, 1.5) * ceiling
    size = d.between(0.2, 1.4), d.between(0.1, 0.6)
    lamp = cylinder(size[1] / 2, 0.05, glow) if d.chance(0.4) else box(*size, 0.05, glow)
    if pitch**2 * 3 > room.area:
        lamp = d.model("ceiling", 0.4) or lamp
    for x, y in room.lattice(pitch, pitch):
        scene.add(Layer.ARRIVED, lamp.placed(x, y, max(ceiling - lamp.size[2], 1.8), room.yaw))
        scene.lamps.append(np.array([x, y, ceiling - 0.5]))
    if d.chance(0.15 if ceiling < 4 else 0.8):
        drop = d.between(0.04, 0.1) * ceiling
        beam = box(d.between(0.12, 0.5), room.size[1], drop, d.finish("board"))
        for x, y in room.lattice(d.between(0.4, 1.2) * ceiling, np.inf):
            scene.add(Layer.STRUCTURE, beam.placed(x, y, ceiling - drop, room.yaw))
