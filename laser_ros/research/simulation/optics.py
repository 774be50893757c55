"""What a lens and a moving camera do to a picture."""

import cv2
import numpy as np
from numpy.random import Generator

from laser_ros.arrays import Array


def degrade(rng: Generator, image: Array) -> Array:
    """Sometimes smeared by motion, and sometimes soft or over-sharpened."""
    if rng.random() < 0.25:
        x, y = np.clip(np.rint(rng.normal(0, (2, 1))), -4, 4).astype(int).tolist()
        streak = cv2.line(np.zeros((9, 9), np.float32), (4 - x, 4 - y), (4 + x, 4 + y), (1,))
        image = cv2.filter2D(image, -1, streak / streak.sum())
    if rng.random() < 0.4:
        soft, amount = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.6, 1.6)), rng.uniform(-1, 1)
        image = cv2.addWeighted(image, 1 - amount, soft, amount, 0)
    return image


def worsen(rng: Generator, image: Array) -> Array:
    """As a cheap camera takes it, in poor light or in a fast turn."""
    gain = rng.uniform(0.25, 1.3)
    smeared = cv2.blur(image, (int(1 + 12 * rng.random() ** 2), int(1 + 4 * rng.random() ** 2)))
    noisy = gain * smeared + rng.normal(0, 6 * rng.random(), image.shape)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 90))]
    jpeg = cv2.imencode(".jpg", noisy.clip(0, 255).astype(np.uint8), quality)[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
