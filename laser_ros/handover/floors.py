"""Which floor a served map shows: a pose on any other would mislead the filter."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import map_coordinates, maximum_filter

from laser_ros import planar
from laser_ros.maps.occupancy import OCCUPIED, OccupancyMap

_LEAST_OVERLAP, _LEAST_KEPT = 0.9, 0.7


def matching_floor(served: OccupancyMap, floors: Sequence[OccupancyMap]) -> int | None:
    """The index of the floor that has the served map's walls, in the same place."""
    overlaps = [_overlap(served, floor) for floor in floors]
    return int(np.argmax(overlaps)) if max(overlaps) >= _LEAST_OVERLAP else None


def is_edit(old: OccupancyMap, new: OccupancyMap) -> bool:
    """Whether most obstacles of each are on the other, in the same place in the map's frame."""
    return min(_share_on(old, new), _share_on(new, old)) >= _LEAST_KEPT


def _share_on(first: OccupancyMap, second: OccupancyMap) -> float:
    rows, columns = np.nonzero(first.cells == OCCUPIED)
    points = (columns + 0.5 + 1j * (rows + 0.5))[:: len(rows) // 5000 + 1] * first.resolution
    second_from_first = planar.between(second.map_from_grid, first.map_from_grid)
    places = planar.move(second_from_first, points) / second.resolution
    near = maximum_filter(second.cells == OCCUPIED, 3).view(np.uint8)
    found = map_coordinates(
        near, [places.imag - 0.5, places.real - 0.5], order=0, mode="grid-constant"
    )
    return float(found.sum() / max(len(found), 1))


def _overlap(first: OccupancyMap, second: OccupancyMap) -> float:
    layouts = [
        [*item.cells.shape, item.resolution, *item.map_from_grid] for item in (first, second)
    ]
    if not np.allclose(layouts[0], layouts[1], atol=1e-3):
        return 0.0
    ours, theirs = first.cells == OCCUPIED, second.cells == OCCUPIED
    return float((ours & theirs).sum() / max((ours | theirs).sum(), 1))
