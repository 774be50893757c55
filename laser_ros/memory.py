"""The last verified pose, in a file that outlasts a restart."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError, one_line
from laser_ros.estimate import Calibration, Hypothesis, Prior
from laser_ros.files import output_file
from laser_ros.handover.fix import Fix
from laser_ros.maps.identity import MapIdentity
from laser_ros.maps.occupancy import OccupancyMap

FORMAT_VERSION = 1
_FORMAT_KEY = "laser_ros_memory_format"
_MOST_BYTES = 1 << 20
_DRIVING_S, _PARKED_S, _STOPPED_S = 60.0, 10.0, 1.5
_PASSED_OVER = "It is passed over, and the search is global."


class Memory:
    """A file for the last pose on these maps."""

    def __init__(self, path: Path, maps: Sequence[OccupancyMap]) -> None:
        self.path, self._maps = path.expanduser(), [MapIdentity.of(each) for each in maps]
        self._is_unread = False

    def read(self) -> Prior | None:
        """None if there is no file. Raises `LaserRosError` if it is of no use."""
        self._is_unread = True
        try:
            with self.path.open("rb") as file:
                stored = json.loads(file.read(_MOST_BYTES))
            if (version := stored[_FORMAT_KEY]) != FORMAT_VERSION:
                raise LaserRosError(f"{self.path} has memory format {version!r}. {_PASSED_OVER}")
            differences = [MapIdentity(**stored["map"]).difference(each) for each in self._maps]
            pose = np.array(stored["pose"], float).reshape(3)
            covariance = np.array(stored["covariance"], float).reshape(3, 3)
            views = tuple(np.frombuffer(bytes.fromhex(each), np.uint8) for each in stored["views"])
            _check(pose, covariance)
            calibration = _calibration(stored["camera"]) if stored.get("camera") else None
        except FileNotFoundError:
            return None
        except (
            OSError,
            ValueError,
            TypeError,
            LookupError,
            ArithmeticError,
            RecursionError,
        ) as error:
            raise LaserRosError(
                f"{self.path} is damaged ({one_line(error)}). {_PASSED_OVER}"
            ) from None
        self._is_unread = False
        if all(differences):
            raise LaserRosError(
                f"{self.path} is of another map, which has {differences[-1]}. {_PASSED_OVER}"
            )
        guess = Hypothesis(pose, covariance, 1.0, floor=differences.index(""))
        return Prior(guess, views=views, calibration=calibration)

    def write(self, prior: Prior) -> None:
        """Replace the file in one step. One that could not be read is kept as NAME.unread."""
        guess = prior.hypothesis
        stored = {
            _FORMAT_KEY: FORMAT_VERSION,
            "map": vars(self._maps[guess.floor]),
            "pose": guess.pose.tolist(),
            "covariance": guess.covariance.tolist(),
            "views": [each.tobytes().hex() for each in prior.views],
        }
        if prior.calibration:
            stored["camera"] = {name: a.tolist() for name, a in vars(prior.calibration).items()}
        with output_file(self.path, "--memory (the node's memory)") as file:
            file.write(json.dumps(stored) + "\n")
            # It may be a later release's, or no memory file at all.
            if self._is_unread and self.path.exists():
                self.path.replace(self.path.with_name(f"{self.path.name}.unread"))
        self._is_unread = False


def _calibration(stored: dict[str, list[float]]) -> Calibration:
    shapes = {"offsets": (4,), "covariance": (4, 4), "base_from_camera": (4, 4)}
    known = Calibration(**{n: np.array(stored[n], float).reshape(s) for n, s in shapes.items()})
    _check(np.append(known.offsets, known.base_from_camera), known.covariance)
    return known


def _check(numbers: Array, covariance: Array) -> None:
    np.linalg.cholesky(covariance)
    if not np.isfinite([*numbers, *covariance.flat]).all():
        raise ValueError("a number is not finite")


class WriteSchedule:
    """Soon after the robot stops, now and then while it drives, and never while it stays."""

    def __init__(self) -> None:
        self._written: Fix | None = None
        self._stopped: Fix | None = None
        self._written_s = self._stopped_s = -math.inf

    def is_due(self, fix: Fix, now_s: float) -> bool:
        """Whether to write this verified pose. If so, it is taken to be written."""
        if not (self._stopped and _is_same(self._stopped, fix)):
            self._stopped, self._stopped_s = fix, now_s
        period_s = _PARKED_S if now_s >= self._stopped_s + _STOPPED_S else _DRIVING_S
        if now_s < self._written_s + period_s or (self._written and _is_same(self._written, fix)):
            return False
        self._written, self._written_s = fix, now_s
        return True


def _is_same(earlier: Fix, fix: Fix) -> bool:
    """Odometry is the finer measure, but it does not show a robot being carried."""
    step = earlier.step_to(fix.odom_from_base)
    is_still = planar.is_near(step, np.zeros(3), 0.03)
    return bool(is_still) and earlier.hypothesis.is_near(fix.hypothesis, 0.3)
