"""Weighing the leading modes against each other, once each has been fitted."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from laser_ros import planar
from laser_ros.belief.fit import Fit
from laser_ros.estimate import Hypothesis
from laser_ros.settings import FitSettings

FLANK = 1.5
"""What a broad peak has outside its own mode lies within this multiple of the same pose."""


def ranked(
    modes: Sequence[Hypothesis], fit: Callable[[Hypothesis], Fit], settings: FitSettings
) -> tuple[Fit, Fit | None, list[Hypothesis]]:
    """The best fit, its best rival's if there is one, and all the modes in their new order."""
    least = settings.least_share * modes[0].probability
    leaders = [mode for mode in modes[: settings.modes] if mode.probability >= least]
    fits = list(map(fit, leaders))
    merits = settings.ranking_gain * np.array([each.total for each in fits])
    before = np.array([mode.probability for mode in leaders])
    masses = before * np.exp(merits - merits.max())
    masses *= before.sum() / masses.sum()
    weighed = [
        replace(f.hypothesis, probability=m) for f, m in zip(fits, masses.tolist(), strict=True)
    ]
    weighed += modes[len(leaders) :]
    best = weighed[masses.argmax()]
    # The flank of a broad peak is no rival to it.
    merged = _mixture([mode for mode in weighed if mode.is_near(best, FLANK)])
    rivals = sorted(
        (m for m in weighed if not m.is_near(best, FLANK)), key=lambda m: -m.probability
    )
    apart = (each for each in fits if not each.hypothesis.is_near(best, FLANK))
    rival = max(apart, key=lambda each: each.total, default=None)
    return replace(fits[masses.argmax()], hypothesis=merged), rival, [merged, *rivals]


def led_with(modes: Sequence[Hypothesis], probability: float) -> list[Hypothesis]:
    """The first with this probability. Its rivals stay below it, and within what it leaves."""
    (best, *rivals), before = modes, modes[0].probability
    share = probability / before if probability <= before else (1 - probability) / (1 - before)
    rivals = [replace(each, probability=each.probability * share) for each in rivals]
    return [replace(best, probability=probability), *rivals]


def _mixture(modes: Sequence[Hypothesis]) -> Hypothesis:
    """At the pose of the most probable, with a covariance that covers them all."""
    best = max(modes, key=lambda mode: mode.probability)
    masses = np.array([mode.probability for mode in modes])
    offsets = planar.difference(np.array([mode.pose for mode in modes]), best.pose)
    spreads = [mode.covariance for mode in modes] + offsets[:, :, None] * offsets[:, None]
    covariance = np.average(spreads, axis=0, weights=masses)
    return replace(best, covariance=covariance, probability=min(float(masses.sum()), 1.0))
