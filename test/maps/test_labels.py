"""Doors and windows from a label image or a second grid."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from map_inputs import grid
from PIL import Image

from laser_ros import planar
from laser_ros.errors import LaserRosError
from laser_ros.maps.doorways import DoorwayCaster
from laser_ros.maps.labels import with_label_image, with_labels
from laser_ros.maps.loading import load_map, save_map
from laser_ros.maps.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from laser_ros.maps.rays import ANGLES, DISTANCES, Label, distance_m
from laser_ros.research.simulation.mapping import make_map
from support import DATA, needs_data

DOORWAY, WINDOW = np.s_[20:40, 59:62], np.s_[67:70, 20:50]


def flat(shut=False):
    """Two rooms with a doorway between them."""
    cells = np.pad(np.full((60, 110), OCCUPIED, np.int8), 10, constant_values=UNKNOWN)
    cells[13:67, 13:59] = cells[13:67, 62:117] = FREE
    cells[DOORWAY] = OCCUPIED if shut else FREE
    return OccupancyMap(cells, 0.05, np.array([-1.5, 2, 0.5]))


def painted(background, door, window):
    """Thin strokes along the middle of the doorway and the window."""
    layer = np.array(np.broadcast_to(background, (80, 130, *np.shape(door))), np.uint8)
    layer[20:40, 60], layer[68, 20:50] = door, window
    return layer


def expected():
    labels = np.zeros((80, 130), np.uint8)
    cv2.line(labels, (60, 20), (60, 39), Label.DOOR, 5)
    cv2.line(labels, (20, 68), (49, 68), Label.WINDOW, 5)
    return labels


def check(labelled):
    """It is as the maps were that trained the model, but for the rounding of the bands' ends."""
    assert np.array_equal(labelled.cells, flat().cells)
    assert np.count_nonzero(labelled.labels != expected()) <= 16


def load(folder, occupancy, layer):
    save_map(occupancy, path := folder / "map.yaml")
    Image.fromarray(layer[::-1]).save(folder / "doors.png")
    path.write_text(path.read_text() + "labels: doors.png\n")
    return load_map(path)


@pytest.mark.parametrize("shut", [False, True])
@pytest.mark.parametrize(
    "colours",
    [
        (255, 0, 128),
        (255, (255, 0, 0), (0, 0, 255)),
        (0, (237, 28, 36), (0, 162, 232)),
        (0, (255, 0, 0, 200), (0, 0, 255, 255)),
        (np.where(flat().cells == OCCUPIED, 0, 254)[..., None], (200, 30, 30), (63, 72, 204)),
    ],
    ids=["grey", "on white", "on black", "transparent", "on the map"],
)
def test_a_label_image_gives_the_same_whether_the_door_is_open_or_shut(tmp_path, colours, shut):
    check(load(tmp_path, flat(shut), painted(*colours)))


@pytest.mark.parametrize("shut", [False, True])
@pytest.mark.parametrize("background", [0, 255])
def test_a_grid_gives_the_same(shut, background):
    check(
        with_labels(flat(shut), grid(painted(background, 100, 50).view(np.int8).ravel(), 130, 80))
    )


def test_a_window_that_the_lidar_saw_through_is_shut(tmp_path):
    occupancy = flat()
    occupancy.cells[WINDOW] = FREE
    assert (load(tmp_path, occupancy, painted(255, 0, 128)).cells[68, 20:50] == OCCUPIED).all()


def test_a_stroke_that_overshoots_an_open_door_leaves_its_posts(tmp_path):
    layer = painted(255, 0, 128)
    layer[16:44, 57:63] = 0
    assert np.array_equal(load(tmp_path, flat(), layer).cells, flat().cells)


def test_a_copy_of_the_map_with_its_doors_drawn_shut_gives_those_doors(tmp_path):
    shifted = np.roll(flat(shut=True).cells, 1, axis=0)
    labelled = load(tmp_path, flat(), np.where(shifted == OCCUPIED, 0, 205).astype(np.uint8))
    assert (labelled.labels[DOORWAY] == Label.DOOR).all()
    assert not labelled.labels[expected() != Label.DOOR].any()


@pytest.mark.parametrize("shut", [False, True])
def test_a_robot_sees_a_door_until_it_is_about_to_pass_and_then_the_next_room(tmp_path, shut):
    occupancy = load(tmp_path, flat(shut), painted(255, 0, 128))
    xs = np.array([1.5, 2.2, 2.5, 2.9, 3.0, 3.1, 3.6])
    poses = planar.compose(occupancy.map_from_grid, np.array([(x, 1.5, 0) for x in xs]))
    caster = DoorwayCaster(occupancy)
    codes = caster.cast(poses, np.zeros(1))[:, 0]
    assert list(codes // (DISTANCES * ANGLES)) == [Label.DOOR] * 2 + [Label.WALL] * 5
    assert distance_m(codes) == pytest.approx(np.where(xs < 2.4, 2.87, 5.87) - xs, rel=0.04)
    assert caster.cast(poses[4], np.zeros(1)) == codes[4]


@needs_data
def test_a_real_doors_map():
    folder = DATA / "maps" / "utexas_gdc"
    plain = load_map(folder / "3ne.yaml")
    labelled = with_label_image(plain, folder / "doors_map.pgm")
    assert 19 <= cv2.connectedComponents(labelled.labels)[0] - 1 <= 23
    assert set(np.unique(labelled.labels)) == {0, Label.DOOR}
    assert np.count_nonzero(labelled.cells != plain.cells) < 50


def test_saved_labels_come_back_from_the_file_and_from_a_second_map_server(studio, tmp_path):
    rng = np.random.default_rng(0)
    original = make_map(rng, studio.build(rng, "home"), "semantic", np.zeros((1, 2)))
    save_map(original, tmp_path / "map.yaml")
    layer = yaml.safe_load((tmp_path / "map_labels.yaml").read_text())
    assert (layer["mode"], layer["free_thresh"], layer["occupied_thresh"]) == ("scale", 0, 1)
    percent = np.rint(100 - np.asarray(Image.open(tmp_path / layer["image"]))[::-1] / 2.55)
    x, y, yaw = layer["origin"]
    message = grid(percent.ravel().tolist(), *percent.shape[::-1], yaw=yaw, position=(x, y))
    plain = replace(original, labels=None)
    for again in (load_map(tmp_path / "map.yaml"), with_labels(plain, message)):
        assert np.array_equal(again.labels, original.labels)
        assert np.array_equal(again.cells, original.cells)


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        (np.zeros((40, 65), np.uint8), "doors.png is 65x40, and the map is 130x80"),
        (painted(255, 255, 255), "marks no door or window"),
        (painted(0, 255, 255), "too wide for a door or window"),
    ],
)
def test_a_wrong_label_image_is_refused(tmp_path, layer, cause):
    with pytest.raises(LaserRosError, match=cause):
        load(tmp_path, flat(), layer)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (grid([0] * 6, 3, 2), "is 3x2, and the map is 130x80"),
        (grid([0] * 6, 130, 80), "label message is 130x80 and holds 6 cells"),
        (grid([0] * 10400, 130, 80, resolution=0.1), "resolution 0.1 .* map 0.05"),
        (grid([0] * 10400, 130, 80, yaw=0), r"origin \[-1.5, 2.0, 0.0\]"),
        (grid([3] * 10400, 130, 80), "Give doors the value 100"),
    ],
)
def test_a_wrong_label_grid_is_refused(message, cause):
    with pytest.raises(LaserRosError, match=cause):
        with_labels(flat(), message)
