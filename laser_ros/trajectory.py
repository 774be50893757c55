"""Localizing a whole recording into a CSV file."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, TextIO

from laser_ros.errors import LaserRosError, one_line
from laser_ros.estimate import Estimate
from laser_ros.sensors.assembly import Skipped
from laser_ros.sensors.frame import Frame

if TYPE_CHECKING:
    from laser_ros.localizer import Localizer

COLUMNS = (
    *("stamp", "x", "y", "yaw", "localized"),
    *("var_x", "cov_xy", "var_y", "var_yaw", "probability", "stage"),
)


@dataclass
class Summary:
    """What became of a recording's images."""

    images: int = 0
    localized: int = 0
    without_odometry: int = 0
    skipped: list[Skipped] = field(default_factory=list)


def write_trajectory(
    file: TextIO,
    frames: Iterable[Frame | Skipped],
    localizer: "Localizer",
    restart_every: int | None = None,
) -> Summary:
    """Write a row for each image. Raises `LaserRosError` if not one of them could be used."""
    writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
    writer.writeheader()
    summary = Summary()
    for frame in frames:
        if restart_every and summary.images % restart_every == 0:
            localizer.reset()
        summary.images += 1
        row = {"stamp": "{}.{:09d}".format(*divmod(frame.stamp_ns, 10**9)), "localized": "0"}
        if isinstance(frame, Skipped):
            summary.skipped.append(frame)
        else:
            try:
                estimate = localizer.update(frame)
            except LaserRosError as error:
                summary.skipped.append(Skipped(frame.stamp_ns, str(error)))
            else:
                row |= _fields(estimate)
                summary.localized += estimate.localized
                summary.without_odometry += frame.odom_from_base is None
        writer.writerow(row)
    if summary.skipped and len(summary.skipped) == summary.images:
        raise LaserRosError(summary.skipped[-1].reason)
    return summary


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A file that takes the place of `path` only if the block ends without an error."""
    if path.exists() and not path.is_file():
        raise LaserRosError(f"{path} is not a regular file. Give --out the name of a CSV file.")
    target = path.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent, prefix=".laser-ros-") as folder:
            draft = Path(folder, target.name)
            with draft.open("w", newline="") as file:
                yield file
            draft.replace(target)
    except OSError as error:
        raise LaserRosError(
            f"Cannot write {path} ({one_line(error)}). Give --out another place."
        ) from None


def _fields(estimate: Estimate) -> dict[str, str]:
    best = estimate.best
    (var_x, cov_xy), (_, var_y) = best.covariance[:2, :2]
    localized, var_yaw = int(estimate.localized), best.covariance[2, 2]
    numbers = (*best.pose, localized, var_x, cov_xy, var_y, var_yaw, best.probability)
    texts = *(f"{number:.12g}" for number in numbers), best.stage.value
    return dict(zip(COLUMNS[1:], texts, strict=True))
