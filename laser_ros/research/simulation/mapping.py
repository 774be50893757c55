"""Maps of a generated building: as a robot makes them, or as an architect draws them."""

import cv2
import numpy as np
from numpy.random import Generator

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.cache import jit
from laser_ros.maps.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from laser_ros.research.simulation.building import Building
from laser_ros.research.simulation.scene import VOXEL_M, Layer, between_heights

STYLES = ("lidar", "depth", "traced", "plan", "semantic")
"""A lidar's slice, a depth sensor's band of heights, walls and large furniture drawn by hand, bare
walls, and walls with labels."""


def make_map(rng: Generator, building: Building, style: str, visited: Array) -> OccupancyMap:
    """A map in the building's frame, on a grid at a random angle to its walls.

    `visited` [n, 2] are places that the mapping robot drove through.
    """
    return map_and_height(rng, building, style, visited)[0]


def map_and_height(
    rng: Generator, building: Building, style: str, visited: Array
) -> tuple[OccupancyMap, float]:
    """`make_map`, and the lowest height at which it shows things."""
    grid = _Grid(building, rng.uniform(0, 2 * np.pi) * (rng.random() < 0.7))
    if style in ("lidar", "depth"):
        lidar = style == "lidar"
        low = 0.09 + 0.5 * rng.random() ** 2 if lidar else rng.uniform(0.08, 0.3)
        high = low if lidar else rng.uniform(0.45, 1.6)
        return grid.map(_surveyed(rng, building, grid, (low, high), visited)), low
    walls = grid.draw(between_heights(building.voxels[[Layer.STRUCTURE, Layer.GLASS]], 0.2, 1.3))
    indoors = _grown(grid.draw(building.indoors), 1)
    cells = np.where(walls, OCCUPIED, np.where(indoors, FREE, UNKNOWN))
    if style == "traced":
        cells[_traced_furniture(rng, building, grid)] = OCCUPIED
    if style != "semantic":
        return grid.map(cells), 0.2
    labels = np.zeros(cells.shape, np.uint8)
    for label, ends in building.scene.labels:
        start, end = grid.cells(ends).tolist()
        cv2.line(labels, start, end, int(label), 5)
    return grid.map(cells, labels), 0.2


class _Grid:
    """A grid of VOXEL_M cells that covers a building at an angle."""

    def __init__(self, building: Building, yaw: float) -> None:
        self._building, self._turn = building, np.exp(-1j * yaw)
        rows, columns = building.indoors.shape
        outline = building.position(np.array([0, 0, rows, rows]), np.array([0, columns] * 2))
        turned = self._turned(outline)
        self._low = turned.min(axis=0) - 2.3 * VOXEL_M
        self.shape = tuple((np.ptp(turned, axis=0)[::-1] / VOXEL_M).astype(int) + 5)
        self._origin = planar.compose(np.array([0, 0, yaw]), np.array([*self._low, 0]))

    def _turned(self, points: Array) -> Array:
        turned = (points[:, 0] + 1j * points[:, 1]) * self._turn
        return np.column_stack([turned.real, turned.imag])

    def cells(self, points: Array) -> Array:
        """(column, row) of each point."""
        return ((self._turned(points) - self._low) / VOXEL_M).astype(int)

    def draw(self, mask: Array) -> Array:
        """A mask of the building's own grid, on this one."""
        columns, rows = self.cells(self._building.position(*np.nonzero(mask))).T
        drawn = np.zeros(self.shape, bool)
        drawn[rows, columns] = True
        return drawn

    def map(self, cells: Array, labels: Array | None = None) -> OccupancyMap:
        return OccupancyMap(cells.astype(np.int8), VOXEL_M, self._origin, labels)


def _grown(mask: Array, cells: int) -> Array:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * cells + 1,) * 2, np.uint8)) > 0


def blotches(rng: Generator, shape: tuple[int, ...], size_m: float) -> Array:
    """Smooth noise of about unit variance."""
    knots = rng.standard_normal([2 + int(n * VOXEL_M / size_m) for n in shape], np.float32)
    return cv2.resize(knots, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _traced_furniture(rng: Generator, building: Building, grid: _Grid) -> Array:
    """The filled footprints of the larger pieces."""
    layers = building.voxels[[Layer.FURNITURE, Layer.GONE]]
    pieces = grid.draw(between_heights(layers, 0.1, rng.uniform(0.5, 1.3)))
    solid = cv2.morphologyEx(pieces.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    least, drawn = rng.uniform(0.05, 0.8) / VOXEL_M**2, np.zeros_like(solid)
    for outline in outlines:
        area, box = cv2.contourArea(outline), cv2.boxPoints(cv2.minAreaRect(outline))
        if area > least:
            # Shelves all round a room must not fill it.
            simple = (
                box if cv2.contourArea(box) < 1.3 * area else cv2.approxPolyDP(outline, 2, True)
            )
            cv2.fillPoly(drawn, [np.rint(simple).astype(np.int32)], (1,))
    return (drawn > 0) & _grown(solid, 5)


def _surveyed(
    rng: Generator, building: Building, grid: _Grid, band: tuple[float, float], visited: Array
) -> Array:
    """The cells that SLAM would give, with its gaps, speckle and warp."""
    low, high = band
    lidar = low == high
    layers = [Layer.STRUCTURE, Layer.FURNITURE, Layer.GONE] + [Layer.GLASS] * (rng.random() < 0.6)
    solid = grid.draw(between_heights(building.voxels[layers], low, high))
    walls = grid.draw(between_heights(building.voxels[[Layer.STRUCTURE]], low, high))
    roughness = rng.random() ** (2 if lidar else 1)
    # Dark, thin and shiny things return no range. Some users also rub out the small ones.
    solid &= walls | (blotches(rng, grid.shape, rng.uniform(0.3, 1.5)) < 2.4 - 2.4 * roughness)
    if rng.random() < 0.25:
        _, pieces, stats, _ = cv2.connectedComponentsWithStats(solid.view(np.uint8))
        solid &= stats[pieces.astype(int), cv2.CC_STAT_AREA] > rng.integers(2, 16)

    reach_m, fan = (rng.uniform(5, 25), 2 * np.pi) if lidar else (rng.uniform(3.5, 9), 1.6)
    stops = grid.cells(visited[rng.integers(len(visited), size=100 if lidar else 200)])
    seen = np.zeros(grid.shape, bool)
    _sweep(solid, stops, rng.uniform(0, 2 * np.pi, len(stops)), fan, reach_m / VOXEL_M, seen)
    seen[tuple(grid.cells(visited).T[::-1])] = True
    seen = _grown(seen, 1)
    solid &= _grown(seen, int(rng.choice([0, 0, 1, 4])))
    solid &= blotches(rng, grid.shape, rng.uniform(0.2, 2)) < 3 - 2.4 * roughness
    if rng.random() < 0.4:
        solid |= _grown(solid, 1) & (rng.random(grid.shape) < roughness)
    solid |= seen & (rng.random(grid.shape) < 0.002 * roughness * rng.random() ** 3)

    cells = np.where(solid, OCCUPIED, np.where(seen, FREE, UNKNOWN)).astype(np.int16)
    rows, columns = np.indices(grid.shape, np.float32)
    for axis in (rows, columns):
        axis += blotches(rng, grid.shape, 5) * np.float32(roughness * 0.05 / VOXEL_M)
    return cv2.remap(cells, columns, rows, cv2.INTER_NEAREST, borderValue=(UNKNOWN,))


@jit()
def _sweep(solid: Array, stops: Array, yaws: Array, fan: float, reach: float, seen: Array) -> None:
    """Mark the cells that a range sensor's beams cross."""
    for stop, yaw in zip(stops, yaws):  # noqa: B905 (Numba's zip takes no keywords)
        for angle in np.arange(yaw, yaw + fan, 0.02):
            x, y, dx, dy = stop[0] + 0.5, stop[1] + 0.5, np.cos(angle), np.sin(angle)
            for _ in range(int(reach)):
                column, row = int(x), int(y)
                x, y = x + dx, y + dy
                if not (0 <= x < solid.shape[1] and 0 <= y < len(solid)):
                    break
                if solid[int(y), int(x)] or (solid[row, int(x)] and solid[int(y), column]):
                    break
                seen[int(y), int(x)] = True
