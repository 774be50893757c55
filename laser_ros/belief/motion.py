"""How far odometry is trusted."""

import numpy as np

from laser_ros.arrays import Array


def drift(step: Array) -> tuple[float, float]:
    """The variances that a step (x, y, yaw) adds: of each coordinate (m²), and of heading (rad²).

    They allow for a random walk and for a wrong scale, at the level of mediocre wheel odometry.
    """
    metres, radians = float(np.hypot(step[0], step[1])), abs(float(step[2]))
    position = 0.05**2 * metres + (0.04 * metres) ** 2 + 0.02**2 * radians
    heading = 0.03**2 * metres + 0.04**2 * radians + (0.03 * radians) ** 2
    return position, heading
