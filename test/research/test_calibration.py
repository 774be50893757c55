import numpy as np
import pytest
from scipy.special import expit

from laser_ros.belief.perceptron import load_perceptrons, save_perceptrons
from laser_ros.research import perceptrons, scan_calibration


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(perceptrons, "_STEPS", 150)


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
    shapes = [
        {n: p.hidden.shape for n, p in each.items()} for each in (learned, load_perceptrons())
    ]
    assert shapes[0] == shapes[1]
    own = sum(trial.truth is not None for trial in trials)
    assert 0 < own < len(trials) and f"of {own} " in table[0]
