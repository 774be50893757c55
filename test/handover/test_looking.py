from dataclasses import replace

import numpy as np
import pytest

from laser_ros.handover.looking import SPEED_RAD_S, Look, LookAround, Surroundings

WELL = Surroundings(False, False, True, np.array([4.0, 1.0, 3.0]), 0.05, 0.3, True)
PERIOD_S = 0.05


def simulate(seconds, change=None, after_s=0.0, turns=True):
    """The last state, how far the robot has turned, and when it was last told to."""
    look, turned, last_s = LookAround(), 0.0, None
    for now_s in np.arange(0, seconds, PERIOD_S):
        seen = replace(WELL, odom_from_base=WELL.odom_from_base + np.array([0, 0, turned]))
        seen = replace(seen, **change) if change and after_s <= now_s < after_s + 9 else seen
        if look.update(seen, now_s) is Look.TURNING:
            turned, last_s = turned + turns * SPEED_RAD_S * PERIOD_S, now_s
    return look.state, turned, last_s


def test_it_turns_once_round_at_most():
    state, turned, _ = simulate(60)
    assert state is Look.ONCE_ROUND and 6 < turned < 2 * np.pi


@pytest.mark.parametrize(
    ("change", "state"),
    [
        ({"is_localized": True}, Look.LOCALIZED),
        ({"is_commanded": True}, Look.COMMANDED),
        ({"odom_from_base": np.array([5.0, 1.0, 3.0])}, Look.COMMANDED),
        ({"odometry_age": 1.0}, Look.STALE),
        ({"odom_from_base": None}, Look.STALE),
        ({"frame_age": 2.0}, Look.STALE),
        ({"is_clear": False}, Look.NEAR),
    ],
)
def test_it_stops_at_once_and_for_good_and_does_not_start_in_such_a_case(change, state):
    ended, _, last_s = simulate(30, change, after_s=5)
    assert ended is state and 4.9 < last_s < 5
    assert simulate(9, change, after_s=1)[1] == 0


def test_a_robot_that_does_not_turn_is_not_pushed_for_long():
    state, _, last_s = simulate(30, turns=False)
    assert state is Look.STUCK and last_s < 4.2
