"""Accuracy in generated buildings that training never saw."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from laser_ros.evaluation.outcomes import Outcome, compare, percent
from laser_ros.laser.model import Model
from laser_ros.laser.remembering import remembering
from laser_ros.localizer import Localizer
from laser_ros.research.simulation.cameras import SimulatedCamera
from laser_ros.research.simulation.driving import Drive, simulate_drive
from laser_ros.research.simulation.flaws import with_unmapped_room
from laser_ros.research.simulation.layout import KINDS
from laser_ros.research.simulation.studio import Studio
from laser_ros.research.workers import Workers
from laser_ros.sensors.frame_sets import FrameSet
from laser_ros.settings import Sensor
from laser_ros.trajectory import Run

T = TypeVar("T")
EPISODE = 15
_VALIDATION = 2
"""Starts every validation seed. Training's start with 1."""
_STYLES = "lidar", "lidar", "depth", "plan"


def validation_drive(
    studio: Studio, kind: str, index: int, seed: int, frames: int = EPISODE
) -> Drive:
    """One episode in a building of its own, with its own camera and style of map."""
    return random_drive(studio, kind, [_VALIDATION, seed, list(KINDS).index(kind), index], frames)


def random_drive(
    studio: Studio,
    kind: str,
    key: list[int],
    frames: int,
    looks_around: bool = False,
    styles: Sequence[str] = _STYLES,
) -> Drive:
    """The key seeds it, and its last number chooses the style of map."""
    rng, range_rng = np.random.default_rng(key), np.random.default_rng([*key, 1])
    height = rng.uniform(0.1, 1.8)
    pitch = 0 if rng.random() < 0.5 else rng.uniform(-10 - 17 * height, 20 - 8 * height)
    rig = SimulatedCamera(rng.uniform(50, 130), height, pitch, aspect=rng.choice([4 / 3, 16 / 9]))
    return simulate_drive(
        studio, rng, kind, styles[key[-1] % len(styles)], rig, frames, range_rng, looks_around
    )


def run_episode(
    model: Model, drive: Drive, sensors: Sequence[str] = (Sensor.CAMERA,)
) -> list[Outcome]:
    """Localize a drive from no knowledge."""
    run = Run(Localizer(drive.occupancy, model))
    return list(map(compare, map(run.answer, updates_of(drive, sensors)), drive.truth))


def updates_of(drive: Drive, sensors: Sequence[str]) -> list[FrameSet]:
    """With these sensors."""
    recorded = zip(Sensor, (drive.frames, drive.scans, drive.depths), strict=True)
    used = (frames for sensor, frames in recorded if sensor in sensors)
    return list(map(FrameSet, zip(*used, strict=True)))


def summarize(episodes: Sequence[Sequence[Outcome]]) -> dict[str, float | None]:
    """Percentages, and the median error at the episodes' ends."""
    ends = [episode[-1] for episode in episodes]
    fixes = [outcome for episode in episodes for outcome in episode if outcome.localized]

    return {
        "first frame right": percent(episode[0].right for episode in episodes),
        "right": percent(end.right for end in ends),
        "fixed": percent(end.right and end.localized for end in ends),
        "median cm": round(100 * float(np.median([end.metres for end in ends])), 1),
        "false fixes": percent(not fix.right for fix in fixes),
        "xy covered": percent(fix.xy_covered for fix in fixes),
        "yaw covered": percent(fix.yaw_covered for fix in fixes),
    }


def wake_ups(
    own: Sequence[Sequence[Outcome]], astray: Sequence[Sequence[Outcome]]
) -> dict[str, float | None]:
    """Percentages of episodes, for a robot that acts on its first fix."""

    def is_found(episode: Sequence[Outcome]) -> bool:
        return next((each.right for each in episode if each.localized), False)

    def is_misled(episode: Sequence[Outcome]) -> bool:
        return any(each.localized and not each.right for each in episode)

    return {
        f"found in {EPISODE}": percent(is_found(episode[:EPISODE]) for episode in own),
        "found": percent(map(is_found, own)),
        "misled": percent(map(is_misled, own)),
        "misled off the map": percent(map(is_misled, astray)),
    }


def groups(items: Sequence[T]) -> list[list[T]]:
    """A few neighbours each, and none alone unless there is only one."""
    parts = np.array_split(np.arange(len(items)), max(len(items) // 3, 1))
    return [[items[index] for index in part] for part in parts]


def validation_table(
    workers: Workers, episodes: int, frames: int, seed: int, sensors: Sequence[str]
) -> Iterator[str]:
    """The lines of a Markdown table, with a row for each kind of building."""
    every = [(kind, index) for kind in KINDS for index in range(episodes)]
    work = partial(_validate_in, frames=frames, seed=seed, sensors=sensors)
    runs = workers.map(work, groups(every), "Driving")
    for row, kind in enumerate((*KINDS, "all")):
        own, astray = zip(*(each[1:] for each in runs if kind in (each[0], "all")), strict=True)
        figures = summarize(own) | wake_ups(own, astray)
        if not row:
            yield f"| building | {' | '.join(figures)} |\n{'|---' * (1 + len(figures))}|"
        yield f"| {kind} | {' | '.join('' if v is None else str(v) for v in figures.values())} |"


def _validate_in(
    model: Model,
    studio: Studio,
    buildings: list[tuple[str, int]],
    frames: int,
    seed: int,
    sensors: Sequence[str],
) -> list[tuple[str, list[Outcome], list[Outcome]]]:
    """Each drive on its own map, and on one that lacks its room or is another building's."""
    model = remembering(model)
    drives, runs = [validation_drive(studio, *each, seed, frames) for each in buildings], []
    for place, ((kind, index), drive) in enumerate(zip(buildings, drives, strict=True)):
        astray = replace(drive, occupancy=drives[place - 1].occupancy)
        if index // len(_STYLES) % 2:
            astray = with_unmapped_room(np.random.default_rng([seed, index]), drive)
        runs.append((kind, run_episode(model, drive, sensors), run_episode(model, astray, sensors)))
    return runs
