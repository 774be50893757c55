import numpy as np
import pytest
from scipy.special import expit

from laser_ros.belief.verifier import SHIPPED
from laser_ros.evaluation.outcomes import Outcome
from laser_ros.perceptron import load_perceptrons, save_perceptrons
from laser_ros.research import camera_calibration, perceptrons, scan_calibration
from laser_ros.research.validation import groups, validation_drive, wake_ups


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(perceptrons, "_STEPS", 150)
    monkeypatch.setattr(scan_calibration, "_SEARCHES", (slice(0, 1), slice(4, 7)))
    monkeypatch.setattr(scan_calibration, "_MORE_SEARCHES", ())


def test_a_classifier_learns_true_probabilities_and_keeps_them_in_its_file(tmp_path):
    rng = np.random.default_rng(0)
    features = rng.normal((50, 0), (10, 1), (5000, 2))
    chances = expit((features[:, 0] - 50) / 10 + 2 - 2 * np.abs(features[:, 1]))
    fitted = perceptrons.fit_classifier(features, rng.random(5000) < chances, 1e-4)
    save_perceptrons({"one": fitted}, tmp_path / "file")
    assert (
        np.abs(expit(load_perceptrons(tmp_path / "file")["one"](features)) - chances).mean() < 0.04
    )


def test_calibrating_gives_what_ships_and_judges_kinds_that_were_left_out(studio):
    kinds = "home", "lab"
    buildings = [(k, scan_calibration.calibration_drives(studio, k, 1, 0)[:1]) for k in kinds]
    trials = scan_calibration.gather(buildings, lambda items, _: items)
    learned, table = scan_calibration.calibrate(trials)
    assert all(
        learned[name].hidden.shape == load_perceptrons(SHIPPED)[name].hidden.shape
        for name in learned
    )
    own = sum(trial.truth is not None for trial in trials)
    assert 0 < own < len(trials) and f"of {own} " in table[0]


def test_the_cameras_episodes_cover_right_poses_and_places_off_the_map(studio, model):
    drives = [(k, validation_drive(studio, k, 0, seed=7, frames=6)) for k in ("home", "office")]
    episodes = list(camera_calibration.gather(model, drives, np.random.default_rng(0)))
    own, flawed, *_, elsewhere = episodes
    assert own.is_mapped.all() and own.is_right[-1] and flawed.is_right[-1]
    assert not (elsewhere.is_mapped.any() or elsewhere.is_right.any())
    assert all(np.isfinite(each.features).all() for each in episodes)
    for name, learned in camera_calibration.fit(episodes).items():
        assert learned.hidden.shape == load_perceptrons(SHIPPED)[name].hidden.shape
    odds = [np.where(each.is_right, 20, -20)[:, None] * [1, 1] for each in episodes]
    assert list(camera_calibration.report(episodes, odds))[-1].endswith("| 0 | 0 |")


def test_wake_ups_count_episodes_by_their_first_fix_and_by_any_false_one():
    right, wrong, none = Outcome(0.1, 1, True), Outcome(5, 1, True), Outcome(0.1, 1, False)
    own = [[none, right], [none] * 15 + [right], [wrong, right], [right, wrong]]
    assert list(wake_ups(own, [[none], [wrong]]).values()) == [50, 75, 50, 50]
    assert groups(range(7)) == [[0, 1, 2, 3], [4, 5, 6]]
