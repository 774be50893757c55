"""Pieces of furniture: a catalog model where there is one, or one built from primitives."""

import itertools

import numpy as np

from laser_ros.research.simulation.decorator import Decorator
from laser_ros.research.simulation.meshes import Mesh, box, cylinder, join, material, triangles

_CORNERS = list(itertools.product((-0.5, 0.5), repeat=2))


def _legs(d: Decorator, width: float, depth: float, height: float) -> list[Mesh]:
    side, paint = d.between(0.02, 0.07), d.paint()
    return [
        box(side, side, height, paint, (x * (width - 0.08), y * (depth - 0.08), 0))
        for x, y in _CORNERS
    ]


def plain_table(d: Decorator, width: float, depth: float, height: float) -> Mesh:
    """On legs, panels or a pedestal."""
    top, frame, thick = d.finish("board"), d.paint(), d.between(0.02, 0.07)
    style, under = d.between(0, 1), height - thick
    if style < 0.25 and width < 1.5:
        pedestal = [cylinder(d.between(0.03, 0.12), under, frame), cylinder(0.25, 0.03, frame)]
        return join([cylinder(width / 2, thick, top, (0, 0, under)), *pedestal])
    panels = [box(0.04, depth * 0.9, under, top, (x * width, 0, 0)) for x in (-0.45, 0.45)]
    supports = panels if style > 0.8 else _legs(d, width, depth, under)
    return join([box(width, depth, thick, top, (0, 0, under)), *supports])


def table(d: Decorator) -> Mesh:
    """A dining, meeting, bar or coffee table."""
    height = d.one_of([0.42, 0.74, 0.74, 0.76, 1.05])
    width = 0.7 * 5.5 ** d.between(0, 1)
    return d.model("table", 0.45) or plain_table(d, width, d.between(0.65, 1.2), height)


def desk(d: Decorator) -> Mesh:
    """A desk or workbench."""
    return d.model("desk", 0.4) or plain_table(d, d.between(1.5, 2.2), d.between(0.6, 0.9), 0.74)


def chair(d: Decorator) -> Mesh:
    """A chair."""
    if model := d.model("chair", 0.85):
        return model
    paint, side, back = d.finish("board"), d.between(0.4, 0.5), d.between(0.15, 0.42)
    seat = box(side, side, 0.05, paint, (0, 0, 0.42))
    rest = box(side, 0.04, back, paint, (0, side / 2, 0.87 - back))
    posts = [box(0.03, 0.03, 0.42, paint, (x * side, side / 2, 0.42)) for x in (-0.45, 0.45)]
    return join([seat, rest, *posts, *_legs(d, side, side, 0.42)])


def sofa(d: Decorator) -> Mesh:
    """A sofa, armchair or bench."""
    if model := d.model("sofa", 0.88):
        return model
    paint, width, lift = d.finish("fabric"), d.between(0.8, 2.6), d.between(0.02, 0.2)
    arms = [box(0.16, 0.87, 0.6 - lift, paint, (x * width, 0, lift)) for x in (-0.5, 0.5)]
    seat = box(width, 0.85, 0.44 - lift, paint, (0, 0, lift))
    back = box(width, 0.2, 0.45, paint, (0, 0.33, 0.4))
    return join([seat, back, *arms, *_legs(d, width, 0.85, lift)])


def bed(d: Decorator) -> Mesh:
    """A bed, with its head at the back."""
    if model := d.model("bed", 0.85):
        return model
    width, lift = d.between(0.9, 1.9), d.between(0.02, 0.35)
    mattress = box(width, 2, 0.4, d.finish("fabric"), (0, 0, lift))
    head = box(width, 0.06, d.between(0.8, 1.3), d.finish("board"), (0, 1, 0))
    return join([mattress, head, *_legs(d, width, 2, lift)])


def cabinet(d: Decorator, width: float, depth: float, height: float) -> Mesh:
    """A carcass on a plinth, with doors or drawers and their handles."""
    front, trim = d.finish("board"), d.paint(0.1)
    across, down = max(1, round(width / d.between(0.4, 0.8))), d.one_of([1, 1, 2, 3])
    door_w, door_h = width / across, (height - 0.12) / down
    parts = [box(width, depth - 0.04, height, front if d.chance(0.6) else trim)]
    for i, j in itertools.product(range(across), range(down)):
        x, z = (i + 0.5) * door_w - width / 2, 0.09 + j * door_h
        parts.append(box(door_w - 0.015, 0.04, door_h - 0.015, front, (x, 0.02 - depth / 2, z)))
        parts.append(box(0.14, 0.04, 0.015, trim, (x, -depth / 2, z + door_h * 0.7)))
    return join([*parts, box(width + 0.02, depth, 0.03, d.finish("board"), (0, 0, height))])


def shelving(d: Decorator, bays: int, bay: float, depth: float, height: float) -> Mesh:
    """Shelves or pallet racking, partly stocked."""
    frame, goods = d.paint(), [d.finish("goods"), d.finish("board"), _cardboard(d)]
    pitch, stocked = d.between(0.5, 0.9) * max(depth, 0.55) * 1.6, d.between(0.3, 1)
    goods, width, post = goods[d.one_of([0, 0, 1, 2]) :], bays * bay, 0.02 + 0.012 * height
    parts = [
        box(post, post, height, frame, (x, y * depth, 0))
        for x in np.linspace(-width / 2, width / 2, bays + 1)
        for y in (-0.5, 0.5)
    ]
    if height < 2.6 and d.chance(0.6):
        parts.append(box(width, 0.03, height, frame, (0, depth / 2, 0)))
        parts += [box(0.03, depth, height, frame, (x * width, 0, 0)) for x in (-0.5, 0.5)]
    slots = bays * d.one_of([1, 2, 3])
    for z in np.arange(d.between(0.03, 0.2), height - 0.2, pitch):
        parts.append(box(width, depth, post, frame, (0, 0, z)))
        for slot in np.flatnonzero(d.rng.random(slots) < stocked):
            size = np.array([width / slots, depth, pitch]) * d.rng.uniform(0.55, 0.95, 3)
            at = ((slot + 0.5) / slots - 0.5) * width, 0, z + post
            parts.append(box(size[0], size[1], size[2], d.one_of(goods), at))
    return join(parts)


def storage(d: Decorator) -> Mesh:
    """A cupboard, sideboard or bookcase."""
    if model := d.model("storage", 0.5):
        return model
    depth, height = d.between(0.3, 0.65), d.between(0.45, 2.2)
    if d.chance(0.4):
        return shelving(d, d.one_of([1, 2, 3]), d.between(0.6, 1), depth, max(height, 0.9))
    return cabinet(d, d.between(0.5, 3), depth, height)


def _cardboard(d: Decorator) -> np.ndarray:
    colour = np.array([0.75, 0.58, 0.38]) * d.between(0.7, 1.15)
    return material(colour, d.textures.pick(d.rng, d.one_of(["mottled", "tiles", "poster"])), 1.0)


def pallet(d: Decorator) -> Mesh:
    """A pallet, with a stack of boxes or a drum."""
    wood, load = d.finish("board"), _cardboard(d) if d.chance(0.7) else d.finish("fabric")
    parts = [box(1.2, 0.1, 0.11, wood, (0, y, 0)) for y in (-0.4, 0, 0.4)]
    parts += [box(0.14, 0.9, 0.03, wood, (x, 0, 0.11)) for x in np.linspace(-0.53, 0.53, 6)]
    if d.chance(0.2):
        return join([*parts, cylinder(0.32, 0.9, d.paint(), (0, 0, 0.14))])
    height = d.between(0.25, 0.6)
    for x, y in _CORNERS:
        for level in range(d.rng.integers(1, 4)):
            at = x * d.between(0.56, 0.62), y * d.between(0.42, 0.47), 0.14 + level * height
            parts.append(box(0.55, 0.41, height - 0.01, load, at))
    return join(parts)


def machine(d: Decorator) -> Mesh:
    """An appliance, instrument or machine tool: a heap of housings."""
    size, paints = d.rng.uniform(0.5, 1.8, 3), [d.paint(0.5), d.paint(), d.print()]
    parts = [cabinet(d, size[0], size[1], size[2])]
    for _ in range(d.rng.integers(2, 7)):
        w, depth, h = size * d.rng.uniform(0.1, 0.7, 3)
        at = (size * d.rng.uniform((-0.4, -0.4, 0.3), (0.4, 0.4, 1))).tolist()
        paint = d.one_of(paints)
        parts.append(
            box(w, depth, h, paint, at) if d.chance(0.7) else cylinder(w / 3, h, paint, at)
        )
    return join(parts)


def plant(d: Decorator) -> Mesh:
    """A plant in a pot."""
    if model := d.model("plant", 0.55):
        return model
    pot, spread, tall = d.between(0.2, 0.8), d.between(0.12, 0.3), d.between(0.3, 1.2)
    centres = d.rng.normal((0, 0, pot + tall / 2), (spread, spread, tall / 4), (500, 1, 3))
    corners = centres + d.rng.normal(0, d.between(0.03, 0.08), (500, 3, 3))
    leaves = triangles(corners, material(d.rng.uniform((0.08, 0.25, 0.05), (0.3, 0.5, 0.2))))
    return join([cylinder(d.between(0.1, 0.25), pot, d.paint(), taper=d.between(1, 1.4)), leaves])


def small_thing(d: Decorator) -> Mesh:
    """Something left on a table or on the floor."""
    if model := d.model("small", 0.7):
        return model
    width, depth, height = d.rng.uniform(0.05, 0.45, 3)
    if d.chance(0.3):
        return cylinder(width / 2.5, height, d.paint())
    return box(width, depth, height, d.one_of([d.paint(), d.print()]))


def monitor(d: Decorator) -> Mesh:
    """A screen on a stand."""
    case, width = d.paint(0.1), d.between(0.45, 0.8)
    face = d.print(glow=0.6) if d.chance(0.4) else material((0.05, 0.05, 0.06), gloss=0.8)
    screen = box(width, 0.03, 0.58 * width, face, (0, -0.03, 0.12))
    return join([screen, box(0.06, 0.03, 0.3, case), box(0.22, 0.16, 0.015, case)])


def oddment(d: Decorator) -> Mesh:
    """A bin, lamp, ladder, exercise machine, box or the like."""
    return d.model("other", 0.8) or small_thing(d).placed(0, 0, scale=d.between(1.2, 2.2))


def partition(d: Decorator) -> Mesh:
    """A free-standing wall or screen."""
    height = d.one_of([1.1, 1.5, 1.9, 2.4])
    if d.chance(0.25):
        paint, count = d.finish("board"), d.rng.integers(3, 12)
        return join(
            box(0.04, 0.08, height, paint, (x * 0.1, 0, 0)) for x in range(-count, count + 1)
        )
    return box(d.between(1, 4), d.between(0.05, 0.25), height, d.finish("wall"))
