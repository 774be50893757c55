"""What the verifier weighs of a pose that cameras have found."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import logit

from laser_ros.arrays import Array
from laser_ros.belief.filter import State
from laser_ros.belief.fit import Fit, Scores
from laser_ros.belief.grid import Belief
from laser_ros.belief.measurement import Rays
from laser_ros.belief.sharpening import mass_around
from laser_ros.estimate import Hypothesis
from laser_ros.maps.atlas import Atlas
from laser_ros.maps.kinds import MapKind, neatness
from laser_ros.maps.rays import DISTANCES, Label
from laser_ros.settings import Sensor

_SENSORS = Sensor.CAMERA, Sensor.DEPTH
_PER_SENSOR = 26
_EDGE_LEVELS, _NEAR_LEVELS = 5, 6
"""A level is 4% of the distance."""


def features_of(
    fit: Fit,
    rival: Fit | None,
    rays: Mapping[Sensor, Sequence[tuple[Rays, float]]],
    state: State,
    atlas: Atlas,
) -> Array:
    """The belief's side, and then each sensor's, which is all zeros where there is no such one."""
    lead = max(state.evidence - state.led_from, 0) / len(fit.scores)
    parts = [_of_belief(fit.hypothesis, state, atlas.area_m2), _of_fits(fit, rival, atlas.kind)]
    parts.append(neatness(atlas.floors[fit.hypothesis.floor].kind_features))
    for sensor in _SENSORS:
        if scores := fit.scores.get(sensor):
            parts += [_of_scores(scores, lead), _of_residuals(rays[sensor])]
        else:
            parts.append(np.zeros(_PER_SENSOR))
    return np.concatenate(parts)


def site_features(landmarks: Array, solution: Fit, leader: Fit, belief: Belief) -> Array:
    """Of a site's solution: its landmarks', and what the map says of it beside the best guess.

    The leader and the belief are those that the site has not sharpened.
    """
    best = solution.hypothesis
    mass = mass_around(belief, best.floor, best.pose) + 1e-7
    own, rival = (each.scores[Sensor.CAMERA] for each in (solution, leader))
    achieved = np.clip(own.achieved[-1], -3, 4)
    lead = np.clip(achieved - rival.achieved[-1], -3, 1)
    masses = np.log([mass, min(mass / (leader.hypothesis.probability + 1e-7), 1)])
    return np.array([*landmarks, *masses, mass, lead])


def _of_belief(best: Hypothesis, state: State, area_m2: float) -> Array:
    """What the rivals explain, how sharp the pose is, and how far the robot has looked around."""
    log_odds = logit(np.clip(best.probability, 0.01, 1 - 1e-6))
    track = max((each.measurements for each in state.tracks.values()), key=len)
    x, y, yaw = np.array([each.odom_from_eye for each in track]).T
    variances = [*np.linalg.eigvalsh(best.covariance[:2, :2]), best.covariance[2, 2]]
    sizes = np.clip(area_m2, 30, 2000), min(np.std(x + 1j * y), 3) + 0.1, state.shortfall + 1
    return np.array(
        [
            *np.minimum(log_odds, (3, 7, 11)),
            *np.log([*variances, *sizes]),
            abs(np.exp(1j * yaw).mean()),
        ]
    )


def _of_fits(fit: Fit, rival: Fit | None, kind: MapKind) -> Array:
    """The stretch that the pose needs, its lead over the best rival's fit, and the kind of map."""
    worth = sum(each.worths.sum() for each in fit.scores.values()) + 1e-6
    lead = np.clip((fit.total - rival.total) / worth, -0.5, 1.5) if rival else 1.5
    stretches = abs(fit.stretch), min(abs(fit.stretch), 2)
    return np.array([*stretches, lead, rival is None, *(kind is each for each in MapKind)])


def _of_scores(scores: Scores, lead: float) -> Array:
    """How well the views fit: all, the last few, and those since the pose has had the lead."""
    worths, both = scores.worths + 1e-6, np.array([scores.achieved, scores.expected]).clip(-3, 4)
    later = worths[::-1].cumsum()[::-1] - worths
    recent, predicted = worths * np.exp(-later), np.clip(lead - later, 0, worths)
    achieved, expected = both @ worths / worths.sum()
    surplus = both[0] - 0.6 * both[1]
    return np.array(
        [
            1,
            np.log(total := min(worths.sum(), 10) + 0.1),
            *(achieved, expected, achieved / max(expected, 0.5)),
            np.sqrt(total) * (achieved - 0.6 * expected),
            np.minimum(surplus, 0) @ worths / worths.sum(),
            *both[:, -1],
            *both @ recent / recent.sum(),
            np.log1p(min(lead, 10)),
            surplus @ predicted / np.sqrt(1 + predicted.sum()),
        ]
    )


def _of_residuals(measurements: Sequence[tuple[Rays, float]]) -> Array:
    """Rays that end too far may have met new furniture. Those that end too near met no wall."""
    ratios, codes, expected = map(
        np.concatenate, zip(*(each for each, _ in measurements), strict=True)
    )
    counts = np.array([len(each.ratios) for each, _ in measurements])
    weights = np.repeat((1e-6 + np.array([weight for _, weight in measurements])) / counts, counts)
    weights /= weights.sum()
    labels, levels = np.divmod(codes.astype(int), DISTANCES)
    errors, is_known = levels - expected, labels != Label.UNKNOWN
    hits, misses = ratios > 1, ratios < -1
    is_near = is_known & (np.abs(errors) <= _NEAR_LEVELS)
    # An edge of the map that is seen in its place says more than a stretch of wall does.
    on_map, in_view = (
        np.abs(np.diff(each, prepend=0)) > _EDGE_LEVELS for each in (levels, expected)
    )
    on_map[counts.cumsum() - counts] = in_view[counts.cumsum() - counts] = False
    seen_edges = on_map & hits & np.roll(hits, 1)
    shares = [hits, ratios > 2.5, ~is_known, is_known & (np.abs(errors) <= 1), is_near]
    rare = [misses & (errors < 0), misses & (errors >= 0), on_map, in_view, seen_edges]
    mean = weights @ (errors * is_near) / (weights @ is_near + 0.05)
    spread = weights @ np.abs(levels - weights @ levels)
    return np.array(
        [*shares @ weights, *np.sqrt(rare @ weights), abs(mean), weights @ levels, spread]
    )
