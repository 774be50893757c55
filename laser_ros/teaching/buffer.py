"""The buffer: each patch of each view, with its feature, its ray and a first guess of its point."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from laser_ros.arrays import Array
from laser_ros.laser.augmentation import augment
from laser_ros.laser.model import Model
from laser_ros.laser.view import View, view_of
from laser_ros.scr.head import FEATURES, Head, patch_rays
from laser_ros.scr.projection import directions, map_from_camera
from laser_ros.sensors.camera import Camera
from laser_ros.sensors.frame import Frame
from laser_ros.teaching.adjustment import Structure
from laser_ros.teaching.keyframes import Keyframes
from laser_ros.teaching.tracks import Correspondences


@dataclass(frozen=True, eq=False)
class Buffer:
    """Arrays [views, patches, ...], but for `frames`."""

    frames: Array
    """[views]: the keyframe of each."""
    features: Array
    rays: Array
    """In the keyframe's camera."""
    targets: Array
    """In the map."""

    def places(self, views: Array, camera: Camera) -> Array:
        """[views, patches, 2]: where the patches lie in their keyframe's image, in [0, 1)."""
        pixels = camera.project(directions(self.rays[views].reshape(-1, 2)))
        return np.clip((pixels + 0.5) / (camera.width, camera.height), 0, 0.9999).reshape(
            len(views), -1, 2
        )

    @classmethod
    def join(cls, parts: list["Buffer"]) -> "Buffer":
        """All the parts' views."""
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True, eq=False)
class ViewFeatures:
    """One view of a keyframe, through the backbone."""

    tokens: Tensor
    view: View
    base_from_eye: Array


@torch.no_grad()
def view_features(model: Model, frame: Frame, rng: Generator | None = None) -> ViewFeatures:
    """With `rng`, of a random part of the image in random light. That turns and zooms the view."""
    if rng:
        size = np.array([frame.camera.width, frame.camera.height])
        width, height = part = (size * rng.uniform(0.62, 1)).astype(int)
        left, top = rng.integers(size - part + 1)
        image = frame.image[top : top + height, left : left + width]
        cropped = replace(frame, image=image, camera=frame.camera.cropped(left, top, width, height))
        # A part of a steeply pitched image may point where no view can.
        frame = cropped if abs(frame.base_from_camera[2, 2]) < 0.7 else frame
        torch.manual_seed(int(rng.integers(2**31)))
    picture, view, base_from_eye = view_of(frame)
    pixels = torch.from_numpy(picture).to(model.device)[None]
    pictures = augment(pixels, hide=False) if rng else pixels.permute(0, 3, 1, 2) / 255
    return ViewFeatures(model.tokens(pictures, model.views(view))[0], view, base_from_eye)


def principal_components(tokens: Tensor) -> dict[str, Array]:
    """The head's `mean` and `basis`, for tokens [n, channels]. The basis half whitens them."""
    variances, axes = torch.linalg.eigh(torch.cov(tokens.T))
    spreads = variances[-FEATURES:].clamp(min=1e-6).sqrt()
    basis = axes[:, -FEATURES:] / (spreads * spreads.mean()).sqrt()
    return {"mean": tokens.mean(dim=0).cpu().numpy(), "basis": basis.cpu().numpy()}


@torch.no_grad()
def fill(
    model: Model,
    head: Head,
    keyframes: Keyframes,
    correspondences: Correspondences,
    structure: Structure,
    index: int,
    seen: ViewFeatures,
) -> Buffer:
    """One view's patches. Their targets are LASER's depths, bent to pass through the landmarks."""
    mounting = keyframes.mountings[index]
    rays = patch_rays(seen.view, seen.base_from_eye, mounting)
    _, depth = model.image_branch(seen.tokens[None], model.views(seen.view))
    log_ranges = functional.avg_pool2d(depth[..., 0], 2).flatten().cpu().numpy()
    (rotation,), (centre,) = map_from_camera(structure.poses_6d[[index]], mounting[None])

    own = correspondences.frames[structure.keypoints] == index
    apart = np.linalg.norm(rays[:, None] - correspondences.rays[structure.keypoints[own]], axis=2)
    pitch = np.linalg.norm(rays[1] - rays[0])
    in_view = apart.min(axis=0) < pitch
    if in_view.sum() >= 5:
        apart, points = apart[:, in_view], structure.points[structure.owners[own][in_view]]
        predicted = log_ranges[apart.argmin(axis=0)]
        misses = np.log(np.linalg.norm((points - centre)[:, :2], axis=1)) - predicted
        usual = np.median(misses)
        nearness = np.exp(
            -((apart / (3 * pitch)) ** 2) - ((log_ranges[:, None] - predicted) / 0.2) ** 2
        )
        log_ranges = (
            log_ranges
            + usual
            + nearness @ np.clip(misses - usual, -0.25, 0.25) / (nearness.sum(axis=1) + 0.5)
        )

    ways = directions(rays) @ rotation.T
    lengths = np.exp(log_ranges) / np.maximum(np.hypot(ways[:, 0], ways[:, 1]), 0.2)
    features = head.features(seen.tokens).half().cpu().numpy()
    return Buffer(
        np.array([index]),
        features[None],
        rays[None].astype("f4"),
        (centre + ways * lengths[:, None])[None],
    )
