"""What it means that an obstacle is seen at a point of the map, whatever stands before it."""

import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.cache import jit
from laser_ros.maps.distance_field import STEP_M
from laser_ros.maps.floor import Floor

_SIGMA_M = 0.14
_ON_SURFACE, _IN_FREE_SPACE, _OUTSIDE = 2.5, 0.6, 0.25
_BELL = _ON_SURFACE * np.exp(-0.5 * (np.arange(256) * STEP_M / _SIGMA_M) ** 2)
_LOG_RATIOS = np.log(_BELL + np.array([[_OUTSIDE], [_IN_FREE_SPACE]])).astype(np.float32)


def endpoint_scores(floor: Floor, places: Array, arms: Array) -> Array:
    """[places, fans]: the mean log likelihood ratio of the points `place + arm`.

    Both are x + iy, along the map's axes. `arms` is [places or 1, fans, points].
    """
    field = floor.distances
    starts = planar.move(field.grid_from_map, places) / field.resolution
    arms = arms * (np.exp(1j * field.grid_from_map[2]) / field.resolution)
    return _scores(starts, arms, field.steps, field.is_free.view(np.uint8))


@jit()
def _scores(starts: Array, arms: Array, steps: Array, is_free: Array) -> Array:
    scores = np.empty((len(starts), arms.shape[1]), np.float32)
    for n, start in enumerate(starts):
        for fan, points in enumerate(arms[n % len(arms)]):
            total = 0.0
            for arm in points:
                x, y = start.real + arm.real, start.imag + arm.imag
                if 0 <= x < steps.shape[1] and 0 <= y < len(steps):
                    total += _LOG_RATIOS[is_free[int(y), int(x)], steps[int(y), int(x)]]
                else:
                    total += _LOG_RATIOS[0, -1]
            scores[n, fan] = total / len(points)
    return scores
