"""Fitting the perceptron that verifies a site's poses, in half-taught buildings that repeat."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError
from laser_ros.estimate import Stage
from laser_ros.evaluation.outcomes import compare, percent
from laser_ros.laser.model import Model
from laser_ros.localizer import Localizer
from laser_ros.perceptron import Perceptron
from laser_ros.research.perceptrons import fit_classifier, folds
from laser_ros.research.simulation.driving import Drive
from laser_ros.research.simulation.revisit import simulate_half_taught
from laser_ros.research.simulation.studio import Studio
from laser_ros.research.workers import Workers
from laser_ros.scr.site import Site
from laser_ros.settings import DEFAULTS, Settings, SiteSettings
from laser_ros.teaching.budget import Budget
from laser_ros.teaching.keyframes import Keyframes
from laser_ros.teaching.teacher import Teacher
from laser_ros.teaching.workspace import Workspace

_CALIBRATION = 8
_KINDS = "shop", "warehouse", "office", "shop", "hall", "lab", "shop", "hospital", "home"
_FRAMES = 70, 40
_BUDGET = Budget(views=1, anchors=4000, batch=512, steps=60, rounds=1)
"""The head only proposes poses, and no feature comes from it."""
_DECAY = 1e-3
_JUDGING_ALL = Settings(site=SiteSettings(unmistakable_landmarks=math.inf))


@dataclass(frozen=True, eq=False)
class Trial:
    """One frame whose best guess came from landmarks."""

    kind: str
    features: Array
    is_right: bool
    is_taught: bool


def half_taught(studio: Studio, index: int, seed: int) -> tuple[str, tuple[Drive, Drive, Drive]]:
    """The kind of a building of its own, and its drives."""
    kind, rng = _KINDS[index % len(_KINDS)], np.random.default_rng([_CALIBRATION, seed, index])
    return kind, simulate_half_taught(studio, rng, kind, _FRAMES)


def quick_site(model: Model, drive: Drive) -> Site:
    """With all its landmarks, but a small head and the model as it is."""
    keyframes = Keyframes.of(zip(drive.frames, drive.truth, strict=True))
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder, "steps"), "")
        teacher = Teacher(model, keyframes, _BUDGET, workspace, lambda items, _: items)
        return teacher.site(teacher.train_head(None), drive.occupancy)


def trials_of(kind: str, site: Site, taught: Drive, elsewhere: Drive) -> Iterator[Trial]:
    """Each frame on its own."""
    localizer = Localizer(taught.occupancy, site, _JUDGING_ALL)
    for drive in (taught, elsewhere):
        for frame, truth in zip(drive.frames, drive.truth, strict=True):
            estimate, verdict = localizer.update(frame), localizer.verdict
            if estimate.best.stage is Stage.LANDMARKS and verdict and verdict.features is not None:
                yield Trial(kind, verdict.features, compare(estimate, truth).right, drive is taught)


def fit(trials: Sequence[Trial]) -> dict[str, Perceptron]:
    """The odds of a right pose."""
    features, right = np.array([t.features for t in trials]), np.array([t.is_right for t in trials])
    return {"site": fit_classifier(features, right, _DECAY)}


def report(trials: Sequence[Trial]) -> Iterator[str]:
    """A Markdown table for multiples of `site_odds`, by fits that left each kind out."""
    right, taught = np.array([(each.is_right, each.is_taught) for each in trials]).T
    features, log_odds = np.array([each.features for each in trials]), np.zeros(len(trials))
    for kinds in folds(each.kind for each in trials):
        judge = fit([each for each in trials if each.kind not in kinds])["site"]
        left_out = np.isin([each.kind for each in trials], kinds)
        log_odds[left_out] = judge(features[left_out])
    yield (
        f"| Odds | Right where taught, of {(right & taught).sum()} | All right, of {right.sum()} "
        f"| Wrong, of {(~right).sum()} |\n|---|---|---|---|"
    )
    for odds in DEFAULTS.verifier.site_odds * np.array([0.1, 0.3, 1, 3, 10]):
        passed = log_odds > np.log(odds)
        shares = f"{percent(passed[right & taught])}% | {percent(passed[right])}%"
        yield f"| {odds:g} | {shares} | {passed[~right].sum()} |"


def calibrate(
    workers: Workers, buildings: int, seed: int
) -> tuple[dict[str, Perceptron], list[str]]:
    """The perceptron from so many buildings, and its `report`."""
    trials = workers.map(partial(_trials_in, seed=seed), range(buildings), "Teaching sites")
    return fit(trials), list(report(trials))


def _trials_in(model: Model, studio: Studio, index: int, seed: int) -> list[Trial]:
    kind, (first, *later) = half_taught(studio, index, seed)
    try:
        return list(trials_of(kind, quick_site(model, first), *later))
    except LaserRosError:  # It is too bare to be taught.
        return []
