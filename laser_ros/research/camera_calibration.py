"""Fitting the perceptrons that verify the cameras' poses, in generated buildings."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from laser_ros.arrays import Array
from laser_ros.belief.verifier import JUDGES, fix_odds
from laser_ros.evaluation.outcomes import compare, percent
from laser_ros.laser.model import Model
from laser_ros.laser.remembering import remembering
from laser_ros.localizer import Localizer
from laser_ros.maps.occupancy import FREE, OccupancyMap
from laser_ros.perceptron import Perceptron
from laser_ros.research.perceptrons import fit_classifier, folds
from laser_ros.research.simulation.driving import Drive
from laser_ros.research.simulation.flaws import cropped, is_mapped, with_flaws, with_unmapped_room
from laser_ros.research.simulation.layout import KINDS
from laser_ros.research.simulation.studio import Studio
from laser_ros.research.validation import EPISODE, groups, random_drive, updates_of
from laser_ros.research.workers import Workers
from laser_ros.settings import DEFAULTS, SelfCalibrationSettings, Settings
from laser_ros.trajectory import Run

_CALIBRATION = 6
"""Starts every seed, which keeps these buildings apart from training's and validation's."""
FRAMES = 30
_LOOKING_AROUND = 2, 5, 7
"""Of every eight robots. The others drive."""
_STYLES = "lidar", "depth", "lidar", "plan", "traced", "lidar", "depth", "lidar", "plan"
_SENSORS = *[("camera",)] * 6, *[("camera", "depth")] * 2, ("depth",)
_UNTOLD = 0.15
"""The share of searches with the rings for any map, which are all that some models have."""
_DECAY, _EFFORT = 2e-4, 2
_SETTINGS = Settings(self_calibration=SelfCalibrationSettings(enabled=False))
"""So the features do not depend on the verifier that is being replaced."""

Case = tuple[Drive, range, bool]
"""A drive, the frames to localize, and whether its map is of its own building."""


@dataclass(frozen=True, eq=False)
class Episode:
    """One search. Arrays are over its updates."""

    kind: str
    area_m2: float
    features: Array
    is_right: Array
    is_mapped: Array
    """Whether the robot's place is on the map."""


def calibration_drive(studio: Studio, kind: str, index: int, seed: int) -> Drive:
    """In a building of its own."""
    key = [_CALIBRATION, seed, list(KINDS).index(kind), index]
    return random_drive(studio, kind, key, FRAMES, index % 8 in _LOOKING_AROUND, _STYLES)


def _cases(rng: Generator, drive: Drive, other: OccupancyMap) -> Iterator[Case]:
    """Its own map, a flawed one, one that lacks its room, another building's, and small ones."""
    frames = range(count := len(drive.frames))
    yield drive, frames, True
    yield with_flaws(rng, drive), frames[count // 3 :], True
    yield with_unmapped_room(rng, drive, rng.choice([0, count // 2])), frames[count // 6 :], True
    yield replace(drive, occupancy=other), frames, False
    for half in (frames[: count // 2], frames[count // 2 :]):
        small = cropped(rng, drive.occupancy, drive.truth[half[len(half) // 2]])
        yield replace(drive, occupancy=small), half, True
        yield replace(drive, occupancy=cropped(rng, other)), half, False


def episodes_of(
    rng: Generator, model: Model, kind: str, drive: Drive, other_map: OccupancyMap
) -> Iterator[Episode]:
    """A search on each of several maps, with a camera, a depth camera or both."""
    for case, frames, is_own in _cases(rng, drive, other_map):
        mapped = is_mapped(case) if is_own else np.zeros(len(case.frames), bool)
        twin = copy.copy(model)
        twin.tells_kinds &= rng.random() > _UNTOLD
        run, rows = Run(Localizer(case.occupancy, twin, _SETTINGS)), []
        updates = updates_of(case, _SENSORS[rng.integers(len(_SENSORS))])
        for index in frames:
            if (estimate := run.answer(updates[index])) and (verdict := run.localizer.verdict):
                right = is_own and compare(estimate, case.truth[index]).right
                rows.append((verdict.features, right, mapped[index]))
        if rows:
            area_m2 = float((case.occupancy.cells == FREE).sum() * case.occupancy.resolution**2)
            yield Episode(kind, area_m2, *map(np.array, zip(*rows, strict=True)))


def fit(episodes: Sequence[Episode]) -> dict[str, Perceptron]:
    """The odds of a right pose: against a wrong one on the map, and against one off it."""
    features, right, mapped = (
        np.concatenate([getattr(each, name) for each in episodes])
        for name in ("features", "is_right", "is_mapped")
    )
    cases = dict(zip(JUDGES, (right | mapped, right | ~mapped), strict=True))
    return {
        name: fit_classifier(features[rows], right[rows], _DECAY, _EFFORT)
        for name, rows in cases.items()
    }


def held_out_odds(episodes: Sequence[Episode]) -> list[Array]:
    """For each episode, the two log odds [updates, 2] by fits that left its kind out."""
    odds: dict[Episode, Array] = {}
    for kinds in folds(each.kind for each in episodes):
        learned = fit([each for each in episodes if each.kind not in kinds])
        for each in (each for each in episodes if each.kind in kinds):
            odds[each] = np.column_stack([judge(each.features) for judge in learned.values()])
    return [odds[each] for each in episodes]


def report(episodes: Sequence[Episode], odds: Sequence[Array]) -> Iterator[str]:
    """A Markdown table of what the learned odds alone would give, at multiples of `fix_odds`."""
    own, limits = np.array([each.is_mapped.all() for each in episodes]), DEFAULTS.verifier
    yield (
        f"| Odds times | Found in {EPISODE} frames, of {own.sum()} | Found | Misled "
        f"| Misled off the map, of {(~own).sum()} |\n|---|---|---|---|---|"
    )
    for factor in (0.1, 0.3, 1, 3, 10):
        rows = []
        for each, logs in zip(episodes, odds, strict=True):
            fixes = (logs > np.log(factor * fix_odds(each.area_m2, limits))).all(axis=1)
            good = fixes & each.is_right
            rows.append((good[:EPISODE].any(), good.any(), (fixes & ~good).any()))
        soon, found, misled = np.array(rows).T
        shares = f"{percent(soon[own])}% | {percent(found[own])}%"
        counts = f"{misled[own].sum()} | {misled[~own].sum()}"
        yield f"| {factor:g} | {shares} | {counts} |"


def gather(model: Model, drives: Iterable[tuple[str, Drive]], rng: Generator) -> list[Episode]:
    """Each drive's other map is that of the one before it. The first takes the last's."""
    model, listed = remembering(model), list(drives)
    others = [drive.occupancy for _, drive in listed[-1:] + listed[:-1]]
    return [
        episode
        for (kind, drive), other in zip(listed, others, strict=True)
        for episode in episodes_of(rng, model, kind, drive, other)
    ]


def calibrate(
    workers: Workers, buildings: int, seed: int
) -> tuple[dict[str, Perceptron], list[str]]:
    """The perceptrons from so many buildings of each kind, and their `report`."""
    every = [(kind, index) for kind in KINDS for index in range(buildings)]
    jobs = [(part, seed) for part in groups(every)]
    episodes = workers.map(_gather_in, jobs, "Driving with cameras")
    return fit(episodes), list(report(episodes, held_out_odds(episodes)))


def _gather_in(
    model: Model, studio: Studio, job: tuple[list[tuple[str, int]], int]
) -> list[Episode]:
    (buildings, seed), (kind, index) = job, job[0][0]
    drives = ((kind, calibration_drive(studio, kind, index, seed)) for kind, index in buildings)
    return gather(model, drives, np.random.default_rng([seed, list(KINDS).index(kind), index]))
