import copy

import numpy as np

from laser_ros.localizer import Localizer
from laser_ros.research.simulation.cameras import SimulatedCamera
from laser_ros.research.simulation.driving import simulate_drive


def test_each_device_believes_what_the_cpu_does_in_single_precision(model, studio, device):
    drive = simulate_drive(
        studio, np.random.default_rng(4), "home", "lidar", SimulatedCamera(87, 0.5), 3
    )
    # A model that can learn runs in single precision.
    exact = Localizer(drive.occupancy, copy.deepcopy(model).requires_grad_())
    there = model if device.type == "cpu" else copy.deepcopy(model).to(device)
    fast = Localizer(drive.occupancy, there)
    for frame in drive.frames:
        exact.update(frame)
        fast.update(frame)
    expected, found = exact.posterior().probability, fast.posterior().probability
    assert np.sort(expected, axis=None)[-2000:].sum() > 0.5
    assert np.minimum(expected, found).sum() > 0.8
