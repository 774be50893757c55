"""Shuffled batches from a folder of examples."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import IterableDataset, get_worker_info

from laser_ros.arrays import Array
from laser_ros.maps.rays import mirror

_SHUFFLED_BATCHES = 32
_FLIP_ROLL = np.array([1, 1, 1, -1, 1, 1], np.float32)


class Batch(NamedTuple):
    """See `write_examples`. Pictures are [batch, HEIGHT, WIDTH, 3] bytes."""

    pictures: Tensor
    views: Tensor
    depth: Tensor
    codes: Tensor
    negatives: Tensor


class Batches(IterableDataset[Batch]):
    """An endless stream. Half of the examples are mirrored."""

    def __init__(
        self, folder: Path, size: int, seed: tuple[int, ...], left_out: tuple[str, ...] = ()
    ) -> None:
        self._folder, self._size, self._seed, self._left_out = folder, size, seed, left_out

    def files(self) -> list[Path]:
        """The buildings to draw from. Each is named NUMBER.KIND.npz."""
        paths = sorted(self._folder.glob("*.*.npz"))
        return [path for path in paths if path.suffixes[-2][1:] not in self._left_out]

    def __iter__(self) -> Iterator[Batch]:
        cv2.setNumThreads(1)
        worker = get_worker_info()
        rng = np.random.default_rng([*self._seed, worker.id if worker else 0])
        unread: list[Path] = []
        pool: list[tuple[Array, ...]] = []
        while True:
            while len(pool) < _SHUFFLED_BATCHES * self._size:
                # The folder may still be filling, so each pass lists it again.
                unread = unread or self.files()
                pool += _read(unread.pop(rng.integers(len(unread))))
            drawn = [
                _decode(pool.pop(rng.integers(len(pool))), i % 2 == 1) for i in range(self._size)
            ]
            yield Batch(*(torch.from_numpy(np.stack(part)) for part in zip(*drawn, strict=True)))


def _read(path: Path) -> list[tuple[Array, ...]]:
    with np.load(path) as file:
        jpegs = np.split(file["jpegs"], file["jpeg_ends"][:-1])
        codes, negatives = (file[name].astype(np.int16) for name in ("codes", "negatives"))
        return list(zip(jpegs, file["views"], file["depth"], codes, negatives, strict=True))


def _decode(example: tuple[Array, ...], mirrored: bool) -> tuple[Array, ...]:
    jpeg, view, depth, *rays = example
    picture = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    if not mirrored:
        return picture, view, depth, *rays
    flipped = (mirror(codes[..., ::-1]) for codes in rays)
    return cv2.flip(picture, 1), view * _FLIP_ROLL, depth[:, ::-1], *flipped
