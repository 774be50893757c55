"""Modules as another runtime takes them, kept on disk."""

from collections.abc import Callable

import numpy as np
from torch import Tensor, nn

from laser_ros.arrays import Array
from laser_ros.cache import cached, source_of


def compiled(module: nn.Module, target: str, build: Callable[[], bytes]) -> bytes:
    """What `build` makes of the module. `target` names the runtime, and all that it depends on."""
    code = source_of("laser_ros.laser.model")
    tensors: list[Tensor] = [*module.parameters()]
    tensors += [tensor for name, tensor in module.named_buffers() if not name.endswith("merged")]
    inputs: list[Array | str] = [
        target,
        *code,
        *(t.detach().cpu().numpy() for t in tensors),
    ]
    return cached("network", inputs, lambda: np.frombuffer(build(), np.uint8)).tobytes()
