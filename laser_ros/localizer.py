"""Where the robot is, from its sensors, its odometry and the map of each floor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.features import features_of, site_features
from laser_ros.belief.filter import Filter, State
from laser_ros.belief.fit import Fit, Fitter
from laser_ros.belief.lattice import Lattice
from laser_ros.belief.modes import find_modes
from laser_ros.belief.posterior import to_posterior
from laser_ros.belief.prior import favour
from laser_ros.belief.ranking import led_with, ranked
from laser_ros.belief.sharpening import concentrated
from laser_ros.belief.verifier import Verdict, Verifier
from laser_ros.errors import LaserRosError
from laser_ros.estimate import Estimate, Hypothesis, Posterior, Prior, Stage
from laser_ros.laser.extensions.parts import fitter_for, floor_for
from laser_ros.laser.model import Model
from laser_ros.maps.atlas import Atlas
from laser_ros.maps.floor import Floor
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.measuring import Measurements, SensorModels
from laser_ros.odometry import Stamped, follows
from laser_ros.ranges.candidates import Ranking
from laser_ros.ranges.matcher import ScanMatcher
from laser_ros.readings import Readings, SensorHealth
from laser_ros.scr.relocalizer import Relocalizer
from laser_ros.scr.site import Site
from laser_ros.self_calibration import SelfCalibration
from laser_ros.sensors.frame import Frame
from laser_ros.sensors.raw_frames import AnyFrame
from laser_ros.settings import DEFAULTS, Settings
from laser_ros.waking import Start, prior_from, resumed


@dataclass(frozen=True, eq=False)
class _Outcome:
    """Of one belief, after an update. Poses are of the eye."""

    state: State
    modes: list[Hypothesis]
    verdict: Verdict


class Localizer:
    """Takes frames in order, from one thread.

    It keeps two beliefs: one of all sensors, and one without the lidar. So a lidar that is wrong,
    or sees what the map lacks, cannot spoil what the cameras have found. Both are over the eye: the
    point of the base under the first sensor of a search.
    """

    def __init__(
        self,
        maps: OccupancyMap | Sequence[OccupancyMap],
        model: Model | Site | None = None,
        settings: Settings = DEFAULTS,
    ) -> None:
        """Render each floor's rays. Only a camera needs a model, and a site brings its own.

        All runs on the model's device, or without one on the CPU.
        """
        maps = [maps] if isinstance(maps, OccupancyMap) else list(maps)
        if not maps:
            raise LaserRosError("There is no map: give one for each floor.")
        self._settings, self._site, self._floors = settings, None, range(len(maps))
        if isinstance(model, Site):
            self._site, model = Relocalizer(model, maps, settings.site), model.model
        floors = [floor_for(model, each) if model else Floor(each) for each in maps]
        atlas = Atlas(floors, model.device if model else torch.device("cpu"))
        lattice = Lattice([floor.grid for floor in floors], atlas.device)
        self._sensors = SensorModels(model, atlas, settings, bool(self._site))
        self._filter = Filter(lattice, settings, settings.filter.budget)
        self._scan_filter = Filter(lattice, settings, settings.filter.scan_budget)
        self._fitter = (
            fitter_for(model, atlas, settings) if model else Fitter(atlas.errors_m, settings)
        )
        self._matcher, self._atlas = ScanMatcher(atlas, settings), atlas
        self._verifier = Verifier(settings.verifier, model.verifier if model else {})
        self._health, self._start = SensorHealth(), Start(np.zeros(3))
        self._last_fix: tuple[Estimate, Readings] | None = None
        # A site was taught with the camera as TF has it, and has its errors built in.
        calibrates = settings.self_calibration.enabled and not self._site
        self._calibration = SelfCalibration(settings, calibrates)
        self.reset()

    def reset(self, *priors: Prior) -> None:
        """Forget all evidence of the pose, and start from any priors.

        What is known of faulty sensors, and of how the camera is mounted, stays.
        """
        if any(prior.hypothesis.floor not in self._floors for prior in priors):
            raise LaserRosError(
                "The initial pose is on a floor that has no map. They count from 0."
            )
        self._priors = priors
        self._calibration.restart(next((p.calibration for p in priors if p.calibration), None))
        self._frame: Stamped | None = None
        self._state = self._scan_state = self._filter.initial
        self._measured = Measurements()
        self._outcome: _Outcome | None = None

    def take_over(self, earlier: "Localizer") -> None:
        """Go on from another's fix, on an edited copy of its maps. The next update verifies it."""
        self._health, self._calibration = earlier._health, earlier._calibration
        if [f.semantic for f in self._atlas.floors] == [f.semantic for f in earlier._atlas.floors]:
            self._start, self._frame = earlier._start, earlier._frame
            self._state = resumed(earlier._state, self._filter.initial, self._atlas, self._settings)
            self._scan_state = resumed(
                earlier._scan_state, self._filter.initial, self._atlas, self._settings
            )

    @torch.inference_mode()
    def update(self, frame: AnyFrame, *others: AnyFrame) -> Estimate:
        """Take in the frames of all sensors. Estimates the base at `frame`'s stamp."""
        readings = self._read([frame, *others])
        last, measured = self._measured, self._sensors.measure(readings, self._eye, self._measured)
        self._measured = measured
        if self._outcome is None or vars(measured) != vars(last):
            if cameras := measured.without_scan:
                self._state = self._filter.update(
                    self._filter.predict(self._state, cameras), cameras
                )
            if measured.scan:
                every, bayes = [*cameras, measured.scan], self._scan_filter
                self._scan_state = bayes.update(bayes.predict(self._scan_state, every), every)
            self._outcome = outcome = self._decide(measured)
            modes = led_with(outcome.modes, outcome.verdict.probability)
            self._hypotheses = on_base = tuple(m.carried(planar.invert(self._eye)) for m in modes)
            if seen := measured.camera:
                calibration = self._calibration
                self._hypotheses = tuple(calibration.widened(m, seen.measurement) for m in on_base)
                if outcome.verdict.reason is None:
                    calibration.learn(on_base[0], seen.measurement, seen.views)
        return self._estimate(self._outcome.verdict, readings)

    def posterior(self, floor: int | None = None) -> Posterior:
        """The belief after the last update, on one floor: by default that of the best guess."""
        outcome, belief = self._outcome, self._state.belief
        if outcome:
            best, belief = outcome.modes[0], outcome.state.belief
            floor = best.floor if floor is None else floor
            if outcome.state is self._scan_state and outcome.verdict.reason is None:
                belief = concentrated(
                    belief, [replace(best, probability=outcome.verdict.probability)]
                )
        return to_posterior(belief, floor or 0, planar.invert(self._eye))

    def rays(self) -> Array:
        """[rays, 2]: where the network thinks that the last image's rays end, from the base."""
        if not (self._sensors.camera and self._measured.camera):
            return np.zeros((0, 2))
        ends = self._sensors.camera.ray_ends(self._measured.camera.measurement)
        return planar.compose(self._eye, ends)[:, :2]

    def last_fix(self) -> Prior | None:
        """The last verified pose and what the cameras saw there, for `reset` after a restart."""
        if not (last := self._last_fix):
            return None
        return prior_from(last[0].best, last[1].views, last[0].calibration)

    @property
    def verdict(self) -> Verdict | None:
        """On the last update."""
        return self._outcome.verdict if self._outcome else None

    @property
    def _eye(self) -> Array:
        return self._start.base_from_eye

    def _read(self, frames: Sequence[AnyFrame]) -> Readings:
        """Sort out the frames, and start a search unless odometry links them to the last."""
        images = self._calibration.corrected([each for each in frames if isinstance(each, Frame)])
        readings = Readings(frames, images, self._health, bool(self._site))
        self._health = readings.health
        if readings.discredits_scans:
            self._scan_state, self._last_fix = self._filter.initial, None
        if not readings.sensors:
            raise LaserRosError(readings.faults[0].message)
        if not (self._frame and follows(frames[0], self._frame)):
            begin = self._start.next if self._frame else partial(Start.at, priors=self._priors)
            self._start = begin(frames[0], readings.eye())
            self.reset()
            initial = self._start.state(self._filter.initial, self._settings.prior)
            self._state = self._scan_state = initial
        self._frame = frames[0]
        return readings

    def _decide(self, measured: Measurements) -> _Outcome:
        """Refine and verify the lidar's belief and, unless that gives a fix, the other."""
        by_scan = self._by_scan(measured) if measured.scan else None
        if by_scan and not (by_scan.verdict.reason and measured.without_scan):
            return by_scan
        by_cameras = self._by_cameras(measured)
        if by_scan is None:
            return by_cameras
        through = 0.0
        if by_cameras.verdict.reason is None:
            through = self._matcher.through_share(self._scan_state, by_cameras.modes[0])
        verdict, is_scans = self._verifier.arbitrate(by_scan.verdict, by_cameras.verdict, through)
        return replace(by_scan if is_scans else by_cameras, verdict=verdict)

    def _by_scan(self, measured: Measurements) -> _Outcome:
        state, matcher, verifier = self._scan_state, self._matcher, self._verifier
        window = scans, _ = matcher.window(state)
        found = matcher.candidates(state.belief, window)
        places = found.floors, found.poses[:, -1]
        odds = verifier.weigh(found.features, self._fitter.cameras_surplus(*places, state))
        guesses = self._start.guesses(state, self._settings)
        guesses += [state.leader] if state.tracking and state.leader else []
        ranking = Ranking(found, odds + favour(*places, guesses, self._settings.prior))
        modes = best, *_ = matcher.hypotheses(found, ranking, window)
        headings = self._fitter.turning(best, state, scans[-1].beams.origins.mean())
        verdict = verifier.verify_match(best, ranking.features, ranking.margin, headings, state)
        if self._site and (seen := measured.camera) and verdict.reason is None:
            modes = [self._site.polish(best, seen.views, seen.tokens, self._eye), *modes[1:]]
        self._scan_state = replace(state.led_by(best), tracking=verdict.tracking)
        return _Outcome(self._scan_state, modes, verdict)

    def _by_cameras(self, measured: Measurements) -> _Outcome:
        state, fitter = self._state, self._fitter
        belief, landmarks, modes = state.belief, None, find_modes(state.belief)
        fit, rival, modes = ranked(modes, lambda m: self._fit(m, state), self._settings.fit)
        if seen := measured.camera:
            belief, modes = self._start.recognize(belief, modes, seen.views, self._settings.prior)
            if self._site:
                found = self._site.refine(belief, modes, seen.views, seen.tokens, self._eye)
                belief, modes, landmarks = found
        state = state.led_by(best := modes[0])
        if best.stage is Stage.LASER:
            # A weak solution of a site may have moved the lead to a mode that was not fitted.
            fit = fit if best.is_near(fit.hypothesis) else fitter.check(best, state)
            fit = replace(fit, hypothesis=best)
            features = features_of(fit, rival, fitter.rays(fit, state), state, self._atlas)
            area_m2 = self._atlas.floors[best.floor].area_m2
            verdict = self._verifier.verify(fit, features, state, area_m2)
        else:
            exact = fitter.check(best, state)
            if landmarks is not None:
                landmarks = site_features(landmarks, exact, fit, state.belief)
            verdict = self._verifier.verify_solution(best, exact, landmarks)
        # A solution that is no fix must not add to itself, frame after frame.
        kept = state.belief if verdict.reason else belief
        self._state = replace(state, belief=kept, tracking=verdict.tracking)
        return _Outcome(replace(self._state, belief=belief), modes, verdict)

    def _fit(self, mode: Hypothesis, state: State) -> Fit:
        return self._fitter.fit(mode, state)

    def _estimate(self, verdict: Verdict, readings: Readings) -> Estimate:
        estimate = Estimate(
            readings.reference.stamp_ns,
            self._hypotheses,
            verdict.reason,
            readings.sensors,
            (*readings.faults, *verdict.faults),
            self._calibration.calibration,
        )
        if estimate.localized:
            self._last_fix = estimate, readings
        return estimate
