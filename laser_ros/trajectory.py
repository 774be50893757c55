"""Localizing a whole recording into a CSV file."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING

from laser_ros.errors import LaserRosError
from laser_ros.estimate import Calibration, Estimate, Fault
from laser_ros.sensors.frame_sets import FrameSet
from laser_ros.sensors.raw_frames import Skipped, sensor_of
from laser_ros.sensors.tum import stamp_text
from laser_ros.settings import Sensor

if TYPE_CHECKING:
    from laser_ros.localizer import Localizer
    from laser_ros.sensors.bags import Bag

COLUMNS = (
    *("stamp", "x", "y", "yaw", "localized"),
    *("var_x", "cov_xy", "var_y", "var_yaw", "probability", "stage", "map"),
    *("reason", "sensors"),
)


@dataclass
class Summary:
    """What became of a recording's updates."""

    updates: int = 0
    answered: int = 0
    localized: int = 0
    without_odometry: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    """The frames of the sensor that leads."""
    used: Counter[Sensor] = field(default_factory=Counter)
    """The updates that each sensor had a part in."""
    faults: dict[Sensor, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """Of the other sensors, and of frames that were used all the same."""
    calibration: Calibration | None = None
    """At the end."""

    @property
    def sensors(self) -> list[str]:
        """Those that were used at all."""
        return [sensor.value for sensor in Sensor if self.used[sensor]]

    def notes(self, bag: "Bag") -> list[str]:
        """What the user should know about damage, and frames that were of little or no use."""
        notes = list(bag.notes)
        if self.skipped:
            count, last = len(self.skipped), self.skipped[-1]
            notes.append(f"No pose from {count} of the {bag.noun}. The last: {last.reason}")
        for sensor, faults in self.faults.items():
            ((message, count),) = faults.most_common(1)
            notes.append(f"The {sensor.value}, at {count} of the updates: {message}")
        if self.calibration and (findings := self.calibration.findings()):
            notes.append(
                " ".join([*findings, "That was allowed for, but correct it at its source."])
            )
        if self.without_odometry:
            notes.append(
                f"No odometry in the frame {bag.rig.odom_frame!r} at {self.without_odometry} of "
                f"the {bag.noun}, so each of those stood alone. If the bag has some, set "
                "--odom-frame or --odom-topic."
            )
        return notes


class Run:
    """Feeds a recording to a localizer, and keeps count."""

    def __init__(self, localizer: "Localizer") -> None:
        self.localizer, self.summary = localizer, Summary()

    def answer(self, frame_set: FrameSet) -> Estimate | None:
        """None if no frame of the set can be used."""
        summary = self.summary
        summary.updates += 1
        if not frame_set.frames:
            leader = frame_set.skipped[-1].sensor
            summary.skipped += [each for each in frame_set.skipped if each.sensor is leader]
            return None
        leader = sensor_of(frame_set.frames[0])
        faults = [Fault(each.sensor, each.reason) for each in frame_set.skipped]
        try:
            estimate = self.localizer.update(*frame_set.frames)
        except LaserRosError as error:
            summary.skipped.append(Skipped(frame_set.stamp_ns, str(error), sensor=leader))
            return None
        for fault in (*faults, *estimate.faults):
            if fault.sensor is leader and not fault.is_used:
                summary.skipped.append(Skipped(estimate.stamp_ns, fault.message, sensor=leader))
            else:
                summary.faults[fault.sensor][fault.message] += 1
        summary.used.update(estimate.sensors)
        summary.answered += 1
        summary.calibration = estimate.calibration
        summary.localized += estimate.localized
        summary.without_odometry += frame_set.frames[0].odom_from_base is None
        return estimate

    def finish(self) -> Summary:
        """Raises `LaserRosError` if not one update could be used."""
        if self.summary.skipped and not self.summary.answered:
            raise LaserRosError(self.summary.skipped[-1].reason)
        return self.summary


def write_trajectory(
    file: IO[str],
    frame_sets: Iterable[FrameSet],
    localizer: "Localizer",
    map_names: Sequence[str],
    restart_every: int | None = None,
) -> Summary:
    """Write a row for each update. Raises `LaserRosError` if not one of them could be used."""
    writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
    writer.writeheader()
    run = Run(localizer)
    for index, frame_set in enumerate(frame_sets):
        if restart_every and index and index % restart_every == 0:
            localizer.reset()
        row = {"stamp": stamp_text(frame_set.stamp_ns), "localized": "0"}
        if estimate := run.answer(frame_set):
            row |= _fields(estimate, map_names)
        writer.writerow(row)
    return run.finish()


def _fields(estimate: Estimate, map_names: Sequence[str]) -> dict[str, str]:
    best = estimate.best
    (var_x, cov_xy), (_, var_y) = best.covariance[:2, :2]
    localized, var_yaw = int(estimate.localized), best.covariance[2, 2]
    numbers = (*best.pose, localized, var_x, cov_xy, var_y, var_yaw, best.probability)
    texts = *(f"{number:.12g}" for number in numbers), best.stage.value, map_names[best.floor]
    texts += estimate.reason.value if estimate.reason else "", "+".join(estimate.sensors)
    return dict(zip(COLUMNS[1:], texts, strict=True))
