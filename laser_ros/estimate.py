"""What the localizer returns. Poses are of the base in the map: (x, y, yaw), metres and radians."""

from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError
from laser_ros.settings import Sensor


class Reason(str, Enum):
    """Why the best guess is no fix."""

    AMBIGUOUS = "ambiguous"
    IMPRECISE = "imprecise"
    POOR_FIT = "poor_fit"
    CONFLICT = "conflict"

    @property
    def text(self) -> str:
        """As a sentence."""
        return _REASONS[self]


_REASONS = {
    Reason.AMBIGUOUS: "Other places fit nearly as well.",
    Reason.IMPRECISE: "The position or the heading is too uncertain.",
    Reason.POOR_FIT: "What the robot sees does not fit the map well enough.",
    Reason.CONFLICT: "The lidar and the camera contradict each other.",
}


_LEAST_FINDINGS = 0.15, np.radians(2), np.radians(2), 0.1


class Stage(str, Enum):
    """What gave a pose."""

    LASER = "laser"
    SCR = "scr"
    """A taught site's scene coordinates."""
    LANDMARKS = "landmarks"
    """A taught site's landmarks, matched to less than a pixel."""
    SCAN = "scan"
    """A lidar's beams, matched to the map."""
    MEMORY = "memory"
    """The last pose, where the camera still sees what it saw then."""


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """One mode of the belief."""

    pose: Array
    covariance: Array
    """3x3 over (x, y, yaw), of this mode alone."""
    probability: float
    stage: Stage = Stage.LASER
    floor: int = 0
    """The index of its map, among those that the localizer was given."""

    def is_near(self, other: "Hypothesis", scale: float = 1) -> bool:
        """See `planar.is_near`."""
        return self.floor == other.floor and bool(planar.is_near(self.pose, other.pose, scale))

    def carried(self, offset: Array) -> "Hypothesis":
        """The same belief, about the frame that lies at `offset` from this one's."""
        pose = planar.compose(self.pose, offset)
        x, y, _ = pose - self.pose
        jacobian = np.array([[1, 0, -y], [0, 1, x], [0, 0, 1]])
        return replace(self, pose=pose, covariance=jacobian @ self.covariance @ jacobian.T)


@dataclass(frozen=True, eq=False)
class Finding:
    """A pose that a taught site or a remembered view supports, before the belief has weighed it."""

    pose: Array
    covariance: Array
    stage: Stage
    odds: float
    """How many times likelier it makes its neighbourhood."""
    features: Array | None = None
    """Of its landmarks, if they may be those of a copy."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """How the camera differs from what TF and its stamps say."""

    offsets: Array
    """The log of its true height over TF's, its pitch up and its yaw to the left in radians, and
    the seconds by which an image is older than its stamp."""
    covariance: Array
    base_from_camera: Array
    """What TF said."""

    @property
    def sigmas(self) -> Array:
        """Of the offsets."""
        return np.sqrt(self.covariance.diagonal())

    def findings(self) -> list[str]:
        """A sentence for each offset that is both sure and large enough to matter."""
        log_height, pitch, yaw, delay_s = self.offsets
        cm = 100 * self.base_from_camera[2, 3] * np.expm1(log_height)
        texts = (
            f"The camera seems {abs(cm):.0f} cm {'higher' if cm > 0 else 'lower'} than TF says.",
            f"The camera seems to look {abs(np.degrees(pitch)):.0f}° further "
            f"{'up' if pitch > 0 else 'down'} than TF says.",
            f"The camera seems turned {abs(np.degrees(yaw)):.0f}° further "
            f"{'left' if yaw > 0 else 'right'} than TF says.",
            f"The images seem {abs(delay_s):.2f} s {'older' if delay_s > 0 else 'newer'} than "
            "their stamps say.",
        )
        matters = np.abs(self.offsets) > np.maximum(3 * self.sigmas, _LEAST_FINDINGS)
        return [text for text, each in zip(texts, matters, strict=True) if each]


@dataclass(frozen=True, eq=False)
class Prior:
    """Where the robot is thought to be at the start of a search. A sensor must confirm it."""

    hypothesis: Hypothesis
    odom_from_base: Array | None = None
    """(x, y, yaw) when it was there, if it may have driven on since."""
    views: tuple[Array, ...] = ()
    """The `signature` of each view from there."""
    calibration: Calibration | None = None

    @classmethod
    def at(cls, x: float, y: float, yaw: float, floor: int = 0) -> "Prior":
        """A place that the robot comes back to, such as a dock."""
        return cls(Hypothesis(np.array([x, y, yaw], float), np.zeros((3, 3)), 1.0, floor=floor))

    @classmethod
    def parse(cls, text: str) -> "Prior":
        """The setting `initial_pose`."""
        try:
            x, y, yaw, *rest = map(float, text.strip("[] ").replace(",", " ").split())
            (floor,) = rest or [0.0]
            if np.isfinite([x, y]).all() and abs(yaw) <= 2 * np.pi + 0.01 and floor.is_integer():
                return cls.at(x, y, yaw, int(floor))
        except ValueError:
            pass
        raise LaserRosError(
            f"The initial pose is {text!r}. Give x, y and yaw, in metres and radians, as in "
            "1.5,-2,3.14. With several maps, add the floor's index."
        )


@dataclass(frozen=True)
class Fault:
    """What is wrong with a sensor, and the cure."""

    sensor: Sensor
    message: str
    is_used: bool = False
    """Whether its frame went into the estimate all the same."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """The answer for one frame."""

    stamp_ns: int
    hypotheses: tuple[Hypothesis, ...]
    """Never empty. The most probable is first."""
    reason: Reason | None
    """Why the best hypothesis is no fix. None if it is one."""
    sensors: tuple[Sensor, ...] = ()
    """Those that this update used."""
    faults: tuple[Fault, ...] = ()
    calibration: Calibration | None = None
    """Of the camera, if there is only one and no site."""

    @property
    def localized(self) -> bool:
        """Whether the evidence supports seeding a filter with the best hypothesis."""
        return self.reason is None

    @property
    def best(self) -> Hypothesis:
        """The best guess, whether or not `localized`."""
        return self.hypotheses[0]


@dataclass(frozen=True, eq=False)
class Posterior:
    """The belief over the base's pose on one floor, on a grid laid out as an OccupancyGrid is."""

    probability: Array
    """[headings, rows, columns] float32, summing to 1.

    Heading k is a yaw of 2 pi k / headings in the map frame.
    """
    resolution: float
    map_from_grid: Array
    """(x, y, yaw) of the outer corner of cell (0, 0)."""
    floor: int = 0
    share: float = 1.0
    """The probability that the robot is on this floor."""
