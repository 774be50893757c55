import numpy as np
import pytest
import torch
from torch.nn import functional

from laser_ros.laser.codebooks import DIMENSIONS, Codebooks
from laser_ros.laser.likelihood import RayLikelihood
from laser_ros.laser.ring import on_ring
from laser_ros.laser.view import COLUMNS, View
from laser_ros.maps import scoring
from laser_ros.maps.ray_table import HEADING_STEP, HEADINGS
from laser_ros.maps.rays import ANGLES, CODES, DISTANCES, Label, distance_m
from laser_ros.maps.scoring import Scorer


@pytest.mark.parametrize("reach", [0, 3, 8, 9, 13, 25, 32])
def test_scores_equal_the_cosines_of_dense_rings(reach, device, monkeypatch):
    monkeypatch.setitem(scoring._CHUNK, device.type, 16)
    torch.manual_seed(reach)
    codes = torch.randint(CODES, (50, HEADINGS))
    features = Codebooks().features().detach()
    image = functional.normalize(torch.randn(2 * reach + 1, DIMENSIONS), dim=1)
    in_view = (torch.arange(HEADINGS)[:, None] + torch.arange(-reach, reach + 1)) % HEADINGS
    dense = torch.einsum("chkd,kd->ch", features[codes][:, in_view], image)

    scorer = Scorer(np.split(codes.numpy().astype(np.uint16), [20]), device)
    score = scorer.against((image @ features.T).to(device))
    for cells in (torch.arange(50), torch.arange(3, 50, 2)):
        scores = score(cells.to(device))
        assert scores.device.type == device.type
        assert torch.allclose(scores.cpu(), dense[cells], atol=1e-5)


@pytest.mark.parametrize("turn", [0, 0.04, -0.049])
@pytest.mark.parametrize("tangent", [0.02, 0.5, 2.2])
def test_pooling_keeps_the_weight_and_the_bearing_of_each_column(tangent, turn):
    view = View(tangent, 0.5, -0.3, 0, 1)
    shares = on_ring(torch.eye(COLUMNS), view, turn).numpy()
    rays = (np.arange(len(shares)) - len(shares) // 2) * HEADING_STEP
    assert shares.sum(axis=0) == pytest.approx(1 / COLUMNS)
    assert rays @ shares * COLUMNS == pytest.approx(view.bearings + turn, abs=HEADING_STEP / 2)


@pytest.mark.parametrize("turn", [0.3, 3.0, -1.6])
def test_a_camera_that_stands_apart_votes_for_the_spot_that_it_sees(turn):
    view, offset, column, level = View(1, 0.7, 0, 0, 1), 0.4 - 0.3j, 9, 50
    table = torch.zeros(COLUMNS, 2, DISTANCES, ANGLES)
    table[column - 1 : column + 2, 1, level - 1 : level + 2, 3] = 1
    ring = on_ring(table.flatten(1), view, turn, offset).numpy()
    ray, code = np.unravel_index(ring.argmax(), ring.shape)
    bearing = (ray - len(ring) // 2) * HEADING_STEP
    seen = offset + distance_m(level * ANGLES) * np.exp(1j * (turn + view.bearings[column]))
    assert abs(distance_m(code) * np.exp(1j * bearing) - seen) < 0.17
    assert code // (DISTANCES * ANGLES) == 1
    across = bearing - code % ANGLES * np.pi / ANGLES
    assert abs(np.sin(across - (turn + view.bearings[column] - np.pi / 4))) < 0.2


def test_a_ring_with_no_confidence_gives_no_evidence(model):
    table = RayLikelihood(model.codebooks, semantic=False).tables(torch.zeros(DIMENSIONS))
    assert table.abs().max() < 1e-4


@pytest.mark.parametrize("semantic", [False, True])
def test_the_shipped_codebooks_tell_distances_angles_and_labels_apart(model, semantic):
    wall = Label.WALL if semantic else Label.OBSTACLE
    feature = model.codebooks.features().view(-1, DISTANCES, ANGLES, DIMENSIONS)[wall, 60, 2]
    table = (
        RayLikelihood(model.codebooks, semantic).tables(10 * feature).view(-1, DISTANCES, ANGLES)
    )
    others = table[wall, 70, 2], table[wall, 60, 8], table[Label.UNKNOWN, 60, 0]
    assert table[wall, 60, 2] > max(others) + 1
