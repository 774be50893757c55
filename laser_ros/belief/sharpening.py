"""Where the belief meets poses that were found exactly, as by a taught site."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.grid import Belief
from laser_ros.belief.modes import ONE_BIN, Neighbourhood, find_modes
from laser_ros.estimate import Finding, Hypothesis

_DOUBT = 1e-3
"""What the belief keeps as it was, whatever the odds."""


def mass_around(belief: Belief, floor: int, pose: Array) -> float:
    """The probability that the eye is here."""
    return float(Neighbourhood(belief, floor, pose).mass(belief.probability).sum())


def sharpen(
    belief: Belief, floor: int, findings: Sequence[Finding], base_from_eye: Array
) -> tuple[Belief, list[Hypothesis]]:
    """The belief after findings at which it has some mass, and its modes with those in place."""
    solutions = [
        Hypothesis(f.pose, f.covariance, 0, f.stage, floor).carried(base_from_eye) for f in findings
    ]
    masses = np.array([mass_around(belief, floor, solution.pose) for solution in solutions])
    odds = masses * [finding.odds for finding in findings]
    shares = (1 - _DOUBT) * odds / (1 + odds.sum())
    belief = concentrated(
        belief, [replace(s, probability=p) for s, p in zip(solutions, shares, strict=True)]
    )

    def solved(mode: Hypothesis) -> Hypothesis:
        near = (solution for solution in solutions if solution.is_near(mode))
        return replace(next(near, mode), probability=mode.probability)

    best, *others = map(solved, find_modes(belief))
    return belief, [best, *(mode for mode in others if not mode.is_near(best))]


def concentrated(belief: Belief, solutions: Sequence[Hypothesis]) -> Belief:
    """Each pose of the eye takes its own `probability` from the whole belief."""
    places = [(s, Neighbourhood(belief, s.floor, s.pose)) for s in solutions]
    places = [(solution, place) for solution, place in places if len(place.rows)]
    rest = 1 - sum(solution.probability for solution, _ in places)
    probability = belief.probability * rest
    for solution, place in places:
        offsets = planar.difference(place.poses, solution.pose)
        information = np.linalg.inv(solution.covariance + 3 * ONE_BIN)
        squares = ((offsets @ information) * offsets).sum(axis=2)
        bell = np.exp((squares.min() - squares) / 2)
        added = torch.from_numpy(solution.probability * bell / bell.sum())
        probability[place.index] += added.to(probability)
    return replace(belief, probability=probability, elsewhere=belief.elsewhere * rest)
