from functools import partial

import cv2
import numpy as np
import pytest

from laser_ros import planar
from laser_ros.laser.remembering import remembering
from laser_ros.maps.occupancy import OCCUPIED
from laser_ros.research.studies import figures, visits
from laser_ros.research.studies.lidar import PerfectLidar
from laser_ros.research.studies.plans import coarsened
from laser_ros.research.studies.run import RETRIEVAL, run_studies
from laser_ros.research.studies.trials import MAIN, PANORAMA
from support import room


@pytest.mark.parametrize("rays", [72, 18])
def test_a_perfect_lidar_finds_its_pose(rays):
    occupancy = room(origin=(1, 2, 0.4))
    occupancy.cells[20:30, 50:64] = occupancy.cells[45:, 70:] = OCCUPIED
    truth = planar.compose(occupancy.map_from_grid, np.array([1.05, 1.55, np.radians(15)]))
    assert PerfectLidar(occupancy).locate(truth, rays) == pytest.approx(truth, abs=0.01)


def test_a_coarser_plan_loses_no_wall():
    cells = coarsened(room(), 0.2).cells
    assert cells.shape == (15, 20)
    assert (cells == OCCUPIED).sum() == 2 * (15 + 20) - 4


def test_the_studies_localize_panoramas_and_leave_tables_and_plots(
    studio, model, tmp_path, monkeypatch
):
    monkeypatch.setattr(visits, "PLACES", 1)
    models, visitor = {"default": remembering(model)}, partial(visits.visit, studio, 1)
    results = list(run_studies(models, visitor, 2, lambda items, name: items))
    main = [r for r in results if (r.study, r.level, r.series) == (MAIN, "labels", PANORAMA)]
    assert len(main) == 2
    assert all(result.metres < 0.1 and result.degrees < 1.5 for result in main)
    assert [result.floor for result in results if result.study == RETRIEVAL] == [0, 1]
    assert "| labels | panorama | 2 | 100.0 |" in "\n".join(figures.tables(results))
    figures.plot(results, tmp_path / "studies.png")
    assert cv2.imread(str(tmp_path / "studies.png")).std() > 20
