"""Localizing a whole recording into a CSV file."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING

from laser_ros.errors import LaserRosError
from laser_ros.estimate import Estimate
from laser_ros.sensors.assembly import Skipped
from laser_ros.sensors.frame_sets import FrameSet
from laser_ros.sensors.tum import stamp_text

if TYPE_CHECKING:
    from laser_ros.localizer import Localizer
    from laser_ros.sensors.bags import Bag

COLUMNS = (
    *("stamp", "x", "y", "yaw", "localized"),
    *("var_x", "cov_xy", "var_y", "var_yaw", "probability", "stage", "map"),
)


@dataclass
class Summary:
    """What became of a recording's images. With one camera, each is an update."""

    updates: int = 0
    answered: int = 0
    localized: int = 0
    without_odometry: int = 0
    skipped: list[Skipped] = field(default_factory=list)

    def notes(self, bag: "Bag") -> list[str]:
        """What the user should know about damage, and images that were of little or no use."""
        notes = list(bag.notes)
        if self.skipped:
            count, last = len(self.skipped), self.skipped[-1]
            notes.append(f"No pose from {count} of the images. The last: {last.reason}")
        if self.without_odometry:
            notes.append(
                f"No odometry in the frame {bag.rig.odom_frame!r} at {self.without_odometry} of "
                "the images, so each of those stood alone. If the bag has some, set --odom-frame "
                "or --odom-topic."
            )
        return notes


class Run:
    """Feeds a recording to a localizer, and keeps count."""

    def __init__(self, localizer: "Localizer") -> None:
        self.localizer, self.summary = localizer, Summary()

    def answer(self, frame_set: FrameSet) -> Estimate | None:
        """None if the moment's images cannot be used."""
        summary = self.summary
        summary.updates += 1
        summary.skipped += frame_set.skipped
        if not frame_set.frames:
            return None
        try:
            estimate = self.localizer.update(*frame_set.frames)
        except LaserRosError as error:
            summary.skipped += [Skipped(frame.stamp_ns, str(error)) for frame in frame_set.frames]
            return None
        summary.skipped += [Skipped(estimate.stamp_ns, fault.message) for fault in estimate.faults]
        summary.answered += 1
        summary.localized += estimate.localized
        summary.without_odometry += frame_set.frames[0].odom_from_base is None
        return estimate

    def finish(self) -> Summary:
        """Raises `LaserRosError` if not one image could be used."""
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
    """Write a row for each moment. Raises `LaserRosError` if not one of them could be used."""
    writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
    writer.writeheader()
    run = Run(localizer)
    for index, frame_set in enumerate(frame_sets):
        if restart_every and index % restart_every == 0:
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
    return dict(zip(COLUMNS[1:], texts, strict=True))
