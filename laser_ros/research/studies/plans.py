"""Worse copies of a plan."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from laser_ros.arrays import Array, block_max
from laser_ros.maps.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap

_PIECE_M = 0.1


def scattered(rng: Generator, plan: OccupancyMap, sigma_m: float) -> OccupancyMap:
    """Each 0.1 m piece of wall moves on its own, by Gaussian noise, and takes its label along."""
    labels = _labels(plan)
    places = np.argwhere((plan.cells == OCCUPIED) | (labels > 0))
    piece = round(_PIECE_M / plan.resolution)
    noise = rng.normal(0, sigma_m / plan.resolution, (*(np.array(labels.shape) // piece + 1), 2))
    moved = places + np.rint(noise[tuple(places.T // piece)]).astype(int)
    inside = ((moved >= 0) & (moved < labels.shape)).all(axis=1)
    sources, targets = tuple(places[inside].T), tuple(moved[inside].T)
    cells = np.where(plan.cells == UNKNOWN, UNKNOWN, FREE).astype(np.int8)
    new_labels = np.zeros_like(labels)
    cells[targets], new_labels[targets] = plan.cells[sources], labels[sources]
    return replace(plan, cells=cells, labels=new_labels)


def coarsened(plan: OccupancyMap, cell_m: float) -> OccupancyMap:
    """With larger cells, each of which is a wall if any of it is."""
    step = round(cell_m / plan.resolution)
    cells, labels = block_max(plan.cells, step), block_max(_labels(plan), step)
    return replace(plan, cells=cells, resolution=cell_m, labels=labels)


def _labels(plan: OccupancyMap) -> Array:
    return np.zeros(plan.cells.shape, np.uint8) if plan.labels is None else plan.labels
