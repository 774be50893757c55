"""Pooling the columns of any number of views into one ring of rays around the eye."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.laser.view import COLUMNS, View
from laser_ros.maps.ray_table import HEADING_STEP, HEADINGS
from laser_ros.maps.rays import ANGLES, DISTANCES, LEVELS_M

_SAME_PLACE_M = 0.03


def on_ring(table: Tensor, view: View, turn: float, offset: complex = 0) -> Tensor:
    """Pool a table [COLUMNS, codes] into the rays [2 m + 1, codes] of a ring, from -m to m.

    The view is headed `turn` radians anticlockwise of ray 0, which points along x. It stands at
    `offset`, as x + iy, from the ring's centre. The rows' weights add up to 1.
    """
    bearings, width = view.bearings, 2 * view.half_span / COLUMNS
    if abs(offset) > _SAME_PLACE_M:
        table, bearings, width = _from_the_centre(table, view, offset * np.exp(-1j * turn))
    centres = planar.wrap(bearings + turn)
    reach = min(int((np.abs(centres).max() + width / 2) / HEADING_STEP + 0.5), HEADINGS // 2)
    edges = (np.arange(-reach, reach + 2)[:, None] - 0.5) * HEADING_STEP
    overlaps = np.diff(np.clip(edges - centres, -width / 2, width / 2), axis=0)
    return torch.from_numpy(overlaps / (2 * view.half_span)).to(table) @ table


def pooled(rings: Sequence[Tensor], weights: Array) -> Tensor:
    """The weighted mean of rings from `on_ring`."""
    total = torch.zeros_like(max(rings, key=len))
    for ring, weight in zip(rings, weights / weights.sum(), strict=True):
        margin = (len(total) - len(ring)) // 2
        total[margin : margin + len(ring)].add_(ring, alpha=weight)
    return total


def all_round(rings: Sequence[Tensor]) -> Tensor:
    """Rings of features from `on_ring`, as unit vectors [HEADINGS, features] from ray 0 on."""
    total = rings[0].new_zeros(HEADINGS, rings[0].shape[1])
    for ring in rings:
        rays = torch.arange(len(ring), device=ring.device) - len(ring) // 2
        total.index_add_(0, rays % HEADINGS, ring)
    return functional.normalize(total, dim=1)


def _from_the_centre(table: Tensor, view: View, offset: complex) -> tuple[Tensor, Array, float]:
    """The table of a view that stands apart, for rays from the centre, with their bearings.

    A ray takes the entry of the view's own ray to the same spot, and 0 if that is out of view.
    """
    width = HEADING_STEP / 2
    bearings = np.arange(0.5 - HEADINGS, HEADINGS) * width
    spots = np.exp(1j * bearings)[:, None] * LEVELS_M - offset
    seen = np.abs(np.angle(spots)) < view.half_span
    bearings, spots, seen = (part[seen.any(axis=1)] for part in (bearings, spots, seen))
    columns = np.where(seen, (np.angle(spots) / view.half_span + 1) * COLUMNS // 2, COLUMNS)
    levels = np.searchsorted(np.sqrt(LEVELS_M[1:] * LEVELS_M[:-1]), np.abs(spots))
    turned = np.rint((np.angle(spots) - bearings[:, None]) / np.pi * ANGLES)
    angles = (turned[..., None] + np.arange(ANGLES)) % ANGLES
    index = (columns * DISTANCES + levels)[..., None] * ANGLES + angles
    by_label = functional.pad(table, (0, 0, 0, 1)).view(COLUMNS + 1, -1, DISTANCES * ANGLES)
    entries = by_label.transpose(0, 1).flatten(1)[
        :, torch.from_numpy(index).to(table.device).long()
    ]
    return entries.transpose(0, 1).flatten(1), bearings, width
