"""The model that ships, through the whole localizer."""

import copy
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest

from laser_ros import planar
from laser_ros.evaluation.outcomes import compare
from laser_ros.laser.runtime import EXACT
from laser_ros.laser.storage import load_model
from laser_ros.localizer import Localizer
from laser_ros.maps.loading import load_map
from laser_ros.research.demo import run_demo
from laser_ros.research.validation import run_episode, summarize, validation_drive
from laser_ros.sensors.bags import Bag, read_frames
from laser_ros.sensors.tum import read_tum
from support import DATA, SECOND, needs_data


@pytest.fixture(scope="module")
def drives(studio):
    return [validation_drive(studio, kind, 0, seed=7) for kind in ("home", "office")]


def test_it_finds_itself_in_new_buildings(drives, device):
    model = load_model(device=device.type)
    figures = summarize([run_episode(model, drive) for drive in drives])
    assert (figures["fixed"], figures["false fixes"]) == (100, 0)
    assert figures["median cm"] < 15


def test_each_devices_fast_path_believes_what_the_cpu_does_in_single_precision(
    drives, model, device
):
    # A model that can learn runs in single precision.
    models = copy.deepcopy(model).requires_grad_(), load_model(device=device.type)
    assert [each.runtime().name == EXACT for each in models] == [True, False]
    exact, fast = (Localizer(drives[0].occupancy, each) for each in models)
    for frame in drives[0].frames[:5]:
        expected, found = exact.update(frame).best, fast.update(frame).best
    assert planar.difference(found.pose, expected.pose) == pytest.approx(0, abs=0.03)
    assert found.probability == pytest.approx(expected.probability, abs=0.02)
    grids = exact.posterior().probability, fast.posterior().probability
    assert np.minimum(*grids).sum() > 0.8


def test_the_map_of_another_building_gives_no_fix(drives, model):
    outcomes = run_episode(model, replace(drives[0], occupancy=drives[1].occupancy))
    assert not any(outcome.localized for outcome in outcomes)


@pytest.mark.parametrize("grey", [3, 180])
def test_a_covered_lens_or_a_blank_wall_gives_no_fix(drives, model, grey):
    rng, localizer = np.random.default_rng(0), Localizer(drives[0].occupancy, model)
    for frame, truth in zip(drives[0].frames[::2], drives[0].truth[::2], strict=True):
        blank = rng.normal(grey, 3, frame.image.shape).clip(0, 255).astype(np.uint8)
        estimate = localizer.update(replace(frame, image=blank))
        assert not compare(estimate, truth).localized
        assert estimate.best.probability < 0.5


def test_the_demo_ends_localized_and_leaves_a_picture(tmp_path):
    lines = []
    run_demo(tmp_path, 0, lines.append)
    assert "localized, best guess  0." in lines[-2]
    assert cv2.imread(str(tmp_path / "posterior.png")).std() > 20


def benchmark_figures(scene, out):
    folder, one_core = DATA / scene, os.environ | {"OMP_NUM_THREADS": "1"}
    localize = ["-m", "laser_ros", "localize", folder / "query", "--map", folder / "map.yaml"]
    options = ["--sensors=camera", "--restart-every=15", "--out", out]
    subprocess.run([sys.executable, *localize, *options], check=True, env=one_core)
    score = [DATA.parent / "score.py", out, folder / "query_truth.tum", "--episode=15"]
    return json.loads(subprocess.check_output([sys.executable, *score]))


@needs_data
def test_the_benchmark_recordings_keep_their_accuracy(tmp_path):
    with ThreadPoolExecutor() as pool:
        house, lounge = pool.map(lambda s: benchmark_figures(s, tmp_path / s), ["house", "lounge"])
    for figures, recall, fixed in (house, 92, 72), (lounge, 58, 16):
        assert figures["recall_1m_30deg"] >= recall
        assert figures["fixed"] >= fixed
        assert figures["false_fixes"] <= 0.5


@needs_data
def test_a_robot_that_is_carried_to_another_room_finds_itself_again(model):
    frames = list(islice(read_frames(DATA / "house" / "query"), 110))
    truth = read_tum(DATA / "house" / "query_truth.tum")[:, 1:]
    localizer = Localizer(load_map(DATA / "house" / "map.yaml"), model)
    *_, estimate = map(localizer.update, frames[15:31])
    assert estimate.localized
    last = frames[30]
    unnoticed = last.odom_from_base @ np.linalg.inv(frames[90].odom_from_base)
    outcomes = []
    for step, (frame, pose) in enumerate(zip(frames[90:], truth[90:110], strict=True), 1):
        stamp_ns, odometry = last.stamp_ns + step * SECOND // 2, unnoticed @ frame.odom_from_base
        carried = replace(frame, stamp_ns=stamp_ns, odom_from_base=odometry)
        outcomes.append(compare(localizer.update(carried), pose))
    assert all(outcome.right for outcome in outcomes if outcome.localized)
    assert outcomes[-1].localized


@needs_data
def test_real_scans_keep_their_accuracy_and_fit_no_other_building():
    folder, other = DATA / "intel_scans", DATA / "house"
    with closing(Bag(folder / "query")) as bag:
        scans = [each.frames[0] for each in bag.moments()]
    own, astray = (Localizer(load_map(each / "map.yaml")) for each in (folder, other))
    outcomes = []
    for scan, truth in zip(scans, read_tum(folder / "query_truth.tum")[:, 1:], strict=True):
        own.reset()
        outcomes.append(compare(own.update(scan), truth))
        assert not astray.update(scan).localized
    figures = summarize([[each] for each in outcomes])
    assert figures["right"] >= 98 and figures["fixed"] >= 90
    assert figures["false fixes"] == 0 and figures["xy covered"] >= 90
