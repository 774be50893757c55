"""The places at which scans were matched, and the features by which they are judged."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_softmax

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.belief.peaks import cluster
from laser_ros.belief.ranking import FLANK
from laser_ros.ranges.matching import Ending


@dataclass(frozen=True, eq=False)
class Candidates:
    """Arrays are over candidates, scans (the newest last), `Beams.weightings` and endings."""

    floors: Array
    masses: Array
    """In the belief."""
    poses: Array
    """Of the eye at each scan."""
    metres: Array
    """Of outline, in each `Ending`."""
    outlines: Array
    """[scans, weightings]: the metres in all."""
    constraints: Array
    """[candidates]: the metres on surfaces, across the axis that they constrain least."""
    worths: Array
    """How many wholly new scans each counts as."""
    area_m2: float

    @cached_property
    def features(self) -> Array:
        """[candidates, features]."""
        outlines = self.worths @ self.outlines + 0.1
        shares = np.einsum("cswe,s->cwe", self.metres, self.worths) / outlines[:, None]
        on_surfaces = self.metres[:, :, 0, [Ending.HIT, Ending.BEHIND]].sum(axis=2)
        on_surfaces /= self.outlines[:, 0]
        sizes = np.log([*outlines, self.worths.sum()])
        return np.column_stack(
            [
                # Neighbouring stretches of outline err together.
                shares[:, 0] * np.sqrt(outlines[0]),
                np.sqrt(shares + 0.003).reshape(len(shares), -1),
                np.log(np.maximum(1 - shares[:, :, Ending.HIT], 0.02)),
                on_surfaces[:, -1] - on_surfaces @ self.worths / self.worths.sum(),
                np.tile(sizes, (len(shares), 1)),
                np.log(self.constraints + 0.05),
                np.log(self.masses),
            ]
        )


class Ranking:
    """Of candidates, by their log odds. Those that end at the same pose are one hypothesis."""

    def __init__(self, found: Candidates, log_odds: Array) -> None:
        order, logs = np.argsort(-log_odds), log_softmax(log_odds)
        owners = np.empty_like(order)
        owners[order] = order[cluster(found.floors[order], found.poses[order, -1], FLANK)]
        self.leaders = order[owners[order] == order]
        """The best candidate of each hypothesis, the best first."""
        self.chances = np.bincount(owners, np.exp(logs))[self.leaders].clip(max=1)
        best, own = self.leaders[0], owners == self.leaders[0]
        self.margin = float(np.logaddexp.reduce(logs[own]) - np.logaddexp.reduce(logs[~own]))
        """The best hypothesis's log odds against all the others."""
        offsets = planar.difference(found.poses[own, -1], found.poses[best, -1])
        self.spread = (offsets.T * np.exp(logs[own])) @ offsets / self.chances[0]
        """The covariance among its candidates."""
        rest = np.log([max(1 - found.masses[own].sum(), 1e-4), np.clip(found.area_m2, 20, 2000)])
        margins = np.clip(self.margin, -2, (4, 8, 16))
        self.features = np.concatenate([found.features[best, :-1], margins, rest])
        """What the verifier weighs."""
