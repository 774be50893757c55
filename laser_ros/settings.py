"""Every number that tunes the estimator. Users set the first fields of `Settings`."""

import math
from dataclasses import dataclass

from laser_ros.errors import LaserRosError

NOISE_LIMITS = 0.005, 0.5
"""Of both kinds of odometry noise."""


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
    least_budget: int = 100_000
    budget_share: float = 0.1
    """As many cells stay alive as the larger of these two allows."""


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
    ranking_gain: float = 1.0
    """What the exact rays add to the grid's rays, for each wholly new picture."""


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
    least_odds: float = 30.0
    rival_share: float = 0.6
    """A solution with this share of the best one's inliers leaves the question open."""
    gate: float = 1e-6
    """The least that the belief must hold around a solution."""


@dataclass(frozen=True)
class VerifierSettings:
    """What a fix needs."""

    least_odds: float = 50.0
    """To keep a fix, or for a site's solution."""
    small_map_m2: float = 50.0
    usual_odds: tuple[float, float] = 75.0, 2000.0
    """On a small map, and at most. They grow with the square of the map's area."""
    early_odds: float = 1000.0
    late_odds: float = 5000.0
    evidence_steps: tuple[float, float, float, float] = 1, 2.5, 3.5, 7
    """The evidence at which the odds are the early, the usual, still the usual, and the late."""
    widest_m: float = 0.35
    widest_rad: float = math.radians(10)
    least_fit: float = 0.7
    least_last_fit: float = 0.35
    """Shares of the expected score: of the recent measurements, and of the last one."""
    least_expected: float = 0.8
    """A picture that shows nothing expects nothing, and must not confirm anything."""
    contradiction: float = -1.8
    """A view that scores less than this would refute a belief all by itself."""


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
    filter: FilterSettings = FilterSettings()
    fit: FitSettings = FitSettings()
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
