import copy
import json
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch

from laser_ros.belief.verifier import JUDGES, SHIPPED
from laser_ros.errors import LaserRosError
from laser_ros.laser.storage import (
    DEFAULT_MODEL,
    load_model,
    read_tensors,
    save_model,
    write_tensors,
)
from laser_ros.laser.view import HEIGHT, WIDTH, View
from laser_ros.localizer import Localizer
from laser_ros.maps.kinds import MapKind
from laser_ros.perceptron import load_perceptrons
from laser_ros.research.training.recipe import Recipe
from support import drive, room

PICTURE = np.kron(np.arange(36).reshape(3, 4, 3) * 7, np.ones((HEIGHT // 3, WIDTH // 4, 1))).astype(
    "u1"
)
VIEW = View(0.8, 0.6, -0.2, 0.0, 1.0)


def test_the_default_model_is_small_and_holds_the_default_recipe():
    recipe = json.loads(read_tensors(DEFAULT_MODEL)[1]["recipe"])
    assert (
        Recipe(
            **{name: recipe[name] for name in asdict(Recipe())}
            | {"left_out": (), "verifier_buildings": Recipe.verifier_buildings}
        )
        == Recipe()
    )
    assert not recipe["left_out"]
    assert DEFAULT_MODEL.stat().st_size < 7.5e6


def test_a_saved_model_gives_the_same_rings_on_any_device(model, device, tmp_path):
    save_model(model, tmp_path / "copy", {})
    rings = load_model(tmp_path / "copy", device=device.type).describe(PICTURE, VIEW)[0]
    assert rings.device.type == device.type
    assert torch.allclose(rings.cpu(), model.describe(PICTURE, VIEW)[0], atol=0.05)


@pytest.mark.parametrize("kept", [0, 5, 2000, -1])
def test_a_truncated_model_is_named(tmp_path, kept):
    (path := tmp_path / "cut").write_bytes(DEFAULT_MODEL.read_bytes()[:kept])
    with pytest.raises(LaserRosError, match="cut is truncated"):
        load_model(path)


@pytest.mark.parametrize(
    ("weights", "metadata", "cause"),
    [
        ({}, {}, "not a laser_ros model"),
        ({}, {"laser_ros_format": "4"}, "upgrade"),
        ({"codebooks.angle": torch.zeros(3)}, None, "damaged"),
        ({"codebooks.angle": torch.full((12, 256), torch.nan)}, None, "damaged"),
    ],
)
def test_a_file_that_is_no_whole_model_is_refused(tmp_path, weights, metadata, cause):
    shipped, its_metadata = read_tensors(DEFAULT_MODEL)
    write_tensors(
        tmp_path / "file", shipped | weights, its_metadata if metadata is None else metadata
    )
    with pytest.raises(LaserRosError, match=cause):
        load_model(tmp_path / "file")


def test_a_folder_without_the_backbone_is_named(tmp_path):
    with pytest.raises(LaserRosError, match="missing, damaged or not facebook/dinov2-small"):
        load_model(backbone=tmp_path)
    (tmp_path / "model.safetensors").write_bytes(DEFAULT_MODEL.read_bytes())
    with pytest.raises(LaserRosError, match="missing, damaged or not facebook/dinov2-small"):
        load_model(backbone=tmp_path)


def test_an_unknown_device_is_named():
    with pytest.raises(LaserRosError, match="device abacus"):
        load_model(device="abacus")


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_model_from_before_the_kinds_of_map_gives_its_own_rings_for_each(
    model, tmp_path, version
):
    weights = read_tensors(DEFAULT_MODEL)[0]
    for name in ("profiles.weight", "profiles.bias", "rest.2.weight", "rest.2.bias"):
        weights[f"image_branch.{name}"] = weights[f"image_branch.{name}"].chunk(len(MapKind))[0]
    weights["codebooks.frequencies"] = weights["codebooks.frequencies"][[0, -1]]
    write_tensors(tmp_path / "old", weights, {"laser_ros_format": version})
    old = load_model(tmp_path / "old", device="cpu")
    rings, own = (each.describe_exactly(PICTURE, VIEW)[0] for each in (old, model))
    assert torch.allclose(rings, own[MapKind.ANY].expand_as(rings), atol=1e-4)
    assert torch.equal(
        old.codebooks.log_prior(True, MapKind.ANY), model.codebooks.log_prior(True, MapKind.ANY)
    )
    assert (old.tells_kinds, model.tells_kinds) == (False, True)


def test_a_models_own_verifier_is_stored_with_it_and_used(model, tmp_path):
    shipped, doubter = load_perceptrons(SHIPPED), copy.copy(model)
    doubter.verifier = {
        name: replace(shipped[name], linear=np.append(shipped[name].linear[:-1], -999))
        for name in JUDGES
    }
    save_model(doubter, tmp_path / "own", {})
    localizer = Localizer(room(), load_model(tmp_path / "own", device="cpu"))
    assert localizer.update(drive(1)[0]).best.probability < 1e-15
    doubter.verifier = {"rivals": shipped["site"]}
    save_model(doubter, tmp_path / "own", {})
    with pytest.raises(LaserRosError, match="damaged"):
        load_model(tmp_path / "own")
