"""SIFT keypoints, which place a landmark in an image to less than a pixel."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from laser_ros.arrays import Array
from laser_ros.sensors.frame import Frame

DESCRIPTOR_LENGTH = 512
"""Descriptors are bytes, of about this norm."""
_MOST_PIXELS = 640 * 480
_MOST_KEYPOINTS = 1200
_WIDEST_RAY = 2.5


@dataclass(frozen=True, eq=False)
class Keypoints:
    """Of one image, or of several end to end."""

    rays: Array
    sigmas: Array
    """The standard deviation of each ray."""
    descriptors: Array
    """[n, 128] uint8: RootSIFT."""


def shrunk(frame: Frame) -> Frame:
    """The frame at no more than the size at which keypoints are found."""
    camera = frame.camera
    scale = (_MOST_PIXELS / (camera.width * camera.height)) ** 0.5
    if scale >= 1:
        return frame
    size = round(camera.width * scale), round(camera.height * scale)
    image = cv2.resize(frame.image, size, interpolation=cv2.INTER_AREA)
    return replace(frame, image=image, camera=camera.resized(*size))


def find_keypoints(frame: Frame) -> Keypoints:
    """The contrast threshold is low, because indoor walls and floors are faint."""
    frame = shrunk(frame)
    grey = cv2.cvtColor(frame.image, cv2.COLOR_RGB2GRAY)
    sift = cv2.SIFT.create(_MOST_KEYPOINTS, contrastThreshold=0.02 * max(grey.mean(), 40) / 200)
    found, descriptors = sift.detectAndCompute(grey, None)
    descriptors = np.zeros((0, 128)) if descriptors is None else descriptors
    x, y, size = np.array([(*point.pt, point.size) for point in found]).reshape(-1, 3).T
    # OpenCV doubles the image first, and reports positions a quarter of a pixel too far for it.
    rays = frame.camera.unproject(np.column_stack([x, y]) - 0.25)
    sigmas = np.hypot(0.5, 0.08 * size) / frame.camera.fx
    roots = np.sqrt(descriptors / np.maximum(descriptors.sum(axis=1, keepdims=True), 1))
    descriptors = np.minimum(np.rint(DESCRIPTOR_LENGTH * roots), 255).astype(np.uint8)
    usable = np.hypot(*rays.T) < _WIDEST_RAY
    return Keypoints(rays[usable], sigmas[usable], descriptors[usable])
