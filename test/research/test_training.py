import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from laser_ros.errors import LaserRosError
from laser_ros.laser.backbone import load_backbone
from laser_ros.laser.image_branch import FIT
from laser_ros.laser.likelihood import RayLikelihood
from laser_ros.laser.model import Model
from laser_ros.laser.storage import load_model, read_tensors
from laser_ros.maps.kinds import MapKind
from laser_ros.research.training import trainer as trainer_module
from laser_ros.research.training.batches import Batches
from laser_ros.research.training.examples import NEGATIVES, SHARES, write_examples
from laser_ros.research.training.losses import rendering_losses
from laser_ros.research.training.recipe import Recipe
from laser_ros.research.training.run import train
from laser_ros.research.training.trainer import Trainer


@pytest.fixture(scope="module")
def examples(studio, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    write_examples(studio, np.random.default_rng(0), "home", 4, folder / "0.home.npz")
    return folder


def test_the_shipped_model_predicts_the_labels_of_plain_and_mirrored_examples(model, examples):
    batch = next(iter(Batches(examples, 8, (0,))))
    rings, depth = model(batch.pictures.permute(0, 3, 1, 2) / 255, batch.views)
    tables = RayLikelihood(model.codebooks, semantic=False).tables(rings[:, MapKind.ANY, FIT])
    ratios = tables.gather(2, batch.codes[:, :-1, FIT].mT.long())
    for half in (slice(0, None, 2), slice(1, None, 2)):
        assert ratios[half].mean() > 1.5
        assert (depth[..., 0] - batch.depth)[half].abs().median() < 0.15
    assert tables.gather(2, batch.negatives[:, :NEGATIVES].mT.long()).mean() < 0


def test_every_loss_prefers_the_true_pose(model, examples):
    batch = next(iter(Batches(examples, 4, (0,))))
    codes, negatives = batch.codes.long(), batch.negatives.long()
    true, wrong = (
        rendering_losses(
            model.codebooks,
            8 * model.codebooks.features()[rays[:, None, None].expand(-1, len(MapKind), 2, -1)],
            codes,
            negatives,
            torch.tensor(SHARES),
        )
        for rays in (codes[:, 0, 0], negatives[:, 0])
    )
    assert set(true) == {"rays", "triplet", "context"}
    assert all(true[name] < wrong[name] for name in true)


def test_a_kind_that_is_left_out_is_never_read(examples):
    assert Batches(examples, 1, (0,), left_out=("hall",)).files()
    assert not Batches(examples, 1, (0,), left_out=("home",)).files()


def test_training_learns_and_resumes_from_its_checkpoint(examples, device, tmp_path, monkeypatch):
    monkeypatch.setitem(trainer_module._CHECKPOINT_EVERY, device.type, 4)
    recipe, checkpoint = Recipe(steps=12, batch=2), tmp_path / "checkpoint"
    torch.manual_seed(0)
    first = Trainer(Model(load_backbone()).to(device), recipe, checkpoint)
    early = next(first.run(examples, workers=0))

    second = Trainer(Model(load_backbone()).to(device), recipe, checkpoint)
    assert second.step == 4
    assert all(
        map(torch.equal, first.model.state_dict().values(), second.model.state_dict().values())
    )
    *_, late = second.run(examples, workers=0)
    assert second.step == 12
    assert late["rays"] < early["rays"] - 0.3


def test_two_processes_train_one_model_under_torchrun(tmp_path):
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command += [
        "-m",
        "laser_ros",
        "train",
        "--out",
        str(tmp_path),
        "--plain-furniture",
        "--device=cpu",
    ]
    command += ["--buildings=1", "--views-per-building=2", "--steps=2", "--batch=1"]
    command += ["--verifier-buildings=0"]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    output = subprocess.check_output(command, env=environment, text=True, timeout=300)
    assert output.count("Step 2 of 2") == 1
    assert '"processes": 2' in read_tensors(tmp_path / "model.safetensors")[1]["recipe"]
    assert load_model(tmp_path / "model.safetensors", device="cpu").backbone.blocks[0].qkv.up.any()


@pytest.mark.parametrize(
    ("name", "cause"), [("notes.txt", "other files"), ("recipe.json", "other settings")]
)
def test_a_folder_that_is_in_use_is_left_alone(tmp_path, name, cause):
    (tmp_path / name).write_text("mine")
    with pytest.raises(LaserRosError, match=cause):
        train(tmp_path, Recipe(), None, None, None, "cpu", False, print)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
