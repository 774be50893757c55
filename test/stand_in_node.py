"""The real node around a stand-in for the localizer, which does as each image's first pixel says.

It loads no network, so the tests of the node's own behaviour are quick and sure of their answers.
"""

import os
import time
from dataclasses import replace
from enum import IntEnum
from pathlib import Path

import numpy as np

from laser_ros import planar
from laser_ros.estimate import Estimate, Hypothesis, Posterior, Prior, Reason

GRID_FROM_ODOM = np.array([1.0, 0.5, np.pi / 2])
INFERENCE_S = 0.2


class Do(IntEnum):
    FIND = 0
    SEARCH = 1
    FIND_ELSEWHERE = 2
    FIND_UPSTAIRS = 3
    FAIL = 4
    BLOCK = 5
    """Makes the file `started`, and finds the robot once there is a file `finish`."""
    TAKE_TIME = 6


class StandIn:
    """Its best guess's probability is one over the number of frames since it was reset."""

    def __init__(self, maps):
        self._maps, self._fix = maps, None
        print("labels:", maps[0].labels is not None, flush=True)
        self.reset()

    def reset(self, *priors):
        self._frames = 0
        for prior in priors:
            print("prior:", *prior.hypothesis.pose.round(2), flush=True)

    def last_fix(self):
        return self._fix

    def update(self, frame, *others):
        order = frame.image[0, 0, 0]
        if order == Do.FAIL:
            raise RuntimeError("CUDA out of memory.")
        if order == Do.TAKE_TIME:
            time.sleep(INFERENCE_S)
        if order == Do.BLOCK:
            Path("started").touch()
            while not Path("finish").exists():
                time.sleep(0.01)
        self._frames += 1 + len(others)
        self._floor = int(order == Do.FIND_UPSTAIRS)
        odometry = np.eye(4) if frame.odom_from_base is None else frame.odom_from_base
        map_from_odom = planar.compose(self._maps[self._floor].map_from_grid, GRID_FROM_ODOM)
        self._pose = planar.compose(map_from_odom, planar.from_matrix(odometry))
        self._pose[0] += 2 * (order == Do.FIND_ELSEWHERE)
        best = Hypothesis(self._pose, np.zeros((3, 3)), 1 / self._frames, floor=self._floor)
        if order != Do.SEARCH:
            self._fix = Prior(replace(best, covariance=np.eye(3)))
        return Estimate(frame.stamp_ns, (best,), Reason.AMBIGUOUS if order == Do.SEARCH else None)

    def posterior(self):
        print("built a posterior", flush=True)
        probability = np.zeros((64, 100, 100), np.float32)
        probability[16, 0, 0] = 1
        corner = np.array([*self._pose[:2] - 0.05, 0])
        return Posterior(probability, 0.1, corner, self._floor)

    def rays(self):
        return np.array([[2.1, 0.0]])


if __name__ == "__main__":
    from laser_ros.ros import entities, sensing, worker
    from laser_ros.ros.main import main

    entities.TICK_S = 0.1
    sensing._REST_S = float(os.environ.get("REST_S", sensing._REST_S))
    worker.load_localizer = lambda _: StandIn
    main()
