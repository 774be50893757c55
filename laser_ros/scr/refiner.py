"""Poses from a taught site: scene coordinates propose, LASER gates, and landmarks finish."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.estimate import Finding, Stage
from laser_ros.scr.head import ALPHA, FOCAL_PX
from laser_ros.scr.keypoints import Keypoints, find_keypoints
from laser_ros.scr.site import Site
from laser_ros.scr.solving import Matches, Solution, polish, propose
from laser_ros.sensors.frame import Frame

_CANDIDATES = 3
_PATCH_TOLERANCE, _POINT_SIGMA_M = 0.07, 0.02
_LEAST_PATCH_SHARE = 0.25
_SCR_FLOOR = np.diag([0.04, 0.04, 0.01]) ** 2
_SEARCH_RADIUS, _WIDER_RADIUS, _FINAL_RADIUS = 0.1, 0.3, 0.015
_LEAST_LANDMARKS, _CONVINCING = 12, 20
_LEAST_ODDS = 30.0
_RIVAL = 0.6
"""A solution with this share of the best one's inliers leaves the question open."""


def scene_matches(site: Site, tokens: Tensor, rays: Array, confident: bool = True) -> Matches:
    """The more confident half of the patches with their points in the map, or else all alike."""
    points, log_confidence = (
        part.cpu().numpy() for part in site.head(site.head.features(tokens))[:2]
    )
    kept = np.argsort(-log_confidence)[: len(rays) // 2]
    if not confident:
        kept, log_confidence = np.arange(len(rays)), np.full(len(rays), -1.0)
    # The error that a confidence predicts is a mean, which outliers swell.
    sigmas = np.hypot(0.3 * ALPHA / FOCAL_PX * np.exp(-log_confidence[kept]), 0.005).clip(max=0.05)
    covariances = np.broadcast_to(_POINT_SIGMA_M**2 * np.eye(3), (len(kept), 3, 3))
    return Matches(rays[kept], points[kept] + site.origin, sigmas, covariances)


def coarse_solutions(site: Site, matches: Matches, mounting: Array) -> list[Solution]:
    """PnP with RANSAC on scene coordinates, best first."""
    stances = propose(matches, mounting, _PATCH_TOLERANCE, _CANDIDATES)
    return _leaders([polish(matches, mounting, stance, site.wobble, 2) for stance in stances], 0.3)


def refine(
    site: Site,
    frame: Frame,
    matches: Matches,
    guesses: list[Array],
    allowed: Callable[[Array], bool],
) -> list[Finding]:
    """The poses of the base that the site supports and LASER allows, best first.

    `guesses` are LASER's own, best first.
    """
    mounting, keypoints = frame.base_from_camera, find_keypoints(frame)
    coarse = [each for each in coarse_solutions(site, matches, mounting) if allowed(each.pose)]
    starts = [each.stance for each in coarse] + [np.append(pose, np.zeros(3)) for pose in guesses]
    fine: list[Solution] = []

    def convincing() -> list[Solution]:
        return [each for each in fine if each.support >= _CONVINCING]

    def search(starts: list[Array], radius: float) -> None:
        for start in starts:
            if _is_new(start[:3], convincing()):
                solution = fit_landmarks(site, keypoints, start, mounting, radius)
                fine.extend([solution] if solution and allowed(solution.pose) else [])

    search(starts[: len(coarse) + 1], _SEARCH_RADIUS)
    if widened := not convincing():
        search(starts, _WIDER_RADIUS)
    if fine:
        return [_landmark_finding(site, each, widened) for each in _leaders(fine, _RIVAL)]
    return [
        _patch_finding(each, each.support / len(matches))
        for each in _leaders(coarse, _RIVAL)
        if each.support >= _LEAST_PATCH_SHARE * len(matches)
    ]


def fit_landmarks(
    site: Site, keypoints: Keypoints, start: Array, mounting: Array, radius: float
) -> Solution | None:
    """Only the wide search verifies: a narrow one would find agreeing matches by chance."""
    wide = site.landmarks.match(keypoints, start, mounting, radius)
    for stance in propose(wide, mounting, 0.008 + site.wobble[1:].max(), 1):
        first = polish(wide, mounting, stance, site.wobble, 3)
        if first.support >= _LEAST_LANDMARKS:
            narrow = site.landmarks.match(keypoints, first.stance, mounting, _FINAL_RADIUS)
            final = polish(narrow, mounting, first.stance, site.wobble, 1.5)
            return Solution(final.stance, final.covariance, first.support)
    return None


def _landmark_finding(site: Site, solution: Solution, widened: bool) -> Finding:
    """A dozen matches can agree on the wrong course of bricks, and more can in a wider search."""
    odds = 10 ** min(solution.support / (3 if widened else 2) - 5, 8)
    covariance = 4 * solution.covariance + np.diag(site.accuracy**2)
    return Finding(solution.pose, covariance, Stage.LANDMARKS, max(odds, _LEAST_ODDS))


def _patch_finding(solution: Solution, share: float) -> Finding:
    """Neighbouring patches err together, so their number says less than it seems to."""
    return Finding(
        solution.pose,
        16 * solution.covariance + _SCR_FLOOR,
        Stage.SCR,
        10 ** min(5 * share - 0.5, 2.5),
    )


def _is_new(pose: Array, solutions: list[Solution]) -> bool:
    return not any(planar.is_near(pose, solution.pose) for solution in solutions)


def _leaders(solutions: list[Solution], share: float) -> list[Solution]:
    """The distinct ones with at least this share of the most support, best first."""
    ranked = sorted(solutions, key=lambda solution: -solution.support)
    return [
        solution
        for rank, solution in enumerate(ranked)
        if solution.support >= share * ranked[0].support and _is_new(solution.pose, ranked[:rank])
    ]
