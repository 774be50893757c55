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
