"""Floor plans: rooms, the walls between them, and the openings in those."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from laser_ros.arrays import Array

OUTSIDE = -1
_Rectangle = tuple[float, float, float, float]


@dataclass(frozen=True)
class Kind:
    """A kind of building. Pairs are ranges, in metres."""

    side: tuple[float, float]
    room_side: tuple[float, float]
    ceiling: tuple[float, float]
    corridors: float
    glass: float
    uses: tuple[str, ...]


KINDS = {
    "home": Kind(
        (7, 19), (4, 10), (2.3, 3.3), 0.25, 0.03,
        ("living", "living", "bedroom", "bedroom", "kitchen", "bathroom", "office"),
    ),
    "office": Kind(
        (11, 30), (5, 14), (2.5, 3.6), 0.8, 0.25,
        ("office", "office", "canteen", "lobby", "kitchen", "living"),
    ),
    "shop": Kind((9, 26), (10, 24), (2.7, 5), 0.05, 0.15, ("shop", "shop", "canteen", "store")),
    "lab": Kind((10, 24), (6, 13), (2.6, 4.5), 0.6, 0.2, ("lab", "lab", "office", "canteen")),
    "hospital": Kind((12, 34), (5, 9), (2.5, 3.2), 1, 0.08, ("ward", "ward", "lab", "lobby")),
    "warehouse": Kind((14, 60), (25, 70), (4.5, 12), 0, 0.02, ("store", "store", "store", "hall")),
    "hall": Kind((12, 60), (20, 70), (3, 12), 0, 0.1, ("hall", "hall", "lobby", "canteen")),
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Room:
    """A convex room."""

    corners: Array
    """[4, 2], anticlockwise."""
    use: str

    @property
    def size(self) -> Array:
        """The lengths of its first two sides."""
        return np.linalg.norm(np.diff(self.corners[:3], axis=0), axis=1)

    @property
    def area(self) -> float:
        """Roughly, in square metres."""
        return float(self.size.prod())

    @property
    def yaw(self) -> float:
        """The direction of its first side."""
        x, y = self.corners[1] - self.corners[0]
        return float(np.arctan2(y, x))

    def point(self, u: float, v: float) -> Array:
        """The point at these fractions of the way along its first two sides."""
        return np.array([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v]) @ self.corners

    def lattice(self, pitch_u: float, pitch_v: float) -> list[Array]:
        """Evenly spread points, at least that far apart. There is always one."""
        across, down = np.maximum(self.size // (pitch_u, pitch_v), 1).astype(int)
        return [
            self.point((i + 0.5) / across, (j + 0.5) / down) for i, j in np.ndindex(across, down)
        ]


@dataclass(frozen=True)
class Opening:
    """A "door", "gap", "window" or "glazing", between two distances along its wall."""

    kind: str
    start: float
    end: float
    bottom: float
    top: float


@dataclass(frozen=True, eq=False)
class Wall:
    """A straight wall, with the indices of the rooms on its two sides."""

    start: Array
    end: Array
    left: int
    right: int
    openings: list[Opening]

    @property
    def length(self) -> float:
        """In metres."""
        return float(np.linalg.norm(self.end - self.start))

    @property
    def pose(self) -> Array:
        """At its start, headed along it."""
        x, y = self.end - self.start
        return np.array([*self.start, np.arctan2(y, x)])


@dataclass(frozen=True, eq=False)
class Layout:
    """One floor. All its coordinates are positive."""

    rooms: list[Room]
    walls: list[Wall]
    ceiling: float


def random_layout(rng: Generator, kind: Kind) -> Layout:
    """Divide a rectangle into rooms, drop a corner or two, skew it, and connect the rooms."""
    width, depth = rng.uniform(*kind.side, 2)
    cells = list(_divide(rng, (0, 0, width, depth), rng.uniform(*kind.room_side), kind.corridors))
    for x, y in ((0, 0), (width, depth)):
        if len(cells) > 3 and rng.random() < 0.45:
            cells = [(r, hall) for r, hall in cells if hall or x not in r[::2] or y not in r[1::2]]
    # A homography keeps walls straight while it takes them off right angles.
    skew = rng.uniform(-1, 1, 4) * (0.3, 0.3, 0.25 / width, 0.25 / depth) * (rng.random() < 0.3)

    def place(points: Array) -> Array:
        skewed = (points + points[:, ::-1] * skew[:2]) / (1 + points @ skew[2:])[:, None]
        return skewed + max(width, depth)

    rooms = [
        Room(
            place(np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])),
            "corridor" if hall else str(rng.choice(kind.uses)),
        )
        for (x0, y0, x1, y1), hall in cells
    ]
    ceiling, open_plan = rng.uniform(*kind.ceiling), rng.uniform(0, 0.55)
    group, walls = list(range(len(rooms))), []
    for ends, left, right in sorted(_borders([r for r, _ in cells]), key=lambda _: rng.random()):
        start, end = place(ends)
        length = float(np.linalg.norm(end - start))
        if OUTSIDE in (left, right):
            openings = _outer_openings(rng, length, ceiling)
        else:
            halls = (rooms[left].use == "corridor") + (rooms[right].use == "corridor")
            needed = halls > 0 or group[left] != group[right]
            if length > 1.4 and (needed or rng.random() < 0.35):
                group = [group[left] if g == group[right] else g for g in group]
            else:
                needed = False
            if halls == 2 or rng.random() < open_plan / (1 + 2 * halls):
                continue
            openings = _inner_openings(rng, length, ceiling, kind.glass, needed)
        walls.append(Wall(start, end, left, right, openings))
    return Layout(rooms, walls, ceiling)


def _divide(
    rng: Generator, rectangle: _Rectangle, room_side: float, corridors: float
) -> Iterator[tuple[_Rectangle, bool]]:
    """Rectangles that tile this one, and whether each is a corridor."""
    low, high = np.reshape(rectangle, (2, 2))
    size = high - low
    if size.max() < max(room_side * rng.uniform(0.7, 1.3), 4.5):
        yield rectangle, False
        return
    corridor = size.min() > 7.5 and rng.random() < corridors
    axis = int(size.argmin() if corridor and rng.random() < 0.7 else size.argmax())
    middle = low[axis] + size[axis] * rng.uniform(0.36, 0.64)
    cuts = middle + rng.uniform(0.6, 1.4) * np.array([-1, 1]) if corridor else [middle]
    for i, (start, end) in enumerate(itertools.pairwise([low[axis], *cuts, high[axis]])):
        part = (start, low[1], end, high[1]) if axis == 0 else (low[0], start, high[0], end)
        if corridor and i == 1:
            yield part, True
        else:
            yield from _divide(rng, part, room_side, corridors * 0.4)


def _borders(rectangles: list[_Rectangle]) -> Iterator[tuple[Array, int, int]]:
    """Each straight stretch [2, 2] between two rooms, with the rooms on its left and right."""
    xs, ys = (np.unique(np.array(rectangles)[:, axis::2]) for axis in (0, 1))
    owner = np.full((len(xs) + 1, len(ys) + 1), OUTSIDE)
    for room, (x0, y0, x1, y1) in enumerate(rectangles):
        (i0, i1), (j0, j1) = np.searchsorted(xs, (x0, x1)) + 1, np.searchsorted(ys, (y0, y1)) + 1
        owner[i0:i1, j0:j1] = room
    for owners, across, along, flip in ((owner, xs, ys, False), (owner.T, ys, xs, True)):
        for i, at in enumerate(across):
            j = 0
            for (left, right), run in itertools.groupby(owners[i : i + 2, 1:-1].T.tolist()):
                first, j = j, j + len(list(run))
                ends = np.array([(at, along[first]), (at, along[j])])
                if left != right:
                    yield (ends[::-1, ::-1] if flip else ends), left, right


def _outer_openings(rng: Generator, length: float, ceiling: float) -> list[Opening]:
    if length < 1.6 or rng.random() < 0.3:
        return []
    if rng.random() < 0.13:
        return [Opening("glazing", 0.2, length - 0.2, rng.choice([0, 0, 0.5]), ceiling - 0.2)]
    count = max(1, int(length / rng.uniform(1.8, 6)))
    pitch, sill = length / count, rng.uniform(0.4, 1.2) * (1 if ceiling < 5 else rng.uniform(1, 3))
    half, top = pitch * rng.uniform(0.18, 0.42), min(sill + rng.uniform(1, 2), ceiling - 0.15)
    door_half, door_top = (0.5, 2.1) if ceiling < 4.5 or pitch < 4 else (1.6, 3.5)
    return [
        Opening("door", centre - door_half, centre + door_half, 0, door_top)
        if rng.random() < 0.18
        else Opening("window", centre - half, centre + half, sill, top)
        for centre in (np.arange(count) + 0.5) * pitch
    ]


def _inner_openings(
    rng: Generator, length: float, ceiling: float, glass: float, passage: bool
) -> list[Opening]:
    openings, solid_from = [], 0.15
    if length > 1.4 and (passage or rng.random() < 0.3):
        door = ceiling < 6 and rng.random() < 0.65
        width = min(rng.uniform(0.8, 1.15) if door else rng.uniform(1, 3.5), length - 0.4)
        start = rng.uniform(0.2, length - width - 0.19)
        top = rng.uniform(2, 2.2) if door else rng.uniform(2.1, ceiling + 0.3)
        openings.append(
            Opening("door" if door else "gap", start, start + width, 0, min(top, ceiling))
        )
        solid_from += start + width
    if length - solid_from > 1 and rng.random() < 2 * glass:
        bottom = rng.choice([0, 0, 0.9])
        openings.append(
            Opening("glazing", solid_from, length - 0.15, bottom, min(ceiling - 0.1, 3))
        )
    return openings
