"""Where a taught site's solutions and the belief meet."""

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
    """The belief after findings that passed the gate, and its modes with those in place."""
    solutions = [
        Hypothesis(f.pose, f.covariance, 0, f.stage, floor).carried(base_from_eye) for f in findings
    ]
    places = [Neighbourhood(belief, floor, solution.pose) for solution in solutions]
    masses = np.array([place.mass(belief.probability).sum() for place in places])
    odds = masses * [finding.odds for finding in findings]
    shares = (1 - _DOUBT) * odds / (1 + odds.sum())
    probability = belief.probability * (1 - shares.sum())
    for solution, place, share in zip(solutions, places, shares, strict=True):
        offsets = planar.difference(place.poses, solution.pose)
        squares = ((offsets @ np.linalg.inv(solution.covariance + 3 * ONE_BIN)) * offsets).sum(
            axis=2
        )
        bell = np.exp((squares.min() - squares) / 2)
        probability[place.index] += torch.from_numpy(share * bell / bell.sum()).to(probability)
    sharpened = replace(
        belief, probability=probability, elsewhere=belief.elsewhere * (1 - shares.sum())
    )

    def solved(mode: Hypothesis) -> Hypothesis:
        near = (solution for solution in solutions if solution.is_near(mode))
        return replace(next(near, mode), probability=mode.probability)

    best, *others = map(solved, find_modes(sharpened))
    return sharpened, [best, *(mode for mode in others if not mode.is_near(best))]
