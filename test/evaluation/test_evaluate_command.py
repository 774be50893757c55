import csv
import json
import os
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from laser_ros import planar
from laser_ros.cli import app
from laser_ros.errors import LaserRosError
from laser_ros.laser.model import Model
from laser_ros.maps.loading import save_map
from laser_ros.sensors.bag_writer import write_messages
from laser_ros.sensors.tum import read_tum, tum_line
from lidar import FLAT, path, scan_at
from support import drive, odometry, recorded, rigid, room, tf

FRAMES = drive(4)
MAP_FROM_ODOM = rigid(x=1, y=1.5)
NAME = '<img src=x onerror="alert(1)">$bag <!--'


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, model):
    """Holds a map, and a bag whose truth is on TF and on a topic."""
    folder, messages = tmp_path_factory.mktemp("evaluate"), recorded(FRAMES)
    for frame in FRAMES:
        stamp_ns, pose = frame.stamp_ns, MAP_FROM_ODOM @ frame.odom_from_base
        messages.append(("/tf", stamp_ns, tf(stamp_ns, "map", "odom", MAP_FROM_ODOM)))
        messages.append(("/mocap", stamp_ns, odometry(stamp_ns, "map", "base_footprint", pose)))
    write_messages(folder / "bag", sorted(messages, key=lambda item: item[1]))
    (folder / "bag").rename(folder / NAME)
    write_messages(folder / "bag", recorded(FRAMES))
    save_map(room(), folder / "map.yaml")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("laser_ros.scr.site.load_site_or_model", lambda *_: model)
        yield folder


def evaluate(folder, out, *options, bag=NAME):
    common = "--map", folder / "map.yaml", "--restart-every", 2, "--out", folder / out
    run("evaluate", folder / bag, *common, *options)
    return json.loads((folder / out / "metrics.json").read_text())


@pytest.fixture(scope="module")
def evaluated(folder):
    """The network's answers are kept for the other tests."""
    describe, calls, kept = Model.describe, [], {}

    def counted(model, picture, view):
        calls.append(key := picture.tobytes())
        if key not in kept:
            kept[key] = describe(model, picture, view)
        return kept[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Model, "describe", counted)
        yield SimpleNamespace(metrics=evaluate(folder, "out"), calls=len(calls))


def test_the_network_runs_once_on_each_image(evaluated):
    assert (evaluated.calls, evaluated.metrics["restarts"]["episodes"]) == (4, 2)


def test_restarts_answer_as_localize_does_with_no_truth_in_the_bag(folder, evaluated):
    options = "--map", folder / "map.yaml", "--out", folder / "poses.csv"
    truth = np.array([planar.from_matrix(MAP_FROM_ODOM @ f.odom_from_base) for f in FRAMES])

    def localized(*more):
        run("localize", folder / "bag", *options, *more)
        rows = csv.DictReader((folder / "poses.csv").read_text().splitlines())
        return np.array([[float(row[key]) for key in ("x", "y", "yaw")] for row in rows])

    assert read_tum(folder / "out/trajectory.tum")[:, 1:] == pytest.approx(localized(), abs=1e-5)
    errors = np.hypot(*(localized("--restart-every", 2) - truth)[1::2, :2].T)
    assert evaluated.metrics["restarts"]["median_cm"] == pytest.approx(100 * errors.mean(), abs=0.1)


def test_each_source_of_truth_gives_the_same_figures(folder, evaluated):
    poses = ((f.stamp_ns, planar.from_matrix(MAP_FROM_ODOM @ f.odom_from_base)) for f in FRAMES)
    (folder / "truth.tum").write_text("".join(tum_line(*item) for item in poses))
    assert evaluated.metrics["inputs"]["truth"] == "TF's map -> odom"
    for source in ("/mocap", folder / "truth.tum"):
        metrics = evaluate(folder, "other", "--truth", source)
        assert metrics["inputs"]["truth"] == str(source)
        assert metrics["restarts"] == evaluated.metrics["restarts"]
    blind = evaluate(folder, "other", bag="bag")
    assert (blind["inputs"]["truth"], blind["restarts"]["recall_1m_30deg"]) == (None, None)


def test_evo_reads_the_trajectory(folder, evaluated):
    files = pytest.importorskip("evo.tools.file_interface")
    trajectory = files.read_tum_trajectory_file(folder / "out/trajectory.tum")
    assert trajectory.check()[0]
    assert trajectory.timestamps.tolist() == [frame.stamp_ns / 1e9 for frame in FRAMES]
    poses = np.array([planar.from_matrix(pose) for pose in trajectory.poses_se3])
    assert poses == pytest.approx(read_tum(folder / "out/trajectory.tum")[:, 1:], abs=1e-6)


def test_the_page_loads_nothing_and_a_name_stays_text(folder, evaluated):
    page = (folder / "out/report.html").read_text()
    assert "<img src=x" not in page and "&lt;img src=x onerror=&quot;alert(1)&quot;&gt;$bag" in page
    assert "default-src 'none'" in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium")
def test_a_browser_draws_the_whole_page(folder, evaluated):
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom"
    flags += " --disable-background-networking --disable-component-update"
    flags += " --no-sandbox" * (os.geteuid() == 0)
    command = [*flags.split(), f"--user-data-dir={folder / 'profile'}", folder / "out/report.html"]
    dom = subprocess.check_output(["chromium", *command], text=True, timeout=60)
    assert 'max="3"' in dom and "0.0 s (stamp 1700000000.000)" in dom
    assert '<div id="worst" class="pair"><figure><figcaption>' in dom  # It is drawn last.


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--truth", "old.tum"], r"from 5\.000 to 5\.000 s, and the images from 1700000000"),
        (["--truth", "gone.tum"], "gone.tum"),
        (["--truth", "/tf"], "Check --truth"),
        (["--truth", "out/trajectory.tum"], "overwritten"),
        (["--map", "map.yaml"], "one floor"),
        (["--base-frame", "chassis"], "no transform"),
        (["--out", "map.yaml"], "Cannot write"),
    ],
)
def test_bad_input_is_named_and_loses_nothing(folder, evaluated, monkeypatch, options, cause):
    monkeypatch.chdir(folder)
    (folder / "old.tum").write_text("5 0 0 0 0 0 0 1")
    before = {file: file.read_bytes() for file in (folder / "out").iterdir()}
    with pytest.raises(LaserRosError, match=cause):
        evaluate(folder, "out", *options)
    assert {file: file.read_bytes() for file in (folder / "out").iterdir()} == before


def test_a_lidar_alone_is_evaluated_and_reported_as_such(tmp_path):
    write_messages(tmp_path / "bag", recorded(scan_at(*each) for each in path(4)))
    save_map(FLAT, tmp_path / "map.yaml")
    metrics = evaluate(tmp_path, "out", bag="bag")
    assert (metrics["inputs"]["sensors"], metrics["restarts"]["localized"]) == ("scan", 100)
    assert "data:image/" in (tmp_path / "out" / "report.html").read_text()
