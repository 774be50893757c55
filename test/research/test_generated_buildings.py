import zipfile

import cv2
import numpy as np
import pytest

from laser_ros import planar
from laser_ros.errors import LaserRosError
from laser_ros.maps.occupancy import FREE
from laser_ros.maps.rays import RayCaster, distance_m
from laser_ros.research.simulation import meshes
from laser_ros.research.simulation.cameras import SimulatedCamera
from laser_ros.research.simulation.catalog import load_catalog, pack_catalog
from laser_ros.research.simulation.driving import simulate_drive
from laser_ros.research.simulation.layout import KINDS, OUTSIDE, random_layout
from laser_ros.research.simulation.mapping import STYLES, make_map
from laser_ros.research.simulation.studio import Studio


@pytest.mark.parametrize("kind", KINDS)
def test_walls_have_the_rooms_that_they_name_on_each_side(kind):
    for seed in range(15):
        layout = random_layout(np.random.default_rng(seed), KINDS[kind])
        outlines = [room.corners.astype(np.float32) for room in layout.rooms]
        for wall in layout.walls:
            (x, y), middle = wall.end - wall.start, (wall.start + wall.end) / 2
            left = np.array([-y, x]) / np.hypot(x, y) * 1e-3
            for room, point in ((wall.left, middle + left), (wall.right, middle - left)):
                holders = [
                    i for i, o in enumerate(outlines) if cv2.pointPolygonTest(o, point, False) > 0
                ]
                assert holders == ([] if room == OUTSIDE else [room])
            edges = [
                0,
                *(x for hole in wall.openings for x in (hole.start, hole.end)),
                np.hypot(x, y),
            ]
            assert edges == sorted(edges)


def test_pictures_and_maps_show_the_same_walls(studio):
    rng = np.random.default_rng(0)
    building = studio.build(rng, "hospital")
    places = rng.choice(building.places(2.0), 8)
    caster = RayCaster(make_map(rng, building, "plan", places))
    rig = SimulatedCamera(90, 1.9)
    camera = rig.camera(40, 31)
    bearings = -np.arctan((np.arange(40) - camera.cx) / camera.fx)
    errors = []
    for pose in np.column_stack([places, rng.uniform(-3, 3, 8)]):
        _, log_range = studio.renderer.draw(
            camera, planar.to_matrix(pose) @ rig.base_from_camera, 0.5
        )
        errors += list(log_range[15] - np.log(distance_m(caster.cast(pose, bearings))))
    assert np.median(np.abs(errors)) < 0.03


@pytest.mark.parametrize("style", STYLES)
def test_a_drive_stays_on_the_maps_free_space_and_its_odometry_drifts_a_little(studio, style):
    drive = simulate_drive(
        studio, np.random.default_rng(1), "home", style, SimulatedCamera(80, 0.4), 6
    )
    in_grid = planar.compose(planar.invert(drive.occupancy.map_from_grid), drive.truth)
    columns, rows = (in_grid[:, :2] / drive.occupancy.resolution).astype(int).T
    assert (drive.occupancy.cells[rows, columns] == FREE).mean() > 0.8
    odometry = np.array([planar.from_matrix(frame.odom_from_base) for frame in drive.frames])
    told, true = (
        planar.compose(planar.invert(track[0]), track[-1]) for track in (odometry, drive.truth)
    )
    assert 0 < np.abs(planar.difference(told, true)).max() < 0.15


def test_a_seed_gives_the_same_drive_whatever_came_before(studio):
    def last_image(studio):
        return (
            simulate_drive(
                studio, np.random.default_rng(2), "shop", "lidar", SimulatedCamera(80, 0.4), 1
            )
            .frames[-1]
            .image
        )

    first = last_image(studio)
    Studio(size=(32, 24)).build(np.random.default_rng(3), "home")
    assert first.std() > 10
    assert np.array_equal(first, last_image(studio))


def test_a_furniture_library_is_packed_upright_at_its_stated_size(tmp_path):
    entry = (
        "name#1=Chair\ncategory#1=Office\nmodel#1=/a/a.obj\nwidth#1=50\ndepth#1=60\nheight#1=90\n"
    )
    with zipfile.ZipFile(tmp_path / "library.sh3f", "w") as library:
        library.writestr("PluginFurnitureCatalog.properties", entry)
        library.writestr("a/a.obj", "v 0 0 0\nv 2 0 0\nv 0 0 2\nv 0 7 0\nf 1 2 4\nf 1 3 4\n")
    pack_catalog(tmp_path, tmp_path / "pack.npz")
    (chair,) = load_catalog(tmp_path / "pack.npz").models["chair"]
    assert chair.size == pytest.approx([0.5, 0.6, 0.9], abs=1e-3)
    assert chair.vertices[:, meshes.POSITION].max(axis=0)[2] == pytest.approx(0.9, abs=1e-3)
    assert (chair.vertices[:, 2] > 0).sum() == 1


def test_a_folder_without_furniture_is_named(tmp_path):
    with pytest.raises(LaserRosError, match="sweethome3d-furniture"):
        pack_catalog(tmp_path, tmp_path / "pack.npz")


def test_a_fixture_with_its_own_texture_looks_the_same_wherever_it_stands():
    crate = meshes.box(
        1, 2, 3, meshes.material((1, 1, 1), texture=0, tile_m=0.5)
    ).with_own_texture()
    moved = crate.placed(7.3, 1.1, 0, 0.4).vertices
    assert not moved[:, meshes.TILE].any() and np.ptp(moved[:, meshes.UV]) == 8
    assert np.array_equal(moved[:, meshes.UV], crate.vertices[:, meshes.UV])
