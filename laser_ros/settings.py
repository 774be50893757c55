"""Every number that tunes the estimator. Users set the first fields of `Settings`."""

import math
from dataclasses import dataclass
from enum import Enum

from laser_ros.errors import LaserRosError

NOISE_LIMITS = 0.005, 0.5
"""Of both kinds of odometry noise."""


class Sensor(str, Enum):
    """What a measurement is made with."""

    CAMERA = "camera"
    SCAN = "scan"
    DEPTH = "depth"


@dataclass(frozen=True)
class CameraSettings:
    """How much a picture says."""

    gain: float = 3.2
    """The rays of one picture err together, so they count as this many independent ones."""
    fit_gain: float = 3.5
    """The same for exact poses."""
    fresh_m: float = 0.8
    """A picture this far from all others, or turned by its own width, is wholly new evidence."""
    fresh_grey: float = 6.0
    """Thumbnails that differ by fewer grey levels than this are partly the same picture."""
    same_picture: float = 0.25
    """Below this share of `fresh_grey`, a parked robot's picture needs no new answer."""
    stretch_sigmas: tuple[float, float] = 1.0, 5.0
    misplaced: float = 0.08
    """All rays are off together by the first of those, in distance levels. With this chance the
    camera is not where TF says, and they are off by the second."""
    grid_stretch: int = 4
    grid_stretch_odds: float = 0.03
    most_stretched_m2: float = 1000.0
    """On a map up to this size, the grid also tries each view that much longer and shorter."""


@dataclass(frozen=True)
class RangeSettings:
    """How much a lidar's or a depth camera's ring says. The defaults are a lidar's."""

    gain: float = 8.0
    fit_gain: float = 8.0
    """As a camera's."""
    sigma_share: float = 0.03
    grid_sigma_m: float = 0.09
    exact_sigma_m: float = 0.05
    """A range errs by that share of itself, and by one of these two."""
    hit_share: float = 0.7
    stray: float = 0.15
    """The likelihood ratio of a surface where the sensor shows none."""
    unmapped: float = 0.35
    """What is added where something that the map lacks may hide that surface."""
    onward: float = 0.6
    """What is added where the sensor sees on past a door, a window or the edge of what is known."""
    unknown_discount: float = 0.5
    """The share of a hit that is lost where the map has unknown space and no surface."""
    far_weight: float = 1.0
    """Of a depth image's farthest obstacles, beside its rays."""
    expected_share: float = 0.5
    """What a true pose scores, of what it would if every ray hit."""
    fresh_m: float = 1.0
    fresh_share: float = 0.3
    """A measurement is wholly new this far from all others, if this share of its ranges differs."""


@dataclass(frozen=True)
class CellBudget:
    """So many cells stay alive, or this share of all if that is more."""

    cells: int
    share: float


@dataclass(frozen=True)
class FilterSettings:
    """The histogram filter."""

    keep_novelty: float = 0.15
    """At this novelty one update is kept for good, and the next is weighed on top of it."""
    stale_novelty: float = 0.05
    """An update with less is never kept."""
    history: int = 40
    """The measurements that are remembered of each sensor."""
    due_share: float = 0.4
    refutation: float = 5.76
    """The belief is refuted once measurements fall short of that share of their expected log
    likelihood by this much in all."""
    doubt: float = 0.99
    """The probability that a refuted belief gives up."""
    lost: float = 0.5
    """With more probability than this outside the live cells, the search is global."""
    slip: float = 0.02
    most_slipping_cells: int = 20_000
    """The chance, at each step, that the wheels spun and the robot hardly moved. A belief with more
    cells than that is broad enough without it."""
    budget: CellBudget = CellBudget(100_000, 0.1)
    scan_budget: CellBudget = CellBudget(2000, 0.03)
    """A scan rules out far more than a picture does."""


@dataclass(frozen=True)
class FitSettings:
    """The continuous fit of the leading modes."""

    window: int = 16
    """The measurements of each sensor that are fitted."""
    rounds: int = 3
    rays: int = 160
    """About as many are cast from each trial pose."""
    drift_m: float = 0.15
    """A measurement counts for half once odometry may have displaced its rays by this much."""
    fade: float = 0.93
    """Its weight also falls by this factor for each later one."""
    slack: tuple[float, float, float] = 0.06, 0.06, 0.03
    """Standard deviations that widen a mode before it is sampled."""
    calibration: tuple[float, float, float] = 1, 1, 0.58
    """Errors of range move all rays alike, but errors of bearing average out better."""
    modes: int = 3
    least_share: float = 2e-3
    """A mode with less than this share of the best one's probability is not worth a fit."""
    neutral_share: float = 0.75
    """Of the expected score. What a scan match gets beyond that is the cameras' surplus."""
    ranking_gain: float = 1.0
    """What the exact rays add to the grid's rays, for each wholly new picture."""


@dataclass(frozen=True)
class MatchingSettings:
    """Scan matching at the belief's peaks."""

    candidates: int = 48
    peak_scale: float = 0.5
    """Peaks are at least this multiple of the same pose apart."""
    beams: int = 96
    """Each candidate is tried with so many. The best is then matched with all."""
    window: int = 4
    least_novelty: float = 0.45
    """So many scans are matched, if each has this much that the later ones lack."""
    outline_sigma_m: float = 0.04
    """The error of a metre of outline."""
    least_sigmas: tuple[float, float, float] = 0.01, 0.01, 0.003


@dataclass(frozen=True)
class SiteSettings:
    """Relocalizing in a taught site. Radii and tolerances are angles, in radians."""

    candidates: int = 3
    patch_tolerance: float = 0.07
    point_sigma_m: float = 0.02
    least_patch_share: float = 0.25
    least_sigmas: tuple[float, float, float] = 0.04, 0.04, 0.01
    """Of a pose from scene coordinates alone."""
    search_radius: float = 0.1
    wider_radius: float = 0.3
    final_radius: float = 0.015
    least_landmarks: int = 12
    convincing_landmarks: int = 20
    unmistakable_landmarks: float = 40
    most_repetition: float = 0.12
    """In a site with no more `repetition`, so many landmarks are not those of a copy."""
    least_odds: float = 30.0
    rival_share: float = 0.6
    """A solution with this share of the best one's inliers leaves the question open."""
    gate: float = 1e-6
    """The least that the belief must hold around a solution."""


@dataclass(frozen=True)
class VerifierSettings:
    """What a fix needs."""

    fix_odds: tuple[float, float] = 300.0, 200.0
    """Learned, of the cameras' pose: against its rivals, and against a place off the map."""
    large_floors_m2: tuple[float, float] = 250.0, 1000.0
    large_floor_factor: float = 50.0
    """Between those areas the second grows by this factor. Large halls repeat themselves, so a part
    that is not on the map often has a twin that is."""
    keep_odds: tuple[float, float] = 10.0, 3.0
    """The same, to keep a fix."""
    most_over_margin: float = 2.0
    """Learned log odds are at most this much above a pose's own against its rivals."""
    unmapped_prior: float = 0.02
    """The odds that the robot is not on the map, for the probability that is reported."""
    least_odds: float = 50.0
    """To keep a scan's fix, or for a site's solution."""
    site_odds: float = 300.0
    """Learned, of a pose from landmarks."""
    widest_m: float = 0.35
    widest_rad: float = math.radians(10)
    least_last_fit: float = 0.35
    """The share of its expected score that the last measurement must reach."""
    least_expected: float = 0.8
    """A picture that shows nothing expects nothing, and must not confirm anything."""
    contradiction: float = -1.8
    """A view that scores less than this would refute a belief all by itself."""

    match_odds: float = 300.0
    most_tries: int = 5
    """A scan match needs those odds for each scan so far, since each is a chance of a fluke."""
    plausible_match: float = 0.05
    """With less probability, the cameras' best guess is given in place of the scan's."""
    camera_weight: float = 1.67
    camera_surplus: tuple[float, float] = -3.0, 1.0
    """The cameras' surplus at a match, within these limits, adds to its log odds."""
    least_camera_surplus: float = -2.0
    turned_advantage: float = 0.5
    """They contradict it if they have less there, or this much more at another heading."""
    most_through: tuple[float, float] = 0.1, 0.25
    sure: float = 0.99
    """A scan contradicts the cameras if more than the first share of it passes through walls, or
    the second if their probability is over this."""


@dataclass(frozen=True)
class PriorSettings:
    """Starting from the last pose, a dock or an operator's pose."""

    odds: float = 2000.0
    """How many times likelier than any other it is, at most."""
    match_odds: float = 300.0
    """The same among scan matches. The last fix counts as a prior there too."""
    least_sigmas: tuple[float, float, float] = 0.15, 0.15, 0.1
    same_view: float = 0.85
    """The `likeness` from which a camera has not been moved."""
    view_odds: float = 1e9


@dataclass(frozen=True)
class SelfCalibrationSettings:
    """Estimating what TF gets wrong. Fours are in the order of `Calibration.offsets`."""

    enabled: bool = True
    sigmas: tuple[float, float, float, float] = 0.15, 0.03, 0.028, 0.04
    """Before anything is known."""
    wander: float = 0.02
    restart_wander: float = 0.3
    """Shares of those, by which the offsets may change with each new view and at a restart."""
    bias_levels: float = 0.8
    """The network's own error of scale in a building, which looks like one of height."""
    least_novelty: float = 0.3
    used_from: tuple[float, float] = 1.5, 2.5
    """An offset is used in part from the first number of its own standard deviations, and wholly
    from the second."""


@dataclass(frozen=True)
class Settings:
    """What a `Localizer` takes. The node and the commands use the same names."""

    most_views: int = 0
    """Unless 0, the most views that go through the network in one update."""
    odom_linear_noise: float = 0.05
    """The standard deviation of odometry's position after driving 1 m, in metres."""
    odom_angular_noise: float = 0.04
    """That of its heading after turning 1 rad, in radians."""

    camera: CameraSettings = CameraSettings()
    scan: RangeSettings = RangeSettings()
    depth: RangeSettings = RangeSettings(gain=5.0, fit_gain=5.0)
    filter: FilterSettings = FilterSettings()
    fit: FitSettings = FitSettings()
    matching: MatchingSettings = MatchingSettings()
    prior: PriorSettings = PriorSettings()
    self_calibration: SelfCalibrationSettings = SelfCalibrationSettings()
    site: SiteSettings = SiteSettings()
    verifier: VerifierSettings = VerifierSettings()

    def __post_init__(self) -> None:
        if self.most_views < 0:
            raise LaserRosError(f"most_views is {self.most_views}. Make it 0 or more.")
        least, most = NOISE_LIMITS
        for name in ("odom_linear_noise", "odom_angular_noise"):
            if not least <= (value := getattr(self, name)) <= most:
                raise LaserRosError(f"{name} is {value}. Make it {least} to {most}.")


DEFAULTS = Settings()
