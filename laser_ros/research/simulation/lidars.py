"""2D lidars, with the flaws of real ones."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.cache import jit
from laser_ros.research.simulation.building import VISIBLE, Building
from laser_ros.research.simulation.meshes import POSITION
from laser_ros.research.simulation.scene import Layer

_NEAREST_M = 0.1
_LEG_SIDES = np.exp(2j * np.pi * np.arange(7) / 6)


@dataclass(frozen=True, eq=False)
class SimulatedLidar:
    """It is level."""

    angles: Array
    base_from_lidar: Array
    reach_m: float
    noise: tuple[float, float] = 0.0, 0.0
    """A range's standard deviation: in metres, and as a share of it."""
    dark_share: float = 0.0
    """Of the objects, which return few beams."""
    people: float = 0.0
    """How many stand within 3 m, on average."""
    boxes: float = 0.0
    """The same for what was not there when the map was made: trolleys, pallets, open doors."""
    posts: int = 0
    """Of the robot, in view."""
    sweep_share: float = 0.0
    """Of the time from one scan of a drive to the next."""


def random_lidar(rng: Generator, height_m: float) -> SimulatedLidar:
    """Anything from a vacuum cleaner's to a safety scanner, in an empty building or a crowd."""
    span = np.radians(rng.choice([180, 240, 270, 360], p=[0.3, 0.1, 0.2, 0.4]))
    count = int(np.degrees(span) / rng.choice([1, 1, 0.5, 0.33]))
    mounting = planar.to_matrix(np.array([rng.uniform(-0.05, 0.12), 0, rng.normal(0, 0.005)]))
    mounting[2, 3] = height_m
    return SimulatedLidar(
        np.linspace(-span / 2, span / 2, count, endpoint=False),
        mounting,
        reach_m=rng.choice([6, 8, 12, 25, 30], p=[0.1, 0.15, 0.3, 0.3, 0.15]),
        noise=(rng.uniform(0.005, 0.025), rng.uniform(0, 0.008)),
        dark_share=0.15 * rng.random() ** 2,
        people=rng.choice([0, 1, 3, 8, 16], p=[0.35, 0.25, 0.2, 0.12, 0.08]),
        boxes=rng.choice([0, 1, 4], p=[0.6, 0.25, 0.15]),
        posts=4 * (span > 6 and rng.random() < 0.4),
        sweep_share=rng.choice([0.05, 0.2, 0.35]),
    )


class Slice:
    """A building as one lidar sees it."""

    def __init__(self, rng: Generator, building: Building, lidar: SimulatedLidar) -> None:
        self._lidar, segments, returns = lidar, [], []
        for mesh, layer in building.scene.parts:
            if layer in VISIBLE:
                triangles = mesh.vertices[:, POSITION][mesh.faces]
                segments.append(_cut(triangles, lidar.base_from_lidar[2, 3]))
                is_dark = layer != Layer.STRUCTURE and rng.random() < lidar.dark_share
                # Negative for glass, which lets most beams through.
                chance = -0.12 if layer == Layer.GLASS else 0.15 if is_dark else 0.995
                returns.append(np.full(len(segments[-1]), chance))
        self._segments, self._returns = np.concatenate(segments), np.concatenate(returns)
        corners = self._segments[:, 0]
        low, high = (complex(end(corners.real), end(corners.imag)) for end in (np.min, np.max))
        count = rng.poisson(lidar.boxes * (high - low).real * (high - low).imag / (np.pi * 3**2))
        centres = rng.uniform(low.real, high.real, count) + 1j * rng.uniform(
            low.imag, high.imag, count
        )
        sides = rng.uniform(0.05, 0.65, (count, 2)) @ [[1, 1, -1, -1, 1], [1j, -1j, -1j, 1j, 1j]]
        self._box_outlines = centres[:, None] + sides * np.exp(2j * np.pi * rng.random((count, 1)))
        self._posts = rng.uniform(0.11, 0.3), rng.uniform(0.4, 0.8)

    def ranges(self, rng: Generator, pose: Array, sweep: Array) -> Array:
        """Of a scan that begins at a pose, and during which the base moves by `sweep`."""
        lidar, count = self._lidar, len(self._lidar.angles)
        bases = planar.compose(pose, np.linspace(0, 1, count)[:, None] * sweep)
        beams = planar.compose(bases, planar.from_matrix(lidar.base_from_lidar))
        beams[:, 2] += lidar.angles
        here = complex(*pose[:2])
        legs, boxes = _legs(rng, here, rng.poisson(lidar.people)), self._boxes(here)
        segments = np.concatenate([self._segments, legs, boxes])
        returns = np.concatenate([self._returns, np.full(len(legs) + len(boxes), 0.9)])
        ranges = _trace(beams, segments, returns, rng.random(count))
        ranges += np.hypot(lidar.noise[0], lidar.noise[1] * ranges) * rng.standard_normal(count)
        for post in range(lidar.posts):
            distance, angle = self._posts
            hidden = np.abs(planar.wrap(lidar.angles - angle - post * np.pi / 2)) < 0.012 / distance
            ranges[hidden] = distance
        return np.where((ranges > _NEAREST_M) & (ranges < lidar.reach_m), ranges, np.nan)

    def _boxes(self, here: complex) -> Array:
        """Their segments. One that is in the robot's way has been pushed aside."""
        centres = self._box_outlines[:, :4].mean(axis=1)
        return _sides(self._box_outlines[np.abs(centres - here) > 1])


def _cut(triangles: Array, height_m: float) -> Array:
    """[segments, 2] complex: where triangles [n, 3, 3] cross a level plane."""
    above = triangles[..., 2] > height_m
    starts = triangles[above.any(axis=1) & ~above.all(axis=1)].astype(float)
    ends = np.roll(starts, 1, axis=1)
    crosses = (starts[..., 2] > height_m) != (ends[..., 2] > height_m)
    starts, ends = starts[crosses], ends[crosses]
    points = starts + (ends - starts) * ((height_m - starts) / (ends - starts + 1e-12))[:, 2:]
    return (points[:, 0] + 1j * points[:, 1]).reshape(-1, 2)


def _legs(rng: Generator, centre: complex, people: int) -> Array:
    """Segments. Some people wear a long coat, or push a trolley."""
    places = centre + rng.uniform(0.7, 3, people) * np.exp(2j * np.pi * rng.random(people))
    stride = 0.12 * np.exp(2j * np.pi * rng.random(people))
    radii = np.tile(rng.choice([0.07, 0.2], people, p=[0.65, 0.35]), 2)
    return _sides(
        np.append(places - stride, places + stride)[:, None] + np.outer(radii, _LEG_SIDES)
    )


def _sides(outlines: Array) -> Array:
    return np.stack([outlines[:, :-1], outlines[:, 1:]], axis=2).reshape(-1, 2)


@jit(error_model="numpy")
def _trace(beams: Array, segments: Array, returns: Array, luck: Array) -> Array:
    """The range of each beam (x, y, direction), or 1000 where nothing comes back."""
    ranges = np.full(len(beams), 1e3)
    for i in range(len(beams)):
        origin, back = complex(beams[i, 0], beams[i, 1]), np.exp(-1j * beams[i, 2])
        nearest, comes_back = 1e3, False
        for j in range(len(segments)):
            a, b = (segments[j, 0] - origin) * back, (segments[j, 1] - origin) * back
            if (a.imag > 0) != (b.imag > 0) and (returns[j] > 0 or luck[i] < -returns[j]):
                distance = a.real + (b.real - a.real) * a.imag / (a.imag - b.imag)
                if 0 < distance < nearest:
                    nearest, comes_back = distance, luck[i] < abs(returns[j])
        ranges[i] = nearest if comes_back else 1e3
    return ranges
