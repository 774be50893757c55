from dataclasses import replace

import numpy as np
import pytest
import torch

from laser_ros import planar
from laser_ros.belief.grid import Belief
from laser_ros.belief.lattice import Lattice
from laser_ros.belief.modes import find_modes
from laser_ros.belief.posterior import MOST_CELLS, to_posterior
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.maps.ray_table import HEADING_STEP, HEADINGS, pose_grid
from laser_ros.odometry import drift
from laser_ros.settings import DEFAULTS


def open_floors(*sides_m, device="cpu"):
    cells = [np.zeros((round(side * 10),) * 2, np.int8) for side in sides_m]
    grids = [pose_grid(OccupancyMap(each, 0.1, np.array([3.0, -8.0, 0.7]))) for each in cells]
    return Lattice(grids, torch.device(device))


def moved(belief, step):
    return belief.moved(step, *drift(step, DEFAULTS))


def peaked(lattice, peaks):
    cells = sorted({cell for cell, _ in peaks})
    probability = torch.zeros(len(cells), HEADINGS, device=lattice.device)
    for (cell, heading), mass in peaks.items():
        probability[cells.index(cell), heading] = mass
    live = torch.tensor(cells, device=lattice.device)
    return replace(Belief.unknown(lattice), cells=live, probability=probability, elsewhere=0.0)


@pytest.mark.parametrize("steps", [1, 7, 60])
def test_the_belief_follows_odometry_however_finely_it_is_cut(steps, device):
    belief = peaked(open_floors(6, device=device), {(1830, 5): 1})
    expected = belief.poses(0, np.array(1830), np.array(5))
    step = np.array([1.23, 0.31, 0.9]) / steps
    for _ in range(steps):
        belief, expected = moved(belief, step).pruned(10_000), planar.compose(expected, step)
    best = find_modes(belief)[0]
    assert planar.difference(best.pose, expected) == pytest.approx(0, abs=0.02)
    assert best.probability > 0.98
    assert best.covariance[2, 2] == pytest.approx(
        steps * drift(step, DEFAULTS)[1] + HEADING_STEP**2 / 12, rel=0.05
    )
    assert best.covariance[0, 0] < 0.11**2
    assert len(belief.cells) < 1000


def test_dropping_dead_cells_does_not_change_the_belief(device):
    sparse = peaked(open_floors(6, device=device), {(1830, 5): 0.7, (700, 20): 0.3})
    dense = sparse.widened(torch.ones(3600, dtype=torch.bool, device=device))
    for step in np.random.default_rng(0).normal(0, 0.3, (6, 3)):
        sparse, dense = moved(sparse, step).pruned(10_000), moved(dense, step)
    grids = [to_posterior(belief, 0, np.zeros(3)).probability for belief in (sparse, dense)]
    assert np.abs(grids[0] - grids[1]).sum() < 1e-3
    assert float(sparse.probability.sum()) + sparse.elsewhere == pytest.approx(1)


@pytest.mark.parametrize("metres", [4, 10, 23, 1e9])
@pytest.mark.parametrize("heading", [0, 16, 32, 48])
def test_driving_off_a_floor_leads_to_no_other(metres, heading):
    belief = moved(peaked(open_floors(3, 3, 3), {(1300, heading): 1}), np.array([metres, 0, 0]))
    assert belief.elsewhere == pytest.approx(1)


def test_modes_are_ranked_by_their_mass_and_wrap_around_in_heading(device):
    peaks = {(100, 9): 0.4, (3000, 63): 0.25, (3000, 1): 0.25, (3700, 9): 0.1}
    belief = peaked(open_floors(6, 6, device=device), peaks)
    modes = find_modes(belief)
    assert [mode.probability for mode in modes] == pytest.approx([0.5, 0.4, 0.1])
    assert [mode.floor for mode in modes] == [0, 0, 1]
    assert modes[0].pose == pytest.approx(belief.poses(0, np.array(3000), np.array(0)))
    assert modes[2].pose == pytest.approx(modes[1].pose)
    assert to_posterior(belief, 1, np.zeros(3)).share == pytest.approx(0.1)


@pytest.mark.parametrize("side_m", [6, 20])
def test_the_posterior_is_bounded_and_is_about_the_base(side_m, device):
    eye_from_base = np.array([-0.6, 0.2, 2.0])
    belief = peaked(open_floors(2, side_m, device=device), {(1830, 5): 1})
    base = planar.compose(belief.poses(1, np.array(1830), np.array(5)), eye_from_base)
    posterior = to_posterior(belief, 1, eye_from_base)
    ((heading, row, column),) = np.argwhere(posterior.probability > 1e-9)
    centre = np.array([column + 0.5, row + 0.5, 0]) * posterior.resolution
    assert planar.compose(posterior.map_from_grid, centre)[:2] == pytest.approx(
        base[:2], abs=posterior.resolution
    )
    assert abs(planar.wrap(heading * HEADING_STEP - base[2])) <= HEADING_STEP / 2
    assert posterior.probability.sum() == pytest.approx(1)
    assert posterior.probability[0].size <= MOST_CELLS
    assert to_posterior(belief, 0, eye_from_base).probability.sum() == pytest.approx(1)


def test_a_slip_leaves_its_share_of_the_belief_behind(device):
    belief, step = peaked(open_floors(6, device=device), {(1810, 0): 1}), np.array([1.5, 0, 0])
    start = belief.poses(0, np.array(1810), np.array(0))
    went, stayed = find_modes(belief.moved(step, *drift(step, DEFAULTS), slip=0.1))[:2]
    assert (went.probability, stayed.probability) == pytest.approx((0.9, 0.1), abs=0.01)
    assert [planar.between(start, each.pose)[0] for each in (went, stayed)] == pytest.approx(
        [1.5, 0.15], abs=0.06
    )
