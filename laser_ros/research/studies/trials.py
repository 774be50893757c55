"""Localizing a building's pictures, one at a time, under each condition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.laser.cutting import cut
from laser_ros.laser.model import Model
from laser_ros.localizer import Localizer
from laser_ros.research.studies.lidar import RAYS, PerfectLidar
from laser_ros.research.studies.plans import coarsened, scattered
from laser_ros.research.studies.visits import Visit
from laser_ros.sensors.frame import Frame
from laser_ros.settings import Settings

PANORAMA, IMAGE = "panorama", "90° image"
MAIN, NOISE, CELL = "Every place", "Map noise (m)", "Sampling interval (m)"
TILT, FURNITURE, FIELD = "Roll and pitch error (°)", "Furniture (%)", "Field of view (°)"
_MAIN_NOISE_M = 0.5


@dataclass(frozen=True)
class Result:
    """One query's best guess beside the truth."""

    study: str
    level: float | str
    series: str
    metres: float
    degrees: float
    predicted_m: float | None = None
    """The root of the trace of the position's covariance."""
    floor: int = 0
    cpu_s: float | None = None


def trials(model: Model, visit: Visit, rng: Generator) -> Iterator[Result]:
    """The main conditions at every place, and the sweeps at the first if it was varied."""
    usual = Localizer(visit.plan, model)
    unlabelled = replace(visit.plan, labels=None)
    maps = {
        "labels": usual,
        "no labels": Localizer(unlabelled, model),
        f"{_MAIN_NOISE_M} m of noise": Localizer(scattered(rng, visit.plan, _MAIN_NOISE_M), model),
    }
    choosy, lidar = Localizer(visit.plan, model, Settings(most_views=1)), PerfectLidar(unlabelled)
    for truth, panorama in zip(visit.truth, visit.panoramas, strict=True):
        for level, localizer in maps.items():
            yield from both(localizer, panorama, truth, MAIN, level)
        yield answer(choosy, [panorama], truth, MAIN, "labels, the most salient view", IMAGE)
        for series, rays in ((PANORAMA, RAYS), (IMAGE, RAYS // 4)):
            errors = _errors(lidar.locate(truth, rays), truth)
            yield Result(MAIN, "a perfect lidar instead", series, *errors)
    if visit.variations:
        yield from _sweeps(model, usual, visit, rng)


def both(
    localizer: Localizer, panorama: Frame, truth: Array, study: str, level: float | str
) -> list[Result]:
    """For a panorama, and for the view straight ahead in it."""
    return [
        answer(localizer, [panorama], truth, study, level, PANORAMA),
        answer(localizer, cut(panorama)[:1], truth, study, level, IMAGE),
    ]


def answer(
    localizer: Localizer,
    frames: Sequence[Frame],
    truth: Array,
    study: str,
    level: float | str,
    series: str,
) -> Result:
    """The frames have no odometry, so each query stands alone."""
    best = localizer.update(*frames).best
    predicted = float(np.sqrt(np.trace(best.covariance[:2, :2])))
    return Result(study, level, series, *_errors(best.pose, truth), predicted, best.floor)


def _sweeps(model: Model, usual: Localizer, visit: Visit, rng: Generator) -> Iterator[Result]:
    truth, panorama = visit.truth[0], visit.panoramas[0]
    for result in (unchanged := both(usual, panorama, truth, MAIN, "")):
        for study, level in ((NOISE, 0), (CELL, visit.plan.resolution), (FURNITURE, 100)):
            yield replace(result, study=study, level=level)
    yield replace(unchanged[1], study=TILT, level=0)
    for sigma in (0.1, 0.2, 0.3, _MAIN_NOISE_M):
        noisy = Localizer(scattered(rng, visit.plan, sigma), model)
        yield from both(noisy, panorama, truth, NOISE, sigma)
    for cell in (0.1, 0.2, 0.4):
        yield from both(Localizer(coarsened(visit.plan, cell), model), panorama, truth, CELL, cell)
    for count in (1, 2, 3, 4):
        yield answer(usual, cut(panorama)[:count], truth, FIELD, 90 * count, "camera")
    for (name, level), frame in visit.variations.items():
        if name == "furniture":
            yield from both(usual, frame, truth, FURNITURE, level)
        else:
            study, series = (TILT, IMAGE) if name == "tilt" else (FIELD, "camera")
            yield answer(usual, [frame], truth, study, level, series)


def _errors(pose: Array, truth: Array) -> tuple[float, float]:
    x, y, yaw = planar.difference(pose, truth)
    return float(np.hypot(x, y)), float(np.degrees(abs(yaw)))
