"""What the node says about itself on /diagnostics."""

import time
from collections import deque
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from laser_ros.estimate import Estimate
from laser_ros.settings import Sensor

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_SILENCE_S = 5.0


def status_message(level: bytes, message: str, **values: object) -> DiagnosticStatus:
    """A status that has yet to be named."""
    pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
    return DiagnosticStatus(level=level, message=message, values=pairs)


class Tally:
    """A count of events, and their rate of late."""

    def __init__(self) -> None:
        self.count = 0
        self._times_s: deque[float] = deque(maxlen=1000)

    def add(self, count: int = 1) -> None:
        """Count so many now."""
        self.count += count
        self._times_s.extend([time.monotonic()] * count)

    @property
    def rate_hz(self) -> float:
        """Over the last five seconds."""
        since_s = time.monotonic() - _SILENCE_S
        return sum(time_s > since_s for time_s in self._times_s.copy()) / _SILENCE_S


@dataclass
class Health:
    """The executor and the worker each set their own fields. An empty text is no problem."""

    setup_error: str = ""
    """A parameter, a file or a crash. It lasts until the node is configured again."""
    map_error: str = ""
    image_error: str = ""
    """Why the last update gave no answer."""
    clock_error: str = ""
    inactive: str = "Not configured. Send the lifecycle transitions, or leave autostart true."
    preparing: str = "Loading the model."
    """What keeps the localizer from being ready."""
    missing_topic: str = "Looking for the sensors' topics."
    topics: str = ""
    plays_bag: bool = False
    """Then silence is only the bag's end, and its player reports what the bag lacks."""
    memory_error: str = ""
    faults: dict[Sensor, tuple[str, float]] = field(default_factory=dict)
    """What was last wrong with each sensor, and when."""
    estimate: Estimate | None = None
    """None until there is an answer since the belief was last forgotten."""
    floor: str = ""
    odometry: bool = False
    received: Tally = field(default_factory=Tally)
    answered: Tally = field(default_factory=Tally)
    images_skipped: int = 0
    invalid_transforms: int = 0
    jumps: int = 0
    inference_s: float = 0.0
    latency_s: float = 0.0

    def status(self) -> DiagnosticStatus:
        """The one line that matters most, with the counts."""
        estimate = self.estimate  # The worker may replace it meanwhile.
        state, level, message = self._headline(estimate)
        return status_message(
            level,
            message,
            state=state,
            ready=not (self.setup_error or self.map_error or self.inactive or self.preparing),
            reason=estimate.reason.value if estimate and estimate.reason else "",
            sensors=",".join(estimate.sensors) if estimate else "",
            map=self.floor,
            odometry=self.odometry,
            images_received=self.received.count,
            images_answered=self.answered.count,
            images_skipped=self.images_skipped,
            invalid_transforms=self.invalid_transforms,
            jumps=self.jumps,
            image_rate_hz=self.received.rate_hz,
            answer_rate_hz=self.answered.rate_hz,
            inference_s=round(self.inference_s, 3),
            latency_s=round(self.latency_s, 3),
        )

    def note(self, sensor: Sensor, fault: str) -> None:
        """A fault that the localizer works on despite."""
        self.faults[sensor] = fault, time.monotonic()

    def sensor_status(self) -> DiagnosticStatus:
        """The faults of the last few seconds."""
        since_s = time.monotonic() - _SILENCE_S
        faults = [text for text, time_s in self.faults.copy().values() if time_s > since_s]
        if (estimate := self.estimate) and estimate.calibration:
            faults += estimate.calibration.findings()
        if self.received.rate_hz and self.missing_topic and not self.plays_bag:
            faults.append(self.missing_topic)
        return status_message(WARN if faults else OK, " ".join(faults) or "No sensor has a fault.")

    def memory_status(self) -> DiagnosticStatus:
        """Of the file with the last pose."""
        level = WARN if self.memory_error else OK
        return status_message(level, self.memory_error or "Nothing is wrong with the last pose.")

    def clock_status(self) -> DiagnosticStatus:
        """Apart from the rest, because the localizer goes by stamps alone and works on."""
        if self.clock_error:
            return status_message(WARN, self.clock_error)
        return status_message(OK, "No frame has been far from the node's clock.")

    def _headline(self, estimate: Estimate | None) -> tuple[str, bytes, str]:
        if error := self.setup_error or self.map_error or self.image_error:
            return "error", ERROR, error
        if self.inactive:
            return "inactive", WARN, self.inactive
        if self.preparing:
            return "waiting", WARN, self.preparing
        if self.plays_bag and not self.received.count:
            return "waiting", WARN, "Waiting for the bag."
        if not (self.received.rate_hz or self.plays_bag):
            return "waiting", WARN, self.missing_topic or f"Waiting for messages on {self.topics}."
        if estimate is None:
            return "searching", WARN, "Starting the search."
        if estimate.reason is None:
            return "localized", OK, "Localized."
        cure = (
            "Drive or turn to show the sensors more."
            if self.odometry
            else "With no odometry each update stands alone: "
            "if the robot has some, set odom_frame or odom_topic."
        )
        return "searching", WARN, f"Not localized. {estimate.reason.text} {cure}"
