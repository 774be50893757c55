"""A taught site, and its file."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import torch

from laser_ros.arrays import Array
from laser_ros.cache import cached, source_of
from laser_ros.errors import LaserRosError
from laser_ros.laser.backbone import REPOSITORY, REVISION
from laser_ros.laser.model import Model
from laser_ros.laser.storage import (
    group_by_prefix,
    load_model,
    model_from,
    model_weights,
    read_tensors,
    stored_weights,
    write_tensors,
)
from laser_ros.maps.identity import MapIdentity
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.scr.head import Head
from laser_ros.scr.landmarks import Landmarks
from laser_ros.scr.repetition import repetition

FORMATS = "1", "2"
"""The second holds a model of format 3, and its `repetition`."""
SITE_FILE = "site.safetensors"
LEAST_POSE_SIGMAS = np.array([0.002, 0.002, 0.0005, 0.002, 0.0005, 0.0005])
"""What exact poses get: the images can show no less."""


@dataclass(frozen=True, eq=False)
class Site:
    """Everything that was learned about one building. It needs only the public backbone besides."""

    model: Model
    head: Head
    origin: Array
    """The point of the map from which the head measures."""
    landmarks: Landmarks
    pose_sigmas: Array
    """[6]: by how much the images disagreed with the poses that teaching was given."""
    taught_on: MapIdentity
    repetition: Array
    """See the function of that name."""

    def floor_among(self, maps: Sequence[OccupancyMap]) -> int:
        """The index of the map that it was taught on. Raises `LaserRosError` if there is none."""
        differences = [self.taught_on.difference(MapIdentity.of(each)) for each in maps]
        if all(differences):
            raise LaserRosError(
                f"The site was taught on another map, which has {differences[-1]}. "
                "Use that map, or teach the site again on this one."
            )
        return differences.index("")

    @property
    def mounting_sigmas(self) -> Array:
        """The standard deviation of the camera's z, roll and pitch about what TF says."""
        return 1.5 * self.pose_sigmas[3:]

    @property
    def accuracy(self) -> Array:
        """The standard deviation of x, y and yaw that no number of matches can lower.

        Poses that disagree with the images also share errors that the images cannot show. A wrong
        heading displaces landmarks, some 3 m off. Adjustment removes the rest of large errors.
        """
        x, y, yaw = np.maximum(self.pose_sigmas - LEAST_POSE_SIGMAS, 0)[:3]
        position = min(1.8 * np.hypot(np.hypot(x, y) / 2**0.5, 3 * yaw), max(0.03, x, y))
        return np.hypot(
            [position, position, min(2 * yaw, max(0.008, yaw / 2))], [0.0015, 0.0015, 0.0003]
        )


def save_site(site: Site, folder: Path) -> None:
    """Replace the folder's site in one step."""
    arrays = {f"landmarks/{f.name}": getattr(site.landmarks, f.name) for f in fields(Landmarks)}
    arrays |= {
        f"site/{name}": getattr(site, name) for name in ("origin", "pose_sigmas", "repetition")
    }
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    for name, weights in (
        ("model", model_weights(site.model)),
        ("head", stored_weights(site.head)),
    ):
        tensors |= {f"{name}/{key}": value for key, value in weights.items()}
    metadata = {
        "laser_ros_site_format": FORMATS[-1],
        "backbone": f"{REPOSITORY}@{REVISION}",
        "map": json.dumps(vars(site.taught_on)),
    }
    write_tensors(folder / SITE_FILE, tensors, metadata)


def load_site(folder: Path, backbone: Path | None = None, device: str | None = None) -> Site:
    """Read what `laser-ros teach` wrote. Pass it to `Localizer` in place of a model."""
    path = folder / SITE_FILE
    if not path.is_file():
        raise LaserRosError(
            f"{folder} holds no {SITE_FILE}: give the --out folder of a finished `laser-ros teach`."
        )
    tensors, metadata = read_tensors(path)
    version = metadata.get("laser_ros_site_format", FORMATS[-1])
    if version not in FORMATS:
        raise LaserRosError(f"{path} has site format {version}: upgrade laser_ros to read it.")
    parts = group_by_prefix(tensors)
    try:
        head = Head(len(parts["head"]["anchors"]))
        head.load_state_dict(parts["head"])
        model = model_from(parts["model"], path, backbone, device)
        landmarks = Landmarks(**{name: t.numpy() for name, t in parts["landmarks"].items()})
        arrays = {name: tensor.numpy() for name, tensor in parts["site"].items()}
        if version == FORMATS[0]:
            arrays["repetition"] = cached(
                "repetition",
                [landmarks.points, landmarks.descriptors, *source_of(repetition.__module__)],
                lambda: repetition(landmarks),
            )
        return Site(
            model=model,
            head=head.requires_grad_(False).to(model.device),
            landmarks=landmarks,
            taught_on=MapIdentity(**json.loads(metadata["map"])),
            **arrays,
        )
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        raise LaserRosError(
            f"{path} is not a whole site: copy it again, or teach it again."
        ) from error


def load_site_or_model(
    site: Path | None, model: Path | None, backbone: Path | None, device: str | None
) -> Site | Model:
    """What `Localizer` needs, from the settings that the command and the node share."""
    if site and model:
        raise LaserRosError(
            "A site holds its own model. Give the model to `laser-ros teach` instead."
        )
    return load_site(site, backbone, device) if site else load_model(model, backbone, device)
