"""The lidar's refinement: the recent scans are matched at each of the belief's peaks."""

from typing import cast

import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.filter import State
from laser_ros.belief.grid import Belief
from laser_ros.belief.peaks import find_peaks
from laser_ros.estimate import Hypothesis, Stage
from laser_ros.maps.atlas import Atlas
from laser_ros.odometry import drift
from laser_ros.ranges.candidates import Candidates, Ranking
from laser_ros.ranges.matching import Ending, align, endings, information
from laser_ros.ranges.scan_measurement import ScanMeasurement
from laser_ros.settings import Sensor, Settings

_START_SIGMAS = np.array([0.3, 0.3, 0.15])
_LEAST_STEP_SIGMAS = np.array([0.03, 0.03, 0.02])
_MOST_HYPOTHESES = 6
_LEAST_MASS = 1e-9

Window = tuple[list[ScanMeasurement], Array]
"""The scans that are matched, oldest first, and what each is worth."""


class ScanMatcher:
    """Scans are far sharper than the grid, so the peaks are ranked anew by how their beams end."""

    def __init__(self, atlas: Atlas, settings: Settings) -> None:
        self._atlas, self._settings = atlas, settings

    def window(self, state: State) -> Window:
        """The newest scan and a few from further back, with what each adds to the later ones."""
        *earlier, newest = cast(list[ScanMeasurement], state.tracks[Sensor.SCAN].measurements)
        scans, worths, limits = [newest], [1.0], self._settings.matching
        for scan in reversed(earlier):
            if len(scans) == limits.window:
                break
            if (novelty := scan.novelty(scans)) >= limits.least_novelty:
                scans.append(scan)
                worths.append(novelty)
        return scans[::-1], np.array(worths[::-1])

    def candidates(self, belief: Belief, window: Window) -> Candidates:
        """Each scan starts where odometry leads from the match of the one before."""
        limits, (scans, worths) = self._settings.matching, window
        peaks = find_peaks(belief, limits.candidates, limits.peak_scale)
        kept = peaks.masses >= _LEAST_MASS * peaks.masses[0]
        floors, poses, last = peaks.floors[kept], peaks.poses[kept], scans[-1]
        matched, outlines = np.empty((len(poses), len(scans), 3)), np.empty((len(scans), 3))
        metres = np.empty((len(poses), len(scans), 3, len(Ending)))
        straight, alike = np.zeros(len(poses)), np.zeros(len(poses), complex)
        for index, scan in enumerate(scans):
            step = planar.between(last.odom_from_eye, scan.odom_from_eye)
            beams = scan.beams.thinned(limits.beams)
            outlines[index] = (weightings := beams.weightings()).sum(axis=1)
            sigmas = self._step_sigmas(step) if index else _START_SIGMAS
            poses, last = planar.compose(poses, step), scan
            parts = np.empty((len(poses), len(beams), len(Ending)))
            for number in np.unique(floors):
                here, floor = floors == number, self._atlas.floors[number]
                poses[here] = align(floor, beams, poses[here], sigmas)
                parts[here] = endings(floor, beams, poses[here])
            matched[:, index], metres[:, index] = poses, weightings @ parts
            hits = worths[index] * parts[..., Ending.HIT] * beams.lengths
            straight += hits @ np.abs(beams.normals)
            alike += hits @ beams.normals**2 * np.exp(2j * poses[:, 2])
        # This is the least eigenvalue of the normals' scatter.
        constraints, area_m2 = (straight - np.abs(alike)) / 2, self._atlas.area_m2
        tallies = metres, outlines, constraints, worths
        return Candidates(floors, peaks.masses[kept], matched, *tallies, area_m2)

    def hypotheses(self, found: Candidates, ranking: Ranking, window: Window) -> list[Hypothesis]:
        """The best is matched with every beam."""
        leaders = ranking.leaders[:_MOST_HYPOTHESES]
        pose, covariance = self._polish(found, leaders[0], window[0])
        poses, floors = [pose, *found.poses[leaders[1:], -1]], found.floors[leaders].tolist()
        return [
            Hypothesis(each, covariance + ranking.spread, chance, Stage.SCAN, floor)
            for each, chance, floor in zip(poses, ranking.chances.tolist(), floors, strict=False)
        ]

    def through_share(self, state: State, guess: Hypothesis) -> float:
        """How much of the newest scan passes through the walls, once it is aligned near a guess."""
        floor = self._atlas.floors[guess.floor]
        scan = cast(ScanMeasurement, state.tracks[Sensor.SCAN].measurements[-1])
        beams, sigmas = scan.beams.thinned(self._settings.matching.beams), _START_SIGMAS
        (parts,) = endings(floor, beams, align(floor, beams, guess.pose[None], sigmas))
        return float(np.average(parts[:, Ending.THROUGH], weights=beams.lengths))

    def _step_sigmas(self, step: Array) -> Array:
        position, heading = drift(step, self._settings)
        return np.sqrt([position, position, heading]) + _LEAST_STEP_SIGMAS

    def _polish(
        self, found: Candidates, best: int, scans: list[ScanMeasurement]
    ) -> tuple[Array, Array]:
        """The pose by every beam, and its covariance."""
        limits, floor = self._settings.matching, self._atlas.floors[found.floors[best]]
        poses = found.poses[best].copy()
        poses[-1] = align(floor, scans[-1].beams, poses[-1:], _LEAST_STEP_SIGMAS)[0]
        covariance = np.diag([4.0, 4.0, 1.0])
        for index, (scan, pose) in enumerate(zip(scans, poses, strict=True)):
            if index:
                step = planar.between(poses[index - 1], pose)
                moved = Hypothesis(poses[index - 1], covariance, 1).carried(step)
                covariance = moved.covariance + np.diag(self._step_sigmas(step) ** 2)
            turn = planar.to_matrix(pose * (0, 0, 1))[:3, :3]
            hits = endings(floor, scan.beams, pose[None])[0, :, Ending.HIT]
            outline = turn @ information(scan.beams, hits) @ turn.T
            covariance = np.linalg.inv(
                np.linalg.inv(covariance) + outline / limits.outline_sigma_m**2
            )
        of_the_map = np.hypot(limits.least_sigmas, floor.error_m * np.array([1, 1, 0.25]))
        return poses[-1], covariance + np.diag(of_the_map**2)
