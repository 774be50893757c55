"""The poses that a site supports: first by scene coordinates, and then by landmarks."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from torch import Tensor

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.estimate import Finding, Stage
from laser_ros.scr.agreement import agreement, familiarity
from laser_ros.scr.head import ALPHA, FOCAL_PX
from laser_ros.scr.keypoints import Keypoints, find_keypoints
from laser_ros.scr.site import Site
from laser_ros.scr.solving import Matches, Solution, polish, propose
from laser_ros.sensors.frame import Frame
from laser_ros.settings import DEFAULTS, SiteSettings


class PoseSearch:
    """Poses are of the base."""

    def __init__(self, site: Site, settings: SiteSettings = DEFAULTS.site) -> None:
        self._site, self._settings = site, settings

    def scene_matches(self, tokens: Tensor, rays: Array, confident: bool = True) -> Matches:
        """The more confident half of the patches with their points in the map, or else all."""
        head = self._site.head
        points, log_confidence = (part.cpu().numpy() for part in head(head.features(tokens))[:2])
        kept = np.argsort(-log_confidence)[: len(rays) // 2]
        if not confident:
            kept, log_confidence = np.arange(len(rays)), np.full(len(rays), -1.0)
        # The error that a confidence predicts is a mean, which outliers swell.
        errors = 0.3 * ALPHA / FOCAL_PX * np.exp(-log_confidence[kept])
        covariance = self._settings.point_sigma_m**2 * np.eye(3)
        return Matches(
            rays[kept],
            points[kept] + self._site.origin,
            np.hypot(errors, 0.005).clip(max=0.05),
            np.broadcast_to(covariance, (len(kept), 3, 3)),
        )

    def coarse_solutions(self, matches: Matches, mounting: Array) -> list[Solution]:
        """PnP with RANSAC on scene coordinates, best first."""
        limits, sigmas = self._settings, self._site.mounting_sigmas
        starts = propose(matches, mounting, limits.patch_tolerance, limits.candidates)
        return _leaders([polish(matches, mounting, start, sigmas, 2) for start in starts], 0.3)

    def find(
        self, frame: Frame, matches: Matches, guesses: list[Array], allowed: Callable[[Array], bool]
    ) -> list[Finding]:
        """The poses that the site supports and the belief allows. `guesses` are its modes."""
        limits, mounting, keypoints = self._settings, frame.base_from_camera, find_keypoints(frame)
        coarse = [each for each in self.coarse_solutions(matches, mounting) if allowed(each.pose)]
        starts = [each.pose_6d for each in coarse] + [np.append(p, np.zeros(3)) for p in guesses]
        repeats = self._site.repetition > limits.most_repetition
        fine: dict[Solution, Callable[[], Array]] = {}

        def convincing() -> list[Solution]:
            return [each for each in fine if each.support >= limits.convincing_landmarks]

        def search(starts: list[Array], radius: float) -> None:
            for start in starts:
                if _is_new(start[:3], convincing()):
                    fitted = self._fit_landmarks(keypoints, start, mounting, radius)
                    fine.update([fitted] if fitted and allowed(fitted[0].pose) else [])

        search(starts[: len(coarse) + 1], limits.search_radius)
        if widened := not convincing():
            search(starts, limits.wider_radius)

        def features(solution: Solution) -> Array | None:
            if not repeats and solution.support >= limits.unmistakable_landmarks:
                return None
            rival = next((p for p in guesses if not planar.is_near(p, solution.pose)), None)
            landmarks = self._site.landmarks
            known = 3.0 if rival is None else familiarity(landmarks, keypoints, rival, mounting)
            return np.array([np.log(solution.support), widened, *fine[solution](), known])

        if fine:
            leaders = _leaders(list(fine), limits.rival_share)
            return [self._by_landmarks(each, widened, features(each)) for each in leaders]
        if repeats:  # Patches alone do not tell a copy.
            return []
        return [
            self._by_patches(each, each.support / len(matches))
            for each in _leaders(coarse, limits.rival_share)
            if each.support >= limits.least_patch_share * len(matches)
        ]

    def _fit_landmarks(
        self, keypoints: Keypoints, start: Array, mounting: Array, radius: float
    ) -> tuple[Solution, Callable[[], Array]] | None:
        """Only the wide search verifies: a narrow one would find agreeing matches by chance.

        The function gives the solution's `agreement`.
        """
        limits, landmarks, sigmas = self._settings, self._site.landmarks, self._site.mounting_sigmas
        wide = landmarks.match(keypoints, start, mounting, radius)
        for pose_6d in propose(wide, mounting, 0.008 + sigmas[1:].max(), 1):
            first = polish(wide, mounting, pose_6d, sigmas, 3)
            if first.support >= limits.least_landmarks:
                narrow = landmarks.match(keypoints, first.pose_6d, mounting, limits.final_radius)
                final = polish(narrow, mounting, first.pose_6d, sigmas, 1.5)
                features = partial(agreement, landmarks, keypoints, narrow, final, mounting)
                return replace(final, inliers=first.inliers), features
        return None

    def _by_landmarks(self, solution: Solution, widened: bool, features: Array | None) -> Finding:
        """A dozen matches can agree on the wrong course of bricks, and more in a wider search."""
        odds = max(
            10 ** min(solution.support / (3 if widened else 2) - 5, 8), self._settings.least_odds
        )
        covariance = 4 * solution.covariance + np.diag(self._site.accuracy**2)
        return Finding(solution.pose, covariance, Stage.LANDMARKS, odds, features)

    def _by_patches(self, solution: Solution, share: float) -> Finding:
        """Neighbouring patches err together, so their number says less than it seems to."""
        covariance = 16 * solution.covariance + np.diag(self._settings.least_sigmas) ** 2
        return Finding(solution.pose, covariance, Stage.SCR, 10 ** min(5 * share - 0.5, 2.5))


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
