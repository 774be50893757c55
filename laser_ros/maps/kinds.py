"""What a map shows of the furniture, as read from the map itself."""

import math
from collections.abc import Mapping
from enum import IntEnum
from pathlib import Path

import cv2
import numpy as np

from laser_ros.arrays import Array, block_max
from laser_ros.maps.occupancy import FREE, OccupancyMap
from laser_ros.maps.ray_layers import Label
from laser_ros.maps.rays import ANGLES, DISTANCES, RayCaster, distance_m, without_angle
from laser_ros.perceptron import Perceptron, load_perceptrons

SHIPPED = Path(__file__).with_name("kinds.safetensors")
PLACES = 300
"""So many on the floor are enough to tell."""
_BEARINGS = np.linspace(-np.pi, np.pi, 480, endpoint=False)
_NEAR_M, _EDGE_LEVELS = 6.0, 3
_WIDTHS_M = 0.08, 0.16, 0.3, 0.6, 1.2, 2.5
_PLAN_ODDS = 0.2, 10.0
"""Between these the kind is left open."""


class MapKind(IntEnum):
    """The network predicts a view's rays once for each."""

    ANY = 0
    """It may be any of the others."""
    SLICE = 1
    """A lidar's: what is at one height, such as a table's legs."""
    BAND = 2
    """A depth camera's, or one drawn by hand: all that is in the robot's way."""
    PLAN = 3
    """Bare walls."""


def kind_of(features: Array, judges: Mapping[str, Perceptron] | None = None) -> MapKind:
    """From a map's `kind_features`."""
    judges = judges or load_perceptrons(SHIPPED)
    plan, (least, most) = judges["plan"](features), np.log(_PLAN_ODDS)
    if plan > least:
        return MapKind.PLAN if plan > most else MapKind.ANY
    return MapKind.BAND if judges["band"](features) > 0 else MapKind.SLICE


def neatness(features: Array) -> Array:
    """Those of the `kind_features` that say how straight and square the map's surfaces are."""
    return features[2 * len(_WIDTHS_M) + np.array([2, 6])]


def kind_features(occupancy: OccupancyMap, caster: RayCaster, places: Array) -> Array:
    """How wide and how straight the surfaces are that rays meet from places [n, 3] on the floor."""
    codes = caster.cast(places * (1, 1, 0), _BEARINGS).astype(int)
    labels, levels = np.divmod(without_angle(codes), DISTANCES)
    ranges, step = distance_m(codes), _BEARINGS[1] - _BEARINGS[0]
    is_near = (labels != Label.UNKNOWN) & (ranges < _NEAR_M)
    weights = is_near / max(is_near.sum(), 1)

    jumps = levels - np.roll(levels, 1, axis=1)
    starts = np.abs(jumps) > _EDGE_LEVELS
    starts[:, 0] = True
    runs = starts.cumsum().reshape(starts.shape) - 1
    widths = np.bincount(runs.ravel(), ranges.ravel() * step)[runs]
    before = jumps[starts]
    stands_out = ((before < 0) & (np.roll(before, -1) > 0))[runs]
    masks = [(widths < most) & each for most in _WIDTHS_M for each in (stands_out, ~stands_out)]

    normals = np.exp(2j * (_BEARINGS - codes % ANGLES * np.pi / ANGLES))
    for lag in (1, 4, 16):
        turns = np.abs(np.angle(normals / np.roll(normals, lag, axis=1))) / 2
        same_run = runs == np.roll(runs, lag, axis=1)
        masks += [same_run & (turns > least) for least in (0.35, 1.0)]
    squareness = np.abs((normals**2 * weights).sum(axis=1)).sum()
    shares = np.sqrt([(mask * weights).sum() for mask in masks])
    sizes = (np.log(ranges) * weights).sum(), is_near.mean()
    return np.array([*shares, squareness, *sizes, *_islands(occupancy)])


def _islands(occupancy: OccupancyMap) -> list[float]:
    """How much stands free on the floor that is thicker than a wall, and than a column.

    A rack's sides are as straight as a plan's walls, but a robot can drive around it.
    """
    step = max(round(0.1 / occupancy.resolution), math.ceil(max(occupancy.cells.shape) / 1000))
    floor = ~np.pad(block_max(occupancy.cells != FREE, step), 1, constant_values=True)
    _, rooms, stats, _ = cv2.connectedComponentsWithStats(floor.view(np.uint8), connectivity=4)
    areas = stats[:, cv2.CC_STAT_AREA] * (np.arange(len(stats)) > 0)
    floor &= areas.take(rooms.astype(int)) > 0.2 * areas.max()
    _, solids = cv2.connectedComponents((~floor).view(np.uint8))
    islands = (~floor & (solids != solids[0, 0])).view(np.uint8)
    depths_m = cv2.distanceTransform(islands, cv2.DIST_L2, 3) * step * occupancy.resolution
    shares = ((depths_m > least).sum() / max(floor.sum(), 1) for least in (0.25, 0.5))
    return [min(share, 0.03) ** 0.5 for share in shares]
