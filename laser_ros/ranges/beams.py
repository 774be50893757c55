"""The beams of an update's scans, straightened and seen from above."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.sensors.scans import Scan

_BODY_M = 0.35
"""What is this near to the base is taken for the robot itself."""
_FLOOR_M, _CEILING_M = 0.03, 2.2
_SPACING_M = 0.15
"""Beams that end closer together than this share their weight."""
_SMALL_M = 0.7
"""An object that stands alone and is no larger than this may be a passer-by."""
_NORMAL_M = 0.2
_FAR_M = 8.0


@dataclass(frozen=True, eq=False)
class Beams:
    """Those that returned. Points are x + iy, in the eye's frame."""

    origins: Array
    ends: Array
    lengths: Array
    """How many metres of outline each stands for."""
    normals: Array
    """Of that outline, as unit vectors, or 0 where it is not straight."""
    is_small: Array
    """Whether each ends on a small object."""

    def __len__(self) -> int:
        return len(self.ends)

    def weightings(self) -> Array:
        """[3, beams]: the metres of outline, those that lie across most of it, and the far ones.

        In a corridor the side walls fit everywhere, and the few other beams must decide.
        """
        common = np.exp(-0.5j * np.angle(self.lengths @ self.normals**2))
        across = np.where(self.normals, (self.normals * common).imag ** 2, 0.5)
        far = np.minimum(np.abs(self.ends - self.origins) / _FAR_M, 1) ** 2
        return self.lengths * np.array([np.ones(len(self)), across, far])

    def thinned(self, most: int) -> "Beams":
        """At most so many, spread evenly along the outline."""
        if len(self) <= most:
            return self
        along = np.cumsum(self.lengths)
        places = (np.arange(most) + 0.5) * along[-1] / most
        chosen, counts = np.unique(np.searchsorted(along, places), return_counts=True)
        parts = {name: values[chosen] for name, values in vars(self).items()}
        return Beams(**parts | {"lengths": counts * along[-1] / most})


def usable_ends(scan: Scan) -> tuple[Array, Array]:
    """The origins and ends of its beams, from the base at its stamp.

    Those that end on the robot, the floor or the ceiling are left out.
    """
    rotation, position = scan.base_from_lidar[:3, :3], scan.base_from_lidar[:3, 3]
    directions = np.column_stack([np.cos(scan.angles), np.sin(scan.angles)]) @ rotation[:, :2].T
    x, y, z = (position + directions * scan.ranges[:, None]).T
    # A level lidar whose frame is the base's own is at the floor's height, and sees none of it.
    is_level = np.abs(directions[:, 2]) < 0.02
    kept = (np.hypot(x, y) > _BODY_M) & np.isfinite(z)
    kept &= is_level | ((z > _FLOOR_M) & (z < _CEILING_M))
    share = np.linspace(0, 1, len(kept))[kept]
    turns = np.exp(1j * scan.sweep[2] * share)
    shifts = complex(*scan.sweep[:2]) * share
    return shifts + turns * complex(*position[:2]), shifts + turns * (x + 1j * y)[kept]


def beams_of(scans: Sequence[Scan], eye_from_bases: Sequence[Array]) -> Beams:
    """Of several lidars, each given where the base was at its stamp."""
    parts = []
    for scan, eye_from_base in zip(scans, eye_from_bases, strict=True):
        origins, ends = (planar.move(eye_from_base, points) for points in usable_ends(scan))
        step = abs(scan.angles[1] - scan.angles[0])
        parts.append((origins, ends, *_outline(ends, np.abs(ends - origins) * step)))
    origins, ends, lengths, normals, is_small = map(np.concatenate, zip(*parts, strict=True))
    if len(scans) > 1:
        # What two lidars both see counts once.
        _, cells = np.unique(np.round(ends / _SPACING_M), return_inverse=True)
        owners = np.repeat(np.arange(len(parts)), [len(part[0]) for part in parts])
        seen_by = np.bincount(np.unique(cells * len(parts) + owners) // len(parts))
        lengths = lengths / seen_by[cells]
    return Beams(origins, ends, lengths, normals, is_small)


def _outline(ends: Array, widths: Array) -> tuple[Array, Array, Array]:
    """The `lengths`, `normals` and `is_small` of one lidar's beams, which are this wide."""
    gaps = np.abs(np.diff(ends))
    objects = np.append(0, np.cumsum(gaps > 0.1 + 4 * widths[1:]))
    firsts, lasts = (np.searchsorted(objects, objects, side) for side in ("left", "right"))
    is_small = np.abs(ends[lasts - 1] - ends[firsts]) < _SMALL_M
    index, reach = np.arange(len(ends)), np.ceil(_NORMAL_M / widths).astype(int)
    before, after = np.maximum(index - reach, firsts), np.minimum(index + reach, lasts - 1)
    chords = ends[after] - ends[before]
    spans = np.maximum(np.abs(chords), 1e-9)
    bends = np.abs(((ends - ends[before]) * chords.conj()).imag) / spans
    normals = np.where((spans > _NORMAL_M) & (bends < 0.05), 1j * chords / spans, 0)
    # A slanted wall has more outline for each beam than a square one.
    lengths = np.clip(spans / np.maximum(after - before, 1), widths, None)
    return np.minimum(lengths, _SPACING_M), normals, is_small
