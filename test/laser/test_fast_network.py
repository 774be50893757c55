import copy
import subprocess
import sys

import numpy as np
import pytest
import torch

from laser_ros.laser import export, runtime
from laser_ros.laser.folding import FoldedBackbone
from laser_ros.laser.runtime import EXACT, relative_error
from laser_ros.laser.view import view_of
from laser_ros.research.simulation.cameras import SimulatedCamera
from laser_ros.research.simulation.driving import simulate_drive


@pytest.fixture(scope="module")
def seen(studio):
    drive = simulate_drive(
        studio, np.random.default_rng(1), "home", "plan", SimulatedCamera(80, 0.6, -10), 1
    )
    return view_of(drive.frames[0])[:2]


def test_the_fast_network_is_used_and_agrees_with_the_cpus_exact_one(model, seen, device):
    there = model if device.type == "cpu" else copy.deepcopy(model).to(device)
    rings, tokens = there.describe(*seen)
    there.describe(np.zeros_like(seen[0]), seen[1])
    exact_rings, exact_tokens = model.describe_exactly(*seen)
    assert there.runtime().name != EXACT
    assert rings.device.type == tokens.device.type == device.type
    assert relative_error((rings,), (exact_rings,)) < 0.1
    assert relative_error((tokens,), (exact_tokens,)) < 0.2


def test_folding_changes_nothing(model, seen):
    pictures = torch.from_numpy(seen[0]).permute(2, 0, 1)[None] / 255
    hints = 0.01 * torch.randn(1, 432, 384, generator=torch.Generator().manual_seed(0))
    folded = FoldedBackbone(model.backbone)(pictures, hints)
    assert torch.allclose(folded, model.backbone(pictures, hints), atol=2e-3)


def test_no_pair_of_products_can_overflow_16_bits():
    layer, x = torch.nn.Linear(256, 256), torch.ones(1, 2, 256)
    graph = export.quantize(export.to_onnx(layer, (x,))).graph
    (weights,) = [t for t in map(export.numpy_helper.to_array, graph.initializer) if t.ndim == 2]
    assert weights.dtype == np.int8
    assert 0 < 2 * 255 * int(np.abs(weights).max()) < 2**15


def test_changed_weights_never_meet_a_stale_graph(model, seen):
    before = model.describe(*seen)[0]
    changed = copy.deepcopy(model)
    assert torch.equal(changed.describe(*seen)[0], before)
    changed.image_branch.rest[-1].bias += 50
    assert (changed.describe(*seen)[0] - before).mean() == pytest.approx(100, abs=0.01)
    assert torch.equal(model.describe(*seen)[0], before)
    assert changed.train().runtime().name == EXACT
    assert changed.eval().requires_grad_().runtime().name == EXACT


def test_a_runtime_that_gives_wrong_results_is_not_used(model, seen, monkeypatch):
    wrong = tuple(part * torch.nan for part in model.describe(*seen))
    monkeypatch.setattr(runtime, "CpuNetwork", lambda *_: lambda *_: wrong)
    with pytest.warns(UserWarning, match="Cannot use ONNX Runtime"):
        assert copy.deepcopy(model).runtime().name == EXACT


def test_a_warm_start_exports_nothing_and_uses_no_network(model, monkeypatch):
    model.runtime()
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    code = (
        "import os, sys; from laser_ros.laser.storage import load_model\n"
        "online = 'socket.getaddrinfo', 'socket.connect'\n"
        "sys.addaudithook(lambda event, _: event in online and os._exit(3))\n"
        "print(load_model(device='cpu').runtime().name, 'onnx' in sys.modules,"
        " os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output == "ONNX Runtime, int8 False 1\n"
