"""Fitting the perceptrons that read the kind of a map, on maps of generated buildings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from laser_ros.arrays import Array
from laser_ros.laser.model import Model
from laser_ros.maps.floor import Floor
from laser_ros.maps.kinds import MapKind, kind_of
from laser_ros.maps.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from laser_ros.perceptron import Perceptron
from laser_ros.research.perceptrons import fit_classifier, folds
from laser_ros.research.simulation.building import Building
from laser_ros.research.simulation.flaws import cropped
from laser_ros.research.simulation.layout import KINDS
from laser_ros.research.simulation.mapping import blotches, make_map
from laser_ros.research.simulation.studio import Studio
from laser_ros.research.workers import Workers

_KINDS = {
    "lidar": MapKind.SLICE,
    "depth": MapKind.BAND,
    "traced": MapKind.BAND,
    "plan": MapKind.PLAN,
}
_STYLES = "lidar", "lidar", "lidar", "depth", "depth", "traced", "plan", "plan"
_CALIBRATION = 7
_DECAY = 1e-3


@dataclass(frozen=True, eq=False)
class Sample:
    """One map."""

    building: str
    kind: MapKind
    features: Array


def samples_of(rng: Generator, building: Building, name: str) -> Iterator[Sample]:
    """Its maps in every style."""
    for style in _STYLES:
        visited = rng.choice(building.places(0.6), 100)
        occupancy = _as_saved(rng, make_map(rng, building, style, visited))
        if (occupancy.cells == FREE).sum() * occupancy.resolution**2 > 10:
            yield Sample(name, _KINDS[style], Floor(occupancy).kind_features)


def _as_saved(rng: Generator, occupancy: OccupancyMap) -> OccupancyMap:
    """Maybe small, coarse, rough or without unknown space. None of that tells the kind."""
    small, coarse, rough, thick, all_known = rng.random(5) < (0.25, 0.15, 0.15, 0.15, 0.25)
    occupancy = cropped(rng, occupancy) if small else occupancy
    cells: Array = occupancy.cells.astype(np.int16)
    resolution = occupancy.resolution
    if rough:
        rows, columns = (
            axis + 0.5 * blotches(rng, cells.shape, 0.3)
            for axis in np.indices(cells.shape, np.float32)
        )
        cells = cv2.remap(cells, columns, rows, cv2.INTER_NEAREST, borderValue=(UNKNOWN,))
    if thick or coarse:
        solid = cv2.dilate((cells == OCCUPIED).view(np.uint8), np.ones((2, 2), np.uint8))
        cells[solid > 0] = OCCUPIED
    if coarse:
        cells, resolution = cells[::2, ::2], 2 * resolution
    if all_known and not small:
        cells[cells == UNKNOWN] = FREE
    return replace(occupancy, cells=cells.astype(np.int8), resolution=resolution)


def fit(samples: Sequence[Sample]) -> dict[str, Perceptron]:
    """The odds of a plan, and those of a band against a slice."""
    features, kinds = np.array([s.features for s in samples]), np.array([s.kind for s in samples])
    furnished = kinds != MapKind.PLAN
    return {
        "plan": fit_classifier(features, ~furnished, _DECAY),
        "band": fit_classifier(features[furnished], kinds[furnished] == MapKind.BAND, _DECAY),
    }


def report(samples: Sequence[Sample]) -> Iterator[str]:
    """A Markdown table of how maps are read by fits that left their kind of building out."""
    counts = np.zeros((len(MapKind),) * 2, int)
    for buildings in folds(each.building for each in samples):
        judges = fit([each for each in samples if each.building not in buildings])
        for each in (each for each in samples if each.building in buildings):
            counts[each.kind, kind_of(each.features, judges)] += 1
    names = [kind.name.lower() for kind in MapKind]
    yield f"| Map | Read as {' | '.join(names)} |\n{'|---' * (1 + len(names))}|"
    for name, row in list(zip(names, counts, strict=True))[1:]:
        yield f"| {name} | {' | '.join(map(str, row))} |"


def calibrate(
    workers: Workers, buildings: int, seed: int
) -> tuple[dict[str, Perceptron], list[str]]:
    """The perceptrons from so many buildings of each kind, and their `report`."""
    keys = [(seed, kind, index) for index in range(buildings) for kind in range(len(KINDS))]
    samples = workers.map(_samples_in, keys, "Making maps")
    return fit(samples), list(report(samples))


def _samples_in(_: Model, studio: Studio, key: tuple[int, int, int]) -> list[Sample]:
    rng, name = np.random.default_rng([_CALIBRATION, *key]), list(KINDS)[key[1]]
    return list(samples_of(rng, studio.generate(rng, name), name))
