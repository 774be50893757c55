import time
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from laser_ros import planar
from laser_ros.cli import app
from laser_ros.maps.floor import Floor
from laser_ros.maps.loading import save_map
from laser_ros.maps.occupancy import FREE
from laser_ros.research.benchmarks import stages
from laser_ros.research.benchmarks.floor_plans import irregular_floor
from laser_ros.research.benchmarks.tables import speedup
from laser_ros.sensors.bag_writer import write_bag
from laser_ros.sensors.tum import tum_line
from lidar import FLAT, path, scan_at


def test_the_benchmark_sets_each_stage_beside_its_baseline(device):
    arguments = ["benchmark", "--area", "30", "--repeats", "1", "--device", device.type]
    output = CliRunner().invoke(app, arguments, catch_exceptions=False).output
    rows = {line.split(" | ")[0][2:]: line for line in output.splitlines()}
    assert {"Network", "Scoring", "Filter", "Fit", "A whole untaught frame"} <= rows.keys()
    for name in ("Scoring every cell", "Scoring and motion, every cell"):
        _, ours, _, theirs, ratio = rows[name].strip("| ").split(" | ")
        ours, theirs = (float(t.split()[0]) * (1 if "ms" in t else 1e3) for t in (ours, theirs))
        times = float(ratio.split()[0]) ** (1 if "faster" in ratio else -1)
        assert times == pytest.approx(theirs / ours, rel=0.1)
    assert int(rows["The map's rings"].split("1/")[1].strip(" |")) >= 16


@pytest.mark.parametrize("options", ["--bag b", "--full --map m", "--site s --map m", "--truth t"])
def test_options_that_need_others_say_so(options):
    assert "--bag" in str(CliRunner().invoke(app, ["benchmark", *options.split()]).exception)


def test_every_module_that_names_a_stage_exists():
    modules = [module for names in stages.MODULES.values() for module in names]
    assert [module for module in modules if not find_spec(f"laser_ros.{module}")] == []


def test_time_goes_to_the_innermost_stage(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def spend(seconds, module, inner=lambda: None):
        def work():
            now[0] += seconds
            inner()

        return eval("lambda: work()", {"__name__": f"laser_ros.{module}", "work": work})

    job = spend(1, "localizer", spend(2, "belief.search", spend(4, "maps.scoring")))
    seconds = stages.stage_seconds(job, 2, torch.device("cpu"))
    assert {k: v for k, v in seconds.items() if v} == {"The rest": 1, "Filter": 2, "Scoring": 4}


def test_a_generated_floor_has_its_area_and_few_places_that_look_the_same():
    occupancy = irregular_floor(1000)
    assert np.count_nonzero(occupancy.cells == FREE) / 400 == pytest.approx(1000, rel=0.03)
    rings = Floor(occupancy).rings[::7]
    assert len(np.unique(rings, axis=0)) > 0.99 * len(rings)


def test_a_ratio_says_which_side_is_faster():
    assert speedup(ours=1.0, theirs=4.0) == "4.0 times faster"
    assert speedup(ours=5.0, theirs=2.0) == "2.5 times slower"


def test_a_lidar_is_timed_beside_a_peer_that_finds_the_pose_too(tmp_path):
    moved = replace(FLAT, map_from_grid=(origin := np.array([5.0, -2.0, 0.7])))
    save_map(moved, tmp_path / "map.yaml")
    write_bag(tmp_path / "bag", scans := [scan_at(*each) for each in path(2)])
    poses = [planar.compose(origin, pose) for pose, _ in path(2)]
    (tmp_path / "truth").write_text("".join(map(tum_line, [s.stamp_ns for s in scans], poses)))
    files = [f"--{name.split('.')[0]}={tmp_path / name}" for name in ("map.yaml", "bag", "truth")]
    output = CliRunner().invoke(app, ["benchmark", "--sensors=scan", *files]).output
    rows = [line.split(" | ") for line in output.splitlines()[2:]]
    assert [(row[0], row[3]) for row in rows] == [
        ("| laser_ros", "100.0"),
        ("| correlative peer", "100.0"),
    ]
