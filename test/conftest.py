from types import SimpleNamespace

import numpy as np
import pytest

from laser_ros.threads import share_cores

share_cores()

import torch  # noqa: E402

from laser_ros.laser.storage import load_model  # noqa: E402
from laser_ros.research.simulation.revisit import simulate_revisit  # noqa: E402
from laser_ros.research.simulation.studio import Studio  # noqa: E402
from laser_ros.teaching.budget import Budget  # noqa: E402
from laser_ros.teaching.keyframes import Keyframes  # noqa: E402
from laser_ros.teaching.run import teach  # noqa: E402

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_cuda)])
def device(request):
    return torch.device(request.param)


@pytest.fixture(scope="session")
def model():
    """The model that ships."""
    return load_model(device="cpu")


@pytest.fixture(scope="session")
def studio():
    return Studio(size=(480, 360))


class Interruption(Exception):
    pass


@pytest.fixture(scope="session")
def taught(studio, tmp_path_factory):
    """A small site, taught over an older one by a run that was interrupted and then resumed."""
    drives = simulate_revisit(studio, np.random.default_rng(5), "shop", (44, 10), movers=0)
    keyframes = Keyframes.of(zip(drives.first.frames, drives.first.truth, strict=True))
    budget = Budget(
        views=50,
        anchors=3000,
        batch=256,
        steps=100,
        rounds=2,
        sam_frames=2,
        adaptation_views=12,
    )
    folder, steps = tmp_path_factory.mktemp("site"), []
    (folder / "site.safetensors").write_text("an older site")

    def progress(items, name):
        steps.append(name)
        if name == "Training round 2 of 2" and steps.count(name) == 1:
            raise Interruption
        return items

    with pytest.raises(Interruption):
        teach(keyframes, drives.first.occupancy, load_model(), folder, budget, progress)
    meanwhile = (folder / "site.safetensors").read_bytes()
    teach(keyframes, drives.first.occupancy, load_model(), folder, budget, progress)
    return SimpleNamespace(drives=drives, folder=folder, steps=steps, meanwhile=meanwhile)
