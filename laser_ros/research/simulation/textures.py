"""Generated textures: floors, walls, fabrics, posters and shelved goods."""

import string
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from laser_ros.arrays import Array
from laser_ros.research.simulation.catalog import TEXTURE_SIZE as SIZE

_PER_KIND = 40


class Textures:
    """The catalog's textures, followed by the generated ones."""

    def __init__(self, photos: Array) -> None:
        rng = np.random.default_rng(0)
        made = [paint(rng, photos) for paint in _PAINTERS.values() for _ in range(_PER_KIND)]
        self.images = np.concatenate([photos, np.clip(np.array(made) * 255, 0, 255).astype("u1")])
        self._first = {kind: len(photos) + i * _PER_KIND for i, kind in enumerate(_PAINTERS)}

    def pick(self, rng: Generator, kind: str) -> int:
        """The index of a texture of this kind, or of any texture for "any"."""
        if kind == "any":
            return int(rng.integers(len(self.images)))
        return self._first[kind] + int(rng.integers(_PER_KIND))


def _noise(rng: Generator, across: int, down: int) -> Array:
    """Smooth noise [SIZE, SIZE, 1] that tiles, with that many bumps each way."""
    knots = np.pad(rng.standard_normal((down, across), np.float32), 2, "wrap")
    shrink = np.array([[across / SIZE, 0, 2], [0, down / SIZE, 2]])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(knots, shrink, (SIZE, SIZE), flags=flags)[..., None]


def _mottled(rng: Generator, _: Array) -> Array:
    """Plaster, carpet, concrete or stone, to be tinted."""
    noise = sum(rng.random() ** 2 * _noise(rng, n, n) for n in (3, 8, 24, 64, 200))
    return np.repeat(0.88 + rng.uniform(0.01, 0.1) * np.asarray(noise), 3, axis=2)


def _wood(rng: Generator, photos: Array) -> Array:
    red, green, blue = photos[:, ::16, ::16].mean(axis=(1, 2)).T
    brown = np.flatnonzero((red > 1.15 * green) & (green > 1.15 * blue) & (red < 2 * green))
    if len(brown) and rng.random() < 0.6:
        return photos[rng.choice(brown)] / np.float32(255)
    rings = np.sin(rng.uniform(2, 8) * _noise(rng, 2, int(rng.integers(6, 24))))
    grain = rng.uniform(0.02, 0.1) * rings + 0.05 * _noise(rng, 5, 160)
    warmth = np.array([1, 0.72, 0.45]) ** rng.uniform(0.2, 1.6)
    return rng.uniform(0.3, 0.92) * warmth * (1 + grain)


def _laid(rng: Generator, face: Array, across: int, down: int, stagger: Array) -> Array:
    """Cut `face` into courses of pieces, each in its own shade, with joints between."""
    y, x = np.mgrid[:SIZE, :SIZE]
    row = y * down // SIZE
    x = (x + (stagger[row] * SIZE / across).astype(int)) % SIZE
    piece = row, x * across // SIZE
    shade = 1 + rng.uniform(0.01, 0.16) * rng.standard_normal((down, across))
    if rng.random() < 0.08:
        shade *= np.where(np.indices(shade.shape).sum(axis=0) % 2, rng.uniform(0.15, 0.8), 1)
    face = face[(y + rng.integers(SIZE, size=(down, across))[piece]) % SIZE, x]
    width = rng.choice([1, 1, 2, 3])
    joint = (x * across % SIZE < width * across) | (y * down % SIZE < width * down)
    return face * np.where(joint, rng.uniform(0.3, 1.25), shade[piece])[..., None]


def _planks(rng: Generator, photos: Array) -> Array:
    down = int(rng.integers(5, 18))
    planks = _laid(rng, _wood(rng, photos), int(rng.integers(1, 4)), down, rng.random(down))
    return np.rot90(planks, int(rng.integers(2)))


def _tiles(rng: Generator, photos: Array) -> Array:
    count = int(rng.choice([2, 4, 4, 6, 8]))
    return _laid(rng, _mottled(rng, photos), count, count, np.zeros(count))


def _bricks(rng: Generator, photos: Array) -> Array:
    across = int(rng.integers(3, 7))
    down = across * int(rng.choice([2, 4]))
    return _laid(rng, _mottled(rng, photos), across, down, np.arange(down) % 2 / 2)


def _slats(rng: Generator, photos: Array) -> Array:
    """Panelling, corrugated sheet, blinds or folds of a curtain."""
    wave = np.sin(np.arange(SIZE) * 2 * np.pi * rng.integers(2, 24) / SIZE) ** rng.choice([1, 2, 8])
    slats = _mottled(rng, photos) * (1 - rng.uniform(0.08, 0.5) * np.abs(wave))[:, None]
    return np.rot90(slats, int(rng.random() < 0.25))


def _pattern(rng: Generator, photos: Array) -> Array:
    """A rug or wallpaper."""
    field = _noise(rng, *(int(n) for n in rng.choice([1, 6, 12, 24], 2)))[..., 0]
    field = field + field[::-1] + field[:, ::-1] + field[::-1, ::-1]
    colours = rng.uniform(0.2, 0.9, 3) + rng.uniform(0.05, 0.3) * rng.standard_normal((4, 3))
    return colours[np.digitize(field, [-1.5, 0, 1.5])] * _mottled(rng, photos)


def _picture(rng: Generator, photos: Array) -> Array:
    if len(photos) and rng.random() < 0.6:
        return photos[rng.integers(len(photos))] / np.float32(255)
    layers = [_noise(rng, n, n) * rng.random(3) / n**0.5 for n in (2, 3, 6, 12, 30)]
    return rng.uniform(0.3, 0.7) + 0.6 * np.asarray(sum(layers))


def _poster(rng: Generator, photos: Array) -> Array:
    sheet = np.full((SIZE, SIZE, 3), rng.uniform(0, 255, 3) if rng.random() < 0.4 else 240, "u1")
    for _ in range(rng.integers(4)):
        (x, y), (w, h) = rng.integers(5, SIZE // 2, 2), rng.integers(40, SIZE // 2, 2)
        inset = cv2.resize(np.ascontiguousarray(_picture(rng, photos)), (int(w), int(h)))
        sheet[y : y + h, x : x + w] = np.clip(inset * 255, 0, 255)
    for _ in range(rng.integers(1, 12)):
        text = "".join(rng.choice(list(string.ascii_letters + " " * 9), rng.integers(4, 24)))
        corner = int(rng.integers(5, 90)), int(rng.integers(20, SIZE))
        ink = rng.uniform(0, 120, 3).tolist()
        cv2.putText(sheet, text, corner, 0, 0.3 + rng.random() ** 3, ink, int(rng.integers(1, 3)))
    return sheet / 255


def _goods(rng: Generator, photos: Array) -> Array:
    """Rows of books or packets."""
    image = np.full((SIZE, SIZE, 3), 0.1)
    widest = rng.integers(8, 50)
    for bottom in range(SIZE // 4, SIZE + 1, SIZE // 4):
        x = 0
        while x < SIZE:
            width, height = int(rng.integers(4, widest)), rng.integers(35, SIZE // 4)
            image[bottom - height : bottom, x : x + width - 1] = rng.random() * rng.uniform(
                0.3, 1.3, 3
            )
            x += width
    return image * (0.6 + 0.5 * _poster(rng, photos))


_PAINTERS: dict[str, Callable[[Generator, Array], Array]] = {
    "mottled": _mottled,
    "wood": _wood,
    "planks": _planks,
    "tiles": _tiles,
    "bricks": _bricks,
    "slats": _slats,
    "pattern": _pattern,
    "picture": _picture,
    "poster": _poster,
    "goods": _goods,
}
