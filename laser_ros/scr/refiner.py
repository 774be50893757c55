"""Poses from a taught site: scene coordinates propose, LASER gates, and landmarks finish."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.estimate import Hypothesis, Stage
from laser_ros.scr.head import ALPHA, FOCAL_PX
from laser_ros.scr.keypoints import Keypoints, find_keypoints
from laser_ros.scr.site import Site
from laser_ros.scr.solving import Matches, Solution, polish, propose
from laser_ros.sensors.frame import Frame

_CANDIDATES = 3
_PATCH_TOLERANCE, _POINT_SIGMA_M = 0.07, 0.02
_LEAST_PATCH_SHARE = 0.5
_SCR_FLOOR = np.diag([0.04, 0.04, 0.01]) ** 2
_SEARCH_RADIUS, _FINAL_RADIUS = 0.1, 0.015
_LEAST_LANDMARKS = 12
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
    site: Site, frame: Frame, matches: Matches, guess: Array, allowed: Callable[[Array], bool]
) -> list[Hypothesis]:
    """The poses of the base that the site verifies and LASER allows, best first.

    `guess` is LASER's own best. The probabilities are left for the belief to fill in.
    """
    mounting, keypoints = frame.base_from_camera, find_keypoints(frame)
    coarse = [each for each in coarse_solutions(site, matches, mounting) if allowed(each.pose)]
    fine: list[Solution] = []
    for start in [*(each.stance for each in coarse), np.concatenate([guess, np.zeros(3)])]:
        if _is_new(start[:3], fine):
            solution = fit_landmarks(site, keypoints, start, mounting)
            fine += [solution] if solution and allowed(solution.pose) else []
    if fine:
        floor = np.diag(site.accuracy**2)
        return [
            Hypothesis(each.pose, 4 * each.covariance + floor, 1, Stage.LANDMARKS)
            for each in _leaders(fine, _RIVAL)
        ]
    return [
        Hypothesis(each.pose, 16 * each.covariance + _SCR_FLOOR, 1, Stage.SCR)
        for each in _leaders(coarse, _RIVAL)
        if coarse[0].support >= _LEAST_PATCH_SHARE * len(matches)
    ]


def fit_landmarks(
    site: Site, keypoints: Keypoints, start: Array, mounting: Array
) -> Solution | None:
    """Only the wide search verifies: a narrow one would find agreeing matches by chance."""
    wide = site.landmarks.match(keypoints, start, mounting, _SEARCH_RADIUS)
    for stance in propose(wide, mounting, 0.008 + site.wobble[1:].max(), 1):
        first = polish(wide, mounting, stance, site.wobble, 3)
        if first.support >= _LEAST_LANDMARKS:
            narrow = site.landmarks.match(keypoints, first.stance, mounting, _FINAL_RADIUS)
            final = polish(narrow, mounting, first.stance, site.wobble, 1.5)
            return Solution(final.stance, final.covariance, first.support)
    return None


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
