"""Model files: safetensors, with a format version, the backbone's revision and the recipe."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from laser_ros.belief.verifier import JUDGES, SHIPPED
from laser_ros.errors import LaserRosError
from laser_ros.files import replacing
from laser_ros.laser.backbone import REPOSITORY, REVISION, load_backbone
from laser_ros.laser.extensions.point_codebooks import PointCodebooks
from laser_ros.laser.extensions.refinement import Refiner
from laser_ros.laser.model import Model
from laser_ros.maps.kinds import MapKind
from laser_ros.perceptron import from_arrays, load_perceptrons, to_arrays

FORMATS = "1", "2", "3"
"""The second may add a refiner and per-point codebooks. The third has rings for each `MapKind`."""
_VERIFIER = "verifier1."
"""Starts the names of a model's own perceptrons. The number is that of the features they take."""
_RING_LAYERS = "image_branch.profiles.", "image_branch.rest.2."
DEFAULT_MODEL = Path(__file__).with_name("default.safetensors")


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or else CUDA where there is one."""
    try:
        return torch.zeros(
            1, device=name or ("cuda" if torch.cuda.is_available() else "cpu")
        ).device
    except (RuntimeError, AssertionError) as error:
        raise LaserRosError(
            f"Cannot use the device {name or 'cuda'}: choose cpu, or a working CUDA device."
        ) from error


def load_model(
    path: Path | None = None, backbone: Path | None = None, device: str | None = None
) -> Model:
    """A model ready for inference: by default the one that ships, on the hub's backbone."""
    path = path or DEFAULT_MODEL
    weights, metadata = read_tensors(path)
    version = metadata.get("laser_ros_format")
    if version is None:
        raise LaserRosError(f"{path} is not a laser_ros model: use one from `laser-ros train`.")
    if version not in FORMATS:
        raise LaserRosError(f"{path} has model format {version}: upgrade laser_ros to read it.")
    return model_from(weights, path, backbone, device)


@torch.inference_mode(False)
def model_from(
    weights: Mapping[str, Tensor], path: Path, backbone: Path | None, device: str | None
) -> Model:
    """A model ready for inference, from weights that were read from `path`."""
    model, weights = Model(load_backbone(backbone)), _for_each_kind(weights)
    if "codebooks.segments" in weights:
        model.codebooks = PointCodebooks()
    if "refiner.offset.weight" in weights:
        model.refiner = Refiner()
    own = {n.removeprefix(_VERIFIER): w for n, w in weights.items() if n.startswith(_VERIFIER)}
    if own:
        model.verifier = {name: load_perceptrons(SHIPPED)[name] for name in JUDGES}
    shapes = [
        {name: t.shape for name, t in each.items()} for each in (weights, model_weights(model))
    ]
    if shapes[0] != shapes[1] or not all(tensor.isfinite().all() for tensor in weights.values()):
        raise LaserRosError(f"{path} holds damaged weights: copy it again, or train it again.")
    model.load_state_dict(weights, strict=False)
    model.verifier = from_arrays({name: tensor.float().numpy() for name, tensor in own.items()})
    model.tells_kinds = not torch.equal(*model.codebooks.frequencies[[MapKind.ANY, MapKind.PLAN]])
    return model.requires_grad_(False).to(choose_device(device)).eval()


def _for_each_kind(weights: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    """Before format 3, a model has one pair of rings for all kinds of map."""
    frequencies = weights.get("codebooks.frequencies")
    if frequencies is None or frequencies.shape[:1] != (2,):
        return weights
    layers = {name: w for name, w in weights.items() if name.startswith(_RING_LAYERS) and w.ndim}
    repeated = {name: torch.cat([w] * len(MapKind)) for name, w in layers.items()}
    return {**weights, **repeated, "codebooks.frequencies": frequencies[[0] * len(MapKind) + [1]]}


def save_model(model: Model, path: Path, recipe: Mapping[str, Any]) -> None:
    """Write the learned weights in half precision."""
    metadata = {
        "laser_ros_format": FORMATS[-1],
        "backbone": f"{REPOSITORY}@{REVISION}",
        "recipe": json.dumps(recipe),
    }
    write_tensors(path, model_weights(model), metadata)


def model_weights(model: Model) -> dict[str, Tensor]:
    """Its `stored_weights`, and any verifier of its own."""
    own = {_VERIFIER + name: torch.from_numpy(a) for name, a in to_arrays(model.verifier).items()}
    return stored_weights(model) | own


def stored_weights(module: nn.Module) -> dict[str, Tensor]:
    """A module's state, with its parameters in half precision."""
    return {**module.state_dict(), **{name: p.half() for name, p in module.named_parameters()}}


def group_by_prefix(tensors: Mapping[str, Tensor]) -> dict[str, dict[str, Tensor]]:
    """Tensors named PREFIX/NAME, by prefix and then by name."""
    groups: dict[str, dict[str, Tensor]] = {}
    for key, tensor in tensors.items():
        prefix, _, name = key.partition("/")
        groups.setdefault(prefix, {})[name] = tensor
    return groups


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """A safetensors file's tensors and metadata."""
    try:
        with safe_open(path, "pt") as file:
            return {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
    except OSError as error:
        raise LaserRosError(f"Cannot open {path}: check the path.") from error
    except SafetensorError as error:
        raise LaserRosError(f"{path} is truncated or damaged: copy it again.") from error


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> None:
    """Replace a safetensors file, which stays whole if this is interrupted."""
    with replacing(path) as file:
        file.write(save({name: t.contiguous() for name, t in tensors.items()}, metadata))
