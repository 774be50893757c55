"""What goes wrong with a drive and its map, added after the drive was rendered."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.maps.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from laser_ros.research.simulation.driving import Drive
from laser_ros.research.simulation.mapping import blotches


def with_flaws(rng: Generator, drive: Drive) -> Drive:
    """One or more of: unseen floor, faint walls, painted boxes, a wrong scale, slipping wheels."""
    cells, resolution = drive.occupancy.cells.copy(), drive.occupancy.resolution
    route = _cells_of(drive)
    patchy, faint, painted, scaled, slipping = rng.random(5) < (0.25, 0.25, 0.2, 0.5, 0.25)
    if patchy:
        kept = cv2.polylines(np.zeros(cells.shape, np.uint8), [route], False, (1,), 12) > 0
        unseen = blotches(rng, cells.shape, rng.uniform(0.4, 2)) > rng.uniform(0.4, 1.5)
        cells[(cells == FREE) & unseen & ~kept] = UNKNOWN
    if faint:
        doubted = blotches(rng, cells.shape, rng.uniform(0.1, 0.6)) > rng.uniform(-0.8, 0.5)
        cells[(cells == OCCUPIED) & doubted] = UNKNOWN
    for _ in range(painted * rng.integers(1, 5)):
        corner = route[rng.integers(len(route))] + rng.uniform(-6, 6, 2) / resolution
        low, high = np.rint([corner, corner + rng.uniform(1, 4, 2) / resolution]).astype(int)
        if not ((route > low - 6) & (route < high + 6)).all(axis=1).any():
            cv2.rectangle(cells, low.tolist(), high.tolist(), (OCCUPIED,), 2)
    # A world that is larger than it looks is what a camera at a wrong height sees.
    scale = np.exp(rng.normal(0, rng.choice([0.05, 0.05, 0.15]))) if scaled else 1.0
    stretch = np.array([scale, scale, 1])
    odometry = np.array([planar.from_matrix(np.asarray(f.odom_from_base)) for f in drive.frames])
    steps = planar.between(odometry[:-1], odometry[1:]) * stretch
    if slipping:
        steps[rng.integers(len(steps)) :][:3, 0] += rng.uniform(0.05, 0.4)
    for index, step in enumerate(steps):
        odometry[index + 1] = planar.compose(odometry[index], step)
    matrices, origin = list(map(planar.to_matrix, odometry)), drive.occupancy.map_from_grid
    return Drive(
        replace(
            drive.occupancy,
            cells=cells,
            resolution=resolution * scale,
            map_from_grid=origin * stretch,
        ),
        [replace(f, odom_from_base=m) for f, m in zip(drive.frames, matrices, strict=True)],
        drive.truth * stretch,
        depths=[
            replace(f, odom_from_base=m, depth=f.depth * np.float32(scale))
            for f, m in zip(drive.depths, matrices, strict=False)
        ],
    )


def with_unmapped_room(rng: Generator, drive: Drive, first: int = 0) -> Drive:
    """The map lacks what is around the route from this frame on, or all beyond a line there."""
    cells, route = drive.occupancy.cells.copy(), _cells_of(drive)[first:]
    rows, columns = np.indices(cells.shape)
    per_m, floor = 1 / drive.occupancy.resolution, cells == FREE
    outwards = route.mean(axis=0) - np.argwhere(floor).mean(axis=0)[::-1] + rng.normal(0, 1, 2)
    outwards /= np.linalg.norm(outwards)
    beyond = columns * outwards[0] + rows * outwards[1] > (route @ outwards).min() - per_m
    width = round(rng.uniform(3, 7) * per_m)
    around = cv2.polylines(np.zeros(cells.shape, np.uint8), [route], False, (1,), width) > 0
    cut = beyond if (floor & ~beyond).sum() > 0.3 * floor.sum() else around
    if (floor & ~cut).sum() > 0.1 * floor.sum():
        cells[cut] = UNKNOWN
    return replace(drive, occupancy=replace(drive.occupancy, cells=cells))


def cropped(rng: Generator, occupancy: OccupancyMap, centre: Array | None = None) -> OccupancyMap:
    """A map of a room or two, around a pose or else anywhere on the floor."""
    floor = np.argwhere(occupancy.cells == FREE)[:, ::-1] * occupancy.resolution
    place = floor[rng.integers(len(floor))]
    if centre is not None:
        place = planar.between(occupancy.map_from_grid, centre)[:2]
    low, high = (
        np.rint((place + side * rng.uniform(2.5, 6, 2)) / occupancy.resolution) for side in (-1, 1)
    )
    part = tuple(slice(max(int(low[axis]), 0), int(high[axis])) for axis in (1, 0))
    cells = np.full_like(occupancy.cells, UNKNOWN)
    cells[part] = occupancy.cells[part]
    return replace(occupancy, cells=cells)


def is_mapped(drive: Drive) -> Array:
    """For each frame, whether the map shows the robot's place."""
    columns, rows = _cells_of(drive).T
    return drive.occupancy.cells[rows, columns] != UNKNOWN


def _cells_of(drive: Drive) -> Array:
    """The column and row of each true pose."""
    in_grid = planar.between(drive.occupancy.map_from_grid, drive.truth)[:, :2]
    return (in_grid / drive.occupancy.resolution).astype(np.int32)
