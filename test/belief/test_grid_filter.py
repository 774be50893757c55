from dataclasses import replace

import numpy as np
import pytest
import torch

from laser_ros import planar
from laser_ros.belief.grid_filter import GridFilter
from laser_ros.belief.modes import find_modes
from laser_ros.belief.motion import drift
from laser_ros.belief.posterior import MOST_CELLS, to_posterior
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.maps.ray_table import HEADING_STEP, pose_grid


def open_floor(side_m, device="cpu"):
    cells = np.zeros((round(side_m * 10),) * 2, np.int8)
    return GridFilter(
        pose_grid(OccupancyMap(cells, 0.1, np.array([3.0, -8.0, 0.7]))), torch.device(device)
    )


def peaked(grid_filter, peaks):
    belief = grid_filter.uniform()
    probability = torch.zeros_like(belief.probability)
    for (cell, heading), mass in peaks.items():
        probability[cell, heading] = mass
    return replace(belief, probability=probability)


@pytest.mark.parametrize("steps", [1, 7, 60])
def test_the_belief_follows_odometry_however_finely_it_is_cut(steps, device):
    grid_filter = open_floor(6, device)
    belief = peaked(grid_filter, {(1830, 5): 1})
    expected = grid_filter.poses(belief, np.array(1830), np.array(5))
    step = np.array([1.23, 0.31, 0.9]) / steps
    for _ in range(steps):
        belief, expected = grid_filter.moved(belief, step), planar.compose(expected, step)
    best = find_modes(grid_filter, belief)[0]
    assert planar.difference(best.pose, expected) == pytest.approx(0, abs=0.02)
    assert best.probability > 0.98
    assert best.covariance[2, 2] == pytest.approx(
        steps * drift(step)[1] + HEADING_STEP**2 / 12, rel=0.05
    )
    assert best.covariance[0, 0] < 0.11**2


@pytest.mark.parametrize("metres", [10, 1e9])
def test_driving_off_the_map_leaves_every_pose_equally_likely(metres):
    grid_filter = open_floor(3)
    belief = grid_filter.moved(peaked(grid_filter, {(400, 0): 1}), np.array([metres, 0, 0]))
    assert torch.allclose(belief.probability, grid_filter.uniform().probability)


def test_modes_are_ranked_by_their_mass_and_wrap_around_in_heading(device):
    grid_filter = open_floor(6, device)
    belief = peaked(grid_filter, {(100, 9): 0.4, (3000, 63): 0.25, (3000, 1): 0.25, (100, 41): 0.1})
    modes = find_modes(grid_filter, belief)
    assert [mode.probability for mode in modes] == pytest.approx([0.5, 0.4, 0.1])
    assert modes[0].pose == pytest.approx(grid_filter.poses(belief, np.array(3000), np.array(0)))


@pytest.mark.parametrize("side_m", [6, 20])
def test_the_posterior_is_bounded_and_is_about_the_base(side_m, device):
    grid_filter, eye_from_base = open_floor(side_m, device), np.array([-0.6, 0.2, 2.0])
    belief = peaked(grid_filter, {(1830, 5): 1})
    base = planar.compose(grid_filter.poses(belief, np.array(1830), np.array(5)), eye_from_base)
    posterior = to_posterior(grid_filter, belief, eye_from_base)
    ((heading, row, column),) = np.argwhere(posterior.probability)
    centre = np.array([column + 0.5, row + 0.5, 0]) * posterior.resolution
    assert planar.compose(posterior.map_from_grid, centre)[:2] == pytest.approx(
        base[:2], abs=posterior.resolution
    )
    assert abs(planar.wrap(heading * HEADING_STEP - base[2])) <= HEADING_STEP / 2
    assert posterior.probability.sum() == pytest.approx(1)
    assert posterior.probability[0].size <= MOST_CELLS
