"""The outdoors on a map that shows it as free, as a map does whose grey 205 was read as free."""

import math
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from laser_ros.arrays import Array, block_max
from laser_ros.maps.occupancy import FREE, UNKNOWN, OccupancyMap

_CELL_M, _MOST_CELLS, _LONGEST_SIDE = 0.1, 400_000, 1500
_WALL_M, _DOOR_M, _ROOM_M2 = 0.5, 1.4, 8.0
_LINES = 16
_BLOCK_SHARE = 0.35
_FACADE, _CORNER, _RECESS = 0.45, 0.3, 0.1
"""How much of the horizon is open outdoors, at least: by a flat wall, in a corner, in a recess."""


def indoors(occupancy: OccupancyMap) -> OccupancyMap:
    """The map with its outdoors unknown. Where there is doubt, free space stays free.

    The grey of the map's image shows the outdoors best. Without it, the walls must. A map that has
    unknown space already, or that shows no building, is returned as it is.
    """
    occupancy = _without(occupancy, occupancy.unmapped)
    return _without(occupancy, _outdoors(occupancy))


def _without(occupancy: OccupancyMap, outdoors: Array | None) -> OccupancyMap:
    if outdoors is None or not outdoors.any():
        return occupancy
    cells = occupancy.cells.copy()
    cells[outdoors & (cells == FREE)] = UNKNOWN
    return replace(occupancy, cells=cells, unmapped=None)


def _outdoors(occupancy: OccupancyMap) -> Array | None:
    """Decide on a coarse grid, and then follow the walls on the map's own."""
    cells, resolution = occupancy.cells, occupancy.resolution
    least = max(math.sqrt(cells.size / _MOST_CELLS), max(cells.shape) / _LONGEST_SIDE)
    step = max(round(_CELL_M / resolution), math.ceil(least))
    # Smoothing leaves thin lines of unknown along walls. Those do not count.
    patch = np.ones((max(3, round(0.3 / resolution)),) * 2, np.uint8)
    if cv2.erode((cells == UNKNOWN).view(np.uint8), patch).any():
        return None
    floor = cells == FREE
    if occupancy.labels is not None:
        floor &= occupancy.labels == 0
    walls = block_max(~floor, step)
    sides = _sides(walls, step * resolution)
    if sides is None or not sides[1].any():
        return None
    inside, outside = (
        side.repeat(step, 1).repeat(step, 0)[: cells.shape[0], : cells.shape[1]] for side in sides
    )
    floor &= ~ndimage.binary_dilation(inside, iterations=4 * step, mask=floor & ~outside)
    outside[[0, -1]] = outside[:, [0, -1]] = True
    return ndimage.binary_dilation(outside & floor, iterations=8 * step, mask=floor)


def _sides(walls: Array, cell_m: float) -> tuple[Array, Array] | None:
    """The cells clear of walls that are inside the building, and those that are outside."""
    margin = math.ceil(_DOOR_M / cell_m) + 2
    clearance = _distance(np.pad(walls, margin)) - 1.5
    openness = _openness(clearance <= 0)
    if _largest((clearance > 0) & (openness < _RECESS)).sum() * cell_m**2 < _ROOM_M2:
        return None
    image = np.s_[margin:-margin, margin:-margin]
    outside = _in_the_open(clearance, openness, _DOOR_M / 2 / cell_m)[image]
    clearance = clearance[image]
    inside = (clearance > 0) & ~outside
    if _is_block(inside, outside):
        return None
    outside = _walled_off(outside, inside, walls, cell_m)
    # The floor may go on beyond a gap in the walls, the further the wider the gap is.
    gaps = np.where(inside & (_distance(outside) <= 1), clearance, 0)
    for radius in (0.5, 1, 2, 3, 5, 8, 12):
        outside &= _distance(gaps >= radius) > 4 * radius
    return (clearance > 0) & ~outside, outside


def _is_block(inside: Array, outside: Array) -> bool:
    """Whether the walls enclose only a bare box on a far larger floor, such as a hall's core."""
    if not inside.any() or _BLOCK_SHARE * outside.sum() < inside.sum():
        return False
    return bool(inside.sum() > 0.95 * _hull(inside).sum())


def _in_the_open(clearance: Array, openness: Array, door: float) -> Array:
    """The cells that see much of the horizon, and the outer corners and recesses beside them."""
    clear = clearance > 0
    outside = clear & (openness >= _FACADE)
    # A corner is told from the rooms even if a door to it is open. A recess is not.
    for radius, least in ((door, _CORNER), (0, _RECESS)):
        rest = (clearance > radius) & ~outside
        pockets, _ = ndimage.label(rest)
        shallow = np.bincount(pockets.ravel(), openness.ravel() - least)[pockets] > 0
        outside |= clear & (_distance(shallow & rest & ~_largest(rest)) <= radius) & (openness > 0)
    return outside


def _walled_off(outside: Array, inside: Array, walls: Array, cell_m: float) -> Array:
    """The parts of the open that are neither a hall without walls nor a room cut by the edge.

    Such a part surrounds the building, or is a wide corner of the map, and more wall than gap parts
    it from the rooms. Or it is sealed from them, and has no walls on opposite sides.
    """
    hull = _hull(walls)
    if _hull(_largest(~outside)).sum() < hull.sum() / 2:
        return np.zeros_like(outside)
    parts, count = ndimage.label(outside)

    def cells(mask: Array) -> Array:
        return np.bincount(parts[mask], minlength=count + 1)

    rim = np.pad(np.zeros(np.maximum(np.array(walls.shape) - 2, 0), bool), 1, constant_values=True)
    to_wall, gaps = _distance(walls), cells(_distance(inside) <= 1)
    facades = cells((to_wall <= 2.5) & (_distance(_largest(inside)) <= 4 + _WALL_M / cell_m))
    among_walls = cells(hull) / cells(outside).clip(1)
    surrounds = (cells(rim) > 0.75 * rim.sum()) & (facades > gaps)
    wide = (cells(to_wall * cell_m > 3) > 0) & (among_walls < 0.35) & (facades > 2 * gaps)
    sealed = (gaps == 0) & (among_walls < 0.7)
    return outside & (surrounds | wide | sealed)[parts]


def _hull(mask: Array) -> Array:
    """The mask's convex hull."""
    outline = cv2.convexHull(cv2.findNonZero(mask.view(np.uint8)))
    return cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), outline, (1,)).view(bool)


def _largest(mask: Array) -> Array:
    """The mask's largest connected part."""
    parts, _ = ndimage.label(mask)
    return mask & (parts == np.bincount(parts[mask], minlength=1).argmax())


def _distance(mask: Array) -> Array:
    """How many cells each cell is from the mask."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def _openness(walls: Array) -> Array:
    """The share of directions in which no wall stands between each cell and the map's edge."""
    rows, columns = walls.shape
    blocked: Array = np.zeros(walls.shape, np.uint8)
    for degrees in (np.arange(_LINES) + 0.5) * 180 / _LINES:
        turn = cv2.getRotationMatrix2D((0, 0), degrees, 1)
        corners = np.array([[0, 0], [columns, 0], [0, rows], [columns, rows]]) @ turn[:, :2].T
        turn[:, 2] = 1 - corners.min(axis=0)
        size = (np.ptp(corners, axis=0) + 3).astype(int).tolist()
        turned = cv2.warpAffine(walls.view(np.uint8), turn, size, flags=cv2.INTER_NEAREST)
        both_ways = np.maximum.accumulate(turned) + np.maximum.accumulate(turned[::-1])[::-1]
        back = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        blocked += cv2.warpAffine(both_ways, turn, (columns, rows), flags=back)
    return 1 - blocked / (2 * _LINES)
