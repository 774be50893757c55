"""The thread that runs the localizer, so that the executor never waits for it."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from laser_ros.errors import LaserRosError, one_line
from laser_ros.estimate import Estimate, Fault, Prior
from laser_ros.handover.fix import Fix
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.odometry import odom_pose
from laser_ros.ros.health import Health
from laser_ros.ros.keeper import Keeper
from laser_ros.ros.pacing import can_wait
from laser_ros.ros.parameters import Parameters
from laser_ros.sensors.frame_sets import FrameSet, RawFrames, newest
from laser_ros.sensors.raw_frames import AnyFrame, RawFrame
from laser_ros.settings import Sensor

if TYPE_CHECKING:
    from laser_ros.localizer import Localizer

_MOST_FAILURES = 3
"""In a row. The last ends the process."""


@dataclass(frozen=True, eq=False)
class Floors:
    """The maps that the localizer searches, with their paths as given."""

    maps: Sequence[OccupancyMap]
    names: Sequence[str]
    frame_id: str


@dataclass(frozen=True, eq=False)
class Answer:
    """An estimate, with what it was made from."""

    estimate: Estimate
    frame: AnyFrame
    """The one that gave the stamp."""
    floors: Floors

    @property
    def best(self) -> Fix:
        """The best guess, whether or not it is localized."""
        return Fix(self.estimate.stamp_ns, self.estimate.best, odom_pose(self.frame))


Prepare = Callable[[Answer, "Localizer"], Iterator[Callable[[], None]]]
"""Builds an answer's messages one by one, and yields the calls that publish them."""


def load_localizer(parameters: Parameters) -> Callable[[Sequence[OccupancyMap]], "Localizer"]:
    """Load the model, and return what makes a localizer of it on given maps."""
    # Importing torch takes seconds, in which the node must already answer.
    from laser_ros.localizer import Localizer
    from laser_ros.scr.site import load_site_or_model

    model = None
    if parameters.rigs[0].reads(Sensor.CAMERA):
        model = load_site_or_model(
            parameters.site, parameters.model, parameters.backbone, parameters.device
        )
    return partial(Localizer, model=model, settings=parameters.settings)


class Worker(threading.Thread):
    """Keeps only the newest maps and each sensor's newest frame."""

    def __init__(
        self, parameters: Parameters, health: Health, prepare: Prepare, notify: Callable[[], None]
    ) -> None:
        """`notify` is called on this thread whenever it has changed `answer`."""
        super().__init__(name="localizer", daemon=True)
        self._parameters, self._health = parameters, health
        self._prepare, self._notify = prepare, notify
        self._changed = threading.Condition()
        self._floors: Floors | None = None
        self._raw_frames: RawFrames = ()
        self._last: RawFrame | None = None
        self._due_s = 0.0
        self._era = 0
        """Rises with each `forget`. Work that began in an earlier one is thrown away."""
        self._stopping = False
        self._priors = list(filter(None, [parameters.initial_pose]))
        self._remembered: list[Prior] = []
        """Both are for the next search that gets a frame."""
        self._keeper: Keeper | None = None
        self.answer: Answer | None = None
        """The newest, unless it has been forgotten since."""
        self.keeps_fix = False
        """Whether the last fix is on its way to an edited map."""
        self._earlier: Localizer | None = None
        """The one that gave the last answer."""
        self.watching = False
        """Whether a filter has taken over."""

    def forget(self) -> None:
        """Drop the belief and the work in flight. None of it is published after this call."""
        with self._changed:
            self._era, self.keeps_fix = self._era + 1, False
            self._raw_frames, self._last, self.answer = (), None, None
            self._health.estimate, self._health.floor = None, ""
            self._changed.notify()

    def start_from(self, *priors: Prior) -> None:
        """`forget`, and let the next search begin with these priors and no others."""
        with self._changed:
            self.forget()
            self._priors, self._remembered = list(priors), []

    def set_floors(self, floors: Floors | None, is_edit: bool) -> None:
        """Go on with the images that are waiting: afresh, unless the maps were only edited."""
        with self._changed:
            waiting, answer = self._raw_frames, self.answer
            keeps_fix = is_edit and bool(self.keeps_fix or (answer and answer.estimate.localized))
            self.forget()
            self.keeps_fix = keeps_fix
            self._floors, self._raw_frames, self._health.map_error = floors, waiting, ""
            self._health.preparing = self._health.preparing or "Taking a new map."

    def submit(self, raw_frames: RawFrames) -> bool:
        """Replace these sensors' frames that are waiting. Returns whether there is no hurry."""
        period_s = self._parameters.watch_period
        with self._changed:
            was_empty, self._raw_frames = (
                not self._raw_frames,
                newest((*self._raw_frames, *raw_frames)),
            )
            # One that can wait is answered only if the sensors fall silent after it.
            waits = can_wait(self._raw_frames[0], self._last, period_s, self.watching)
            self._due_s = time.monotonic() + period_s * waits
            if was_empty or not waits:
                self._changed.notify()
        return waits

    def skip(self, reason: str) -> None:
        """Record that a frame gave no answer."""
        with self._changed:
            self._health.image_error = reason
            self._health.images_skipped += 1

    def stop(self) -> None:
        """Save the last pose, and ask the thread to end. Nothing is published after this call."""
        with self._changed:
            self._stopping = True
            self.forget()
        if self._keeper:
            self._keeper.write()

    def run(self) -> None:
        health = self._health
        try:
            make_localizer = load_localizer(self._parameters)
        except LaserRosError as error:
            health.setup_error = str(error)
            return
        while not self._stopping:
            floors = self._floors
            health.preparing = "Waiting for a map. Start map_server, or set the parameter map."
            if floors is not None:
                health.preparing = "Rendering the map's rays."
                try:
                    self._serve(make_localizer(floors.maps), floors)
                except LaserRosError as error:
                    with self._changed:
                        if self._is_current(floors):
                            health.map_error = str(error)
            with self._changed:
                while self._is_current(floors):
                    self._changed.wait()

    def _is_current(self, floors: Floors | None) -> bool:
        return self._floors is floors and not self._stopping

    def _serve(self, localizer: "Localizer", floors: Floors) -> None:
        """Answer images for as long as these are the maps."""
        if path := self._parameters.memory:
            self._keeper = Keeper(path, floors.maps, localizer.last_fix, self._health)
            remembered = [] if self.keeps_fix else self._keeper.read()
            with self._changed:
                self._remembered = remembered
        self._health.preparing = ""
        failures, last_era = 0, -1
        while work := self._next_work(floors):
            raw_frames, era, priors = work
            try:
                if era != last_era:
                    localizer.reset(*priors)
                    if self.keeps_fix and self._earlier:
                        localizer.take_over(self._earlier)
                self._earlier = localizer
                self._answer(localizer, floors, raw_frames, era)
                failures = 0
            except LaserRosError as error:
                self.skip(str(error))
            # Each library has its own class for running out of memory, which may well pass.
            except Exception as error:
                with self._changed:
                    self.forget()
                    self.skip(f"Localizing failed, and starts afresh: {one_line(error)}")
                    if not self._stopping:
                        self._notify()
                if (failures := failures + 1) == _MOST_FAILURES:
                    raise
            last_era = era

    def _next_work(self, floors: Floors) -> tuple[RawFrames, int, list[Prior]] | None:
        with self._changed:
            while self._is_current(floors):
                wait_s = self._due_s - time.monotonic()
                if self._raw_frames and wait_s <= 0:
                    raw_frames = self._raw_frames
                    self._raw_frames, self._last = (), raw_frames[0]
                    priors = self._priors + self._remembered
                    self._priors, self._remembered = [], []
                    return raw_frames, self._era, priors
                self._changed.wait(wait_s if self._raw_frames else None)
        return None

    def _answer(
        self, localizer: "Localizer", floors: Floors, raw_frames: RawFrames, era: int
    ) -> None:
        health, started_s = self._health, time.monotonic()
        frame_set = FrameSet.of(raw_frames)
        faults = [Fault(each.sensor, each.reason) for each in frame_set.skipped]
        is_whole = self._report(faults, raw_frames[0].sensor)
        if not frame_set.frames:
            self._last = None
            return
        answer = Answer(localizer.update(*frame_set.frames), frame_set.frames[0], floors)
        is_whole &= self._report(answer.estimate.faults, raw_frames[0].sensor)
        with self._changed:
            if era != self._era:
                return
            self.answer, health.estimate, self.keeps_fix = answer, answer.estimate, False
            health.floor = floors.names[answer.estimate.best.floor]
            health.odometry = answer.frame.odom_from_base is not None
            health.inference_s = time.monotonic() - started_s
            health.answered.add()
            if is_whole:
                health.image_error = ""
        for publish in self._prepare(answer, localizer):
            with self._changed:
                if era != self._era:
                    return
                publish()
        if self._keeper and answer.estimate.localized:
            self._keeper.see(answer.best)

    def _report(self, faults: Sequence[Fault], leader: Sensor) -> bool:
        """Returns whether all frames of the sensor that leads were used."""
        lost = [fault for fault in faults if fault.sensor is leader and not fault.is_used]
        for fault in faults:
            if fault in lost:
                self.skip(fault.message)
            else:
                self._health.note(fault.sensor, fault.message)
        return not lost
