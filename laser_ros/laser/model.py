"""The LASER model: an image branch and the codebooks that it is compared with."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from laser_ros.arrays import Array
from laser_ros.laser import geometry
from laser_ros.laser.backbone import CHANNELS, GRID, Backbone
from laser_ros.laser.codebooks import Codebooks
from laser_ros.laser.extensions.refinement import Refiner
from laser_ros.laser.image_branch import ImageBranch, mlp
from laser_ros.laser.runtime import EXACT, Runtime, fastest_runtime
from laser_ros.laser.view import View
from laser_ros.perceptron import Perceptron


class Model(nn.Module):
    """Describes a picture as rings of features, one for each of its view's bearings."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone
        self.hint = mlp(geometry.HINTS, 64, CHANNELS)
        for parameter in self.hint[-1].parameters():
            nn.init.zeros_(parameter)
        self.image_branch = ImageBranch()
        self.codebooks = Codebooks()
        self.refiner: Refiner | None = None
        self.verifier: Mapping[str, Perceptron] = {}
        """Those that were fitted to this model. They take the place of the ones that ship."""
        self.tells_kinds = False
        """Whether its rings differ by `MapKind`."""
        self._runtime: Runtime | None = None
        self._runtime_state: list[tuple[int, int]] = []

    @property
    def device(self) -> torch.device:
        """Where the model, and all scoring with it, runs."""
        return self.codebooks.angle.device

    @property
    def extended(self) -> bool:
        """Whether it has a refiner or per-point codebooks."""
        return self.refiner is not None or type(self.codebooks) is not Codebooks

    def forward(self, pictures: Tensor, views: Tensor) -> tuple[Tensor, Tensor]:
        """The rings and depth (see `ImageBranch`) of pictures [batch, 3, HEIGHT, WIDTH] in 0..1."""
        return self.image_branch(self.tokens(pictures, views), views)

    def tokens(self, pictures: Tensor, views: Tensor) -> Tensor:
        """The backbone's part of `forward`."""
        return self.backbone(pictures, self._hints(views))

    def views(self, view: View) -> Tensor:
        """One view as a batch."""
        return torch.from_numpy(view.vector).to(self.device)[None]

    @torch.inference_mode()
    def describe(self, picture: Array, view: View) -> tuple[Tensor, Tensor]:
        """The rings (see `ImageBranch`) and the tokens of one picture [HEIGHT, WIDTH, 3]."""
        return self.runtime().describe(picture, view)

    @torch.inference_mode()
    def describe_exactly(self, picture: Array, view: View) -> tuple[Tensor, Tensor]:
        """`describe` in single precision, which is slower."""
        pixels, views = torch.from_numpy(picture).to(self.device), self.views(view)
        tokens = self.tokens(pixels.permute(2, 0, 1)[None] / 255, views)
        return self.image_branch(tokens, views)[0][0], tokens[0]

    def runtime(self) -> Runtime:
        """What `describe` runs on. It is made at the first call, and again if the weights change.

        That takes seconds, so a program that must answer promptly calls this at its start.
        """
        weights = _parameters_of([self.hint, self.backbone, self.image_branch])
        if self.training or any(w.requires_grad or w.is_inference() for w in weights):
            self._runtime = None
            return Runtime(EXACT, self.describe_exactly)
        state = [(weight.data_ptr(), weight._version) for weight in weights]
        if self._runtime is None or state != self._runtime_state:
            self.eval()
            self._runtime = fastest_runtime(
                self.describe_exactly, self._hints, self.backbone, self.image_branch
            )
            self._runtime_state = state
        return self._runtime

    def train(self, mode: bool = True) -> "Model":
        """Training drops the runtime, since fused optimizers change weights without a trace."""
        if mode:
            self._runtime = None
        return super().train(mode)

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes a runtime of its own."""
        return vars(self) | {"_runtime": None}

    def _hints(self, views: Tensor) -> Tensor:
        return 0.1 * self.hint(geometry.pixel_hints(views, *GRID).flatten(1, 2))


def _parameters_of(modules: list[Any]) -> list[Tensor]:
    """Several times quicker than `parameters`, which would count on a GPU."""
    for module in modules:
        modules += module._modules.values()
    return [p for module in modules for p in module._parameters.values() if p is not None]
