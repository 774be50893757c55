import csv
import subprocess
import sys
from dataclasses import replace

import pytest

from laser_ros.cli import main
from laser_ros.maps.loading import save_map
from laser_ros.maps.occupancy import UNKNOWN
from laser_ros.sensors.bag_writer import write_bag, write_messages
from laser_ros.sensors.camera import Camera
from lidar import FLAT, depth_at, path, scan_at, twice
from support import CAMERA, drive, recorded, room


@pytest.fixture
def localize(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that holds a map, a bag and an old result."""
    monkeypatch.chdir(tmp_path)
    save_map(room(), tmp_path / "map.yaml")
    write_bag(tmp_path / "bag", drive(4))
    (tmp_path / "out.csv").write_text("old")

    def localize(*options, bag="bag"):
        defaults = ["--out", "out.csv", "--device", "cpu"]
        defaults += [] if "--map" in options else ["--map", "map.yaml"]
        monkeypatch.setattr(sys, "argv", ["laser-ros", "localize", bag, *defaults, *options])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, capsys.readouterr().err

    return localize


def test_help_imports_nothing_heavy():
    code = "import sys, laser_ros.cli; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "typer" in modules
    assert not {"torch", "numpy", "cv2", "numba", "rclpy"} & set(modules)


def test_localizing_imports_no_research_code(localize):
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import laser_ros.cli"
    arguments = ["localize", "bag", "--map", "map.yaml", "--out", "out.csv"]
    command = [sys.executable, "-c", f"{code}; laser_ros.cli.main()", *arguments]
    modules = subprocess.check_output(command, text=True).split()
    assert "laser_ros.localizer" in modules and "laser_ros.research" not in modules


def test_every_image_gets_a_pose_inside_the_map(localize, tmp_path):
    assert localize("--map", "./map.yaml", "--most-views", "1")[0] == 0
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row["map"] for row in rows] == ["./map.yaml"] * 4
    assert all(0 < float(row["x"]) < 4 and 0 < float(row["y"]) < 3 for row in rows)


def test_a_panorama_and_a_second_camera_share_a_row_on_one_of_two_floors(localize, tmp_path):
    (frame,) = drive(1)
    panorama = replace(frame, image=frame.image[:32], camera=Camera.equirectangular(64, 32))
    topic, time, image = recorded([panorama])[-1]
    write_messages(tmp_path / "two", [*recorded([frame]), ("/round" + topic, time, image)])
    save_map(room(origin=(50.0, 0.0, 0.0)), tmp_path / "upper.yaml")
    options = f"--map map.yaml --map upper.yaml --image-topic {topic} --image-topic /round{topic}"
    options += " --image-geometry auto --image-geometry equirectangular --most-views 2"
    assert localize(*options.split(), bag="two") == (0, "")
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert row["map"] == ("upper.yaml" if float(row["x"]) > 50 else "map.yaml")


def test_a_bag_without_odometry_works_and_says_so(localize, tmp_path):
    write_bag(tmp_path / "still", [replace(frame, odom_from_base=None) for frame in drive(2)])
    code, errors = localize(bag="still")
    assert code == 0
    assert "No odometry" in errors


@pytest.mark.parametrize(
    ("bag", "options", "cause"),
    [
        ("bag", ["--map", "gone.yaml"], "gone.yaml"),
        ("bag", ["--map", "map.png"], "Cannot read the map"),
        ("bag", ["--map", "unknown.yaml"], "free"),
        ("bag", ["--model", "cut.safetensors"], "cut.safetensors"),
        ("bag", ["--base-frame", "chassis"], "no transform"),
        ("bag", ["--out", "bag"], "not a regular file"),
        ("bag", ["--out", "map.yaml"], "named like an input"),
        ("bag", ["--odom-angular-noise", "0"], "odom_angular_noise is 0"),
        ("gone", [], "no bag"),
        ("blind", [], "no image"),
        ("uncalibrated", [], "uncalibrated"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(localize, tmp_path, bag, options, cause):
    save_map(room(inside=UNKNOWN), tmp_path / "unknown.yaml")
    (tmp_path / "cut.safetensors").write_bytes(b'\x40\x01\0\0\0\0\0\0{"__metadata__"')
    write_messages(tmp_path / "blind", recorded(drive(1))[:2])
    no_focal_length = replace(CAMERA, fx=0.0, fy=0.0)
    write_bag(tmp_path / "uncalibrated", [replace(drive(1)[0], camera=no_focal_length)])
    code, errors = localize(*options, bag=bag)
    assert code == 1
    (line,) = errors.splitlines()
    assert cause in line
    assert (tmp_path / "out.csv").read_text() == "old"


@pytest.fixture
def flat(localize, tmp_path):
    """Gives the rows, for a bag of all three sensors in one of two identical buildings."""
    save_map(twice(FLAT), tmp_path / "map.yaml")
    scans, depths = ([sense(*each) for each in path(3)] for sense in (scan_at, depth_at))
    images = [
        replace(f, odom_from_base=s.odom_from_base) for f, s in zip(drive(2), scans, strict=False)
    ]
    write_bag(tmp_path / "flat", sorted([*scans, *depths, *images], key=lambda f: f.stamp_ns))

    def rows(*options):
        code, rows.errors = localize(*options, bag="flat")
        assert code == 0
        return list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))

    return rows


@pytest.mark.parametrize(
    ("sensors", "expected"),
    [
        ("", ["camera+scan+depth"] * 2),
        ("camera", ["camera"] * 2),
        ("depth,scan", ["scan+depth"] * 3),
    ],
)
def test_there_is_a_row_for_each_image_or_else_each_scan(flat, sensors, expected):
    assert [row["sensors"] for row in flat("--sensors", sensors)] == expected


def test_the_memory_carries_a_dock_to_the_first_episode_of_the_next_run(flat, tmp_path):
    options = "--sensors", "scan", "--memory", "last.json", "--restart-every", "1"
    assert [row["reason"] for row in flat(*options)] == ["ambiguous"] * 3
    assert not (tmp_path / "last.json").exists()
    for more in (["--initial-pose", "15,2.6,0.3"], []):
        rows = flat(*options, *more)
        assert [row["localized"] for row in rows] == ["1", "0", "0"] and not flat.errors
        assert float(rows[0]["x"]) == pytest.approx(15, abs=0.05)
    (tmp_path / "last.json").write_text("{")
    assert flat(*options)[0]["localized"] == "0" and "last.json is damaged" in flat.errors
