"""Whether a site holds copies of the same thing, such as shelves or a roof's bays."""

import numpy as np

from laser_ros.arrays import Array
from laser_ros.scr.landmarks import Landmarks

_VIEWS, _TRIED = 48, 160
_SAME_M, _APART_M = 0.05, 0.15
_LEAST_AGREEING = 7


def repetition(landmarks: Landmarks) -> Array:
    """[1]: the share of its views of which a part, in the same shape, is also elsewhere in it."""
    places = landmarks.points[landmarks.owners]
    eyes, rng, repeats = places - landmarks.sights, np.random.default_rng(0), 0
    for eye in eyes[rng.integers(len(eyes), size=_VIEWS)]:
        seen = rng.permutation(np.flatnonzero(np.abs(eyes - eye).max(axis=1) < 0.03))[:_TRIED]
        copies = landmarks.look_alikes(landmarks.descriptors[seen], places[seen])
        level = np.abs(places[seen, 2] - places[copies, 2]) < _SAME_M
        here, there = (each[level, :2] @ (1, 1j) for each in (places[seen], places[copies]))
        # Any two pairs give a motion in the plane.
        first, second = np.nonzero(np.abs(here[:, None] - here) > _APART_M)
        turns = np.exp(1j * np.angle((there[second] - there[first]) / (here[second] - here[first])))
        errors = there - there[first, None] - turns[:, None] * (here - here[first, None])
        repeats += (np.abs(errors) < _SAME_M).sum(axis=1).max(initial=0) >= _LEAST_AGREEING
    return np.array([repeats / _VIEWS])
