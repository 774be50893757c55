"""Fitting the perceptrons by which scan matches are ranked and verified, in generated buildings."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import torch

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.filter import Filter
from laser_ros.belief.lattice import Lattice
from laser_ros.belief.verifier import bounded
from laser_ros.maps.atlas import Atlas
from laser_ros.maps.floor import Floor
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.perceptron import Perceptron
from laser_ros.progress import Progress
from laser_ros.ranges.candidates import Candidates, Ranking
from laser_ros.ranges.lidar_health import LidarHealth
from laser_ros.ranges.matcher import ScanMatcher
from laser_ros.ranges.scan_measurement import measure_scans
from laser_ros.research.perceptrons import fit_classifier, fit_ranker, folds
from laser_ros.research.simulation.driving import Drive, simulate_scans
from laser_ros.research.simulation.layout import KINDS
from laser_ros.research.simulation.studio import Studio
from laser_ros.settings import DEFAULTS

_CALIBRATION = 5
"""Starts every seed, which keeps these buildings apart from training's and validation's."""
_SEARCHES = *(slice(i, i + 1) for i in range(0, 40, 7)), slice(4, 13), slice(20, 40, 4)
"""The scans of each search in a drive."""
_MORE_SEARCHES = slice(0, 15, 3), slice(14, 24, 2), slice(25, 40, 3)
"""On a wrong map, where several scans that happen to fit are rare, and costly."""
_SCANS = 40
_RANKER_DECAY, _VERIFIER_DECAY = 1e-4, 3e-5


@dataclass(frozen=True, eq=False)
class Trial:
    """One update."""

    kind: str
    candidates: Candidates
    truth: Array | None
    """None on another building's map."""


def calibration_drives(studio: Studio, kind: str, index: int, seed: int) -> list[Drive]:
    """Three drives in a building, each with its own lidar and map. Some maps are not a lidar's."""
    rng = np.random.default_rng([_CALIBRATION, seed, list(KINDS).index(kind), index])
    building, last = studio.generate(rng, kind), ("plan", "lidar", "depth", "lidar")[index % 4]
    return [simulate_scans(rng, building, style, _SCANS) for style in ("lidar", "lidar", last)]


@torch.inference_mode()
def trials_on(kind: str, occupancy: OccupancyMap, own: Drive, *others: Drive) -> Iterator[Trial]:
    """Searches by the drive that the map is of, and by drives in other buildings."""
    atlas = Atlas([Floor(occupancy)], torch.device("cpu"))
    lattice = Lattice([atlas.floors[0].grid], atlas.device)
    bayes = Filter(lattice, DEFAULTS, DEFAULTS.filter.scan_budget)
    matcher = ScanMatcher(atlas, DEFAULTS)
    for drive in (own, *others):
        for search in _SEARCHES if drive is own else _SEARCHES + _MORE_SEARCHES:
            state, pairs = bayes.initial, zip(drive.scans[search], drive.truth[search], strict=True)
            usable = [pair for pair in pairs if not LidarHealth().after(pair[0]).fault]
            for index, (scan, truth) in enumerate(usable):
                measured = [measure_scans([scan], scan, np.zeros(3), atlas, DEFAULTS.scan)]
                state = bayes.update(bayes.predict(state, measured), measured)
                if (
                    search in _MORE_SEARCHES
                    or index % 4 == 0 < index
                    or index + 1 in (2, len(usable))
                ):
                    found = matcher.candidates(state.belief, matcher.window(state))
                    yield Trial(kind, found, truth if drive is own else None)


def gather(buildings: Sequence[tuple[str, list[Drive]]], progress: Progress) -> list[Trial]:
    """Each map is searched by its own drive, and by one from another building."""
    trials: list[Trial] = []
    for index in progress(range(len(buildings)), "Searching"):
        kind, drives = buildings[index]
        # The building before is of another kind. The one a round before is of the same.
        strangers = [buildings[(index - back) % len(buildings)][1] for back in (1, len(KINDS))]
        for number, drive in enumerate(drives):
            stranger = strangers[number % 2]
            others = [] if stranger is drives else [stranger[number]]
            trials += trials_on(kind, drive.occupancy, drive, *others)
    return trials


def calibrate(trials: Sequence[Trial]) -> tuple[dict[str, Perceptron], list[str]]:
    """The perceptrons, and a Markdown table in which each kind is judged by fits without it."""
    kinds, logits = np.array([trial.kind for trial in trials]), np.empty(len(trials))
    right = np.empty(len(trials), bool)
    for fold in folds(kinds):
        held = np.isin(kinds, fold)
        learned = _fit(list(compress(trials, ~held)))
        features, margins, right[held] = _matches(compress(trials, held), learned["scan_ranker"])
        pairs = zip(learned["scan_verifier"](features), margins, strict=True)
        logits[held] = [bounded(log_odds, margin, DEFAULTS.verifier) for log_odds, margin in pairs]
    own = np.array([trial.truth is not None for trial in trials])
    lines = [f"| Odds | Fixed, of {own.sum()} | False | Fixes on a wrong map, of {(~own).sum()} |"]
    lines.append("|---|---|---|---|")
    for odds in (10, 30, 100, 300, 1000):
        fixes = logits > np.log(odds)
        counts = (fixes & right).sum(), (fixes & own & ~right).sum(), (fixes & ~own).sum()
        lines.append(f"| {odds} | {100 * counts[0] / own.sum():.1f}% | {counts[1]} | {counts[2]} |")
    return _fit(trials), lines


def _fit(trials: Sequence[Trial]) -> dict[str, Perceptron]:
    lists = [
        (trial.candidates.features, planar.is_near(trial.candidates.poses[:, -1], trial.truth))
        for trial in trials
        if trial.truth is not None
    ]
    ranker = fit_ranker([each for each in lists if each[1].any()], _RANKER_DECAY)
    features, _, right = _matches(trials, ranker)
    return {
        "scan_ranker": ranker,
        "scan_verifier": fit_classifier(features, right, _VERIFIER_DECAY),
    }


def _matches(trials: Iterable[Trial], ranker: Perceptron) -> tuple[Array, Array, Array]:
    """The features and the margin of each trial's best hypothesis, and whether that is right."""
    rows = []
    for trial in trials:
        ranking = Ranking(found := trial.candidates, ranker(found.features))
        pose = found.poses[ranking.leaders[0], -1]
        right = trial.truth is not None and planar.is_near(pose, trial.truth)
        rows.append((ranking.features, ranking.margin, right))
    features, margins, rights = map(np.array, zip(*rows, strict=True))
    return features, margins, rights
