"""Maps of any size, on which no two rooms are the same."""

import numpy as np
from numpy.random import Generator

from laser_ros.arrays import Array
from laser_ros.maps.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap

_PER_M = 20
_FREE_SHARE = 0.875
"""About what walls and furniture leave."""


def irregular_floor(free_m2: float) -> OccupancyMap:
    """Corridors, halls with pillars, and furnished rooms, with about this much free space."""
    rows = round((free_m2 / _FREE_SHARE / 1.5) ** 0.5 * _PER_M) + 2
    cells = np.full((rows + 2, rows * 3 // 2 + 2), OCCUPIED, np.int8)
    cells[2:-2, 2:-2] = FREE
    _divide(np.random.default_rng(0), cells[2:-2, 2:-2])
    return OccupancyMap(cells, 1 / _PER_M, np.zeros(3))


def _divide(rng: Generator, space: Array) -> None:
    space = space if len(space) >= space.shape[1] else space.T
    area = space.size / _PER_M**2
    if area < np.exp(rng.uniform(np.log(14), np.log(70))) or (area < 600 and rng.random() < 0.04):
        _furnish(rng, space)
        return
    cut = int(len(space) * rng.uniform(0.3, 0.7))
    corridor = _length(rng, 1.5, 3) if area > 400 else 0
    for row in {cut, cut + corridor}:
        space[row : row + 2] = OCCUPIED
        for _ in range(1 + space.shape[1] // (6 * _PER_M)):
            door = rng.integers(space.shape[1])
            space[row : row + 2, door : door + _length(rng, 0.8, 1.4)] = FREE
    _divide(rng, space[:cut])
    _divide(rng, space[cut + corridor + 2 :])


def _furnish(rng: Generator, room: Array) -> None:
    if room.shape[1] > 9 * _PER_M:
        spacing = _length(rng, 4, 7)
        room[np.ix_(*(np.arange(n) % spacing > spacing - 8 for n in room.shape))] = OCCUPIED
    for _ in range(rng.poisson(room.size / _PER_M**2 / 6)):
        size = np.array([_length(rng, 0.3, 1.8), _length(rng, 0.3, 1.2)])
        # Much of it ends up against a wall.
        corner = rng.uniform(-0.4, 1.4, 2).clip(0, 1) * np.maximum(room.shape - size, 0)
        piece = room[int(corner[0]) :, int(corner[1]) :][: size[0], : size[1]]
        piece[:] = OCCUPIED
        piece[1:-1, 1:-1] = UNKNOWN


def _length(rng: Generator, least_m: float, most_m: float) -> int:
    return int(rng.uniform(least_m, most_m) * _PER_M)
