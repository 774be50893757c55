"""Nav2 maps, read from a YAML file or an OccupancyGrid as Jazzy's map_server means them."""

import math
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image

from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError, one_line
from laser_ros.maps.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap

MAX_CELLS = 80_000_000
"""About 450 m by 450 m in cells of 5 cm."""

# A grid's values are percentages. These are the limits that map_saver applies by default.
_MOST_FREE, _LEAST_OCCUPIED = 25, 65
_BOOLEANS = {
    **dict.fromkeys(("1", "true", "yes", "y", "on"), True),
    **dict.fromkeys(("0", "false", "no", "n", "off"), False),
}
_TOO_LARGE = f"the limit is {MAX_CELLS:,} cells. Crop the map or save it with larger cells."


@dataclass(frozen=True)
class _Metadata:
    image: Path
    resolution: float
    origin: Array
    mode: str
    negate: bool
    free_thresh: float
    occupied_thresh: float


def load_map(path: Path) -> OccupancyMap:
    """The map that map_server would publish for this YAML file."""
    metadata = _read_metadata(Path(path).expanduser())
    grey, transparent = _read_image(metadata.image)
    cells = _classify(_percent_by_grey(metadata))[grey]
    if metadata.mode != "raw":
        cells[transparent] = UNKNOWN
    return OccupancyMap(cells[::-1].copy(), metadata.resolution, metadata.origin)


def from_grid(message: Any) -> OccupancyMap:
    """The map in a nav_msgs/OccupancyGrid."""
    info, position, q = message.info, message.info.origin.position, message.info.origin.orientation
    _check_size(info.width, info.height)
    if not 0 < len(message.data) == info.width * info.height:
        raise LaserRosError(
            f"The map message is {info.width}x{info.height} and holds {len(message.data)} cells. "
            "Check the node that publishes it."
        )
    yaw = math.atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y**2 + q.z**2))
    origin = np.array([position.x, position.y, yaw])
    # The message holds a float32. Its shortest decimal is the number in the YAML file.
    resolution = float(str(np.float32(info.resolution)))
    if not (0 < resolution < math.inf and np.isfinite(origin).all()):
        raise LaserRosError(
            f"The map message has resolution {resolution} and origin {origin.tolist()}. "
            "Check the node that publishes it."
        )
    percent = np.asarray(message.data, np.int8).reshape(info.height, info.width)
    return OccupancyMap(_classify(percent), resolution, origin)


def save_map(occupancy: OccupancyMap, yaml_path: Path) -> None:
    """Write the YAML file and, beside it, a PNG image of the same name."""
    grey = np.full(occupancy.cells.shape, 205, np.uint8)
    grey[occupancy.cells == FREE] = 254
    grey[occupancy.cells == OCCUPIED] = 0
    image_path = yaml_path.with_suffix(".png")
    Image.fromarray(grey[::-1]).save(image_path)
    fields = {
        "image": image_path.name,
        "mode": "trinary",
        "resolution": float(occupancy.resolution),
        "origin": [float(value) for value in occupancy.map_from_grid],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
    }
    yaml_path.write_text(yaml.safe_dump(fields, default_flow_style=None, sort_keys=False))


def _classify(percent: Array) -> Array:
    cells = np.full(percent.shape, UNKNOWN, np.int8)
    cells[(percent >= 0) & (percent <= _MOST_FREE)] = FREE
    cells[(percent >= _LEAST_OCCUPIED) & (percent <= 100)] = OCCUPIED
    return cells


def _percent_by_grey(metadata: _Metadata) -> Array:
    """The value that map_server publishes for each of the 256 greys, in its own float32."""
    grey = np.arange(256)
    if metadata.mode == "raw":
        return grey
    shade = grey.astype(np.float32) / np.float32(255)
    occupancy = shade if metadata.negate else np.float32(1) - shade
    free, occupied = np.float32(metadata.free_thresh), np.float32(metadata.occupied_thresh)
    between = np.full(256, -1.0)
    if metadata.mode == "scale" and free < occupied:
        between = np.floor((occupancy - free) / (occupied - free) * 100 + 0.5)
    return np.select([occupancy <= free, occupancy >= occupied], [0, 100], between)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_CELLS:
        raise LaserRosError(f"The map is {width}x{height}, and {_TOO_LARGE}")


def _read_image(path: Path) -> tuple[Array, Array]:
    """Each pixel's grey as uint8, and whether it is at all transparent."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(path)
        with image:
            _check_size(*image.size)
            if image.mode.startswith("I"):  # 16 bits, which `convert` would clip.
                grey = (np.asarray(image) // 257).astype(np.uint8)
                return grey, np.zeros(grey.shape, bool)
            pixels = np.asarray(image.convert("RGBA").convert("LA"))
            return pixels[..., 0], pixels[..., 1] < 255
    except Image.DecompressionBombError:
        raise LaserRosError(f"The map image {path} is too large: {_TOO_LARGE}") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise LaserRosError(
            f"Cannot read the map image {path} ({one_line(error)}). "
            "The YAML file's `image` must name a whole PGM, PNG or BMP file."
        ) from None


def _read_fields(path: Path) -> dict[str, Any]:
    """The file's keys, with values left as text: their types depend on the key, as in yaml-cpp."""
    cure = "Give the YAML file that map_saver wrote beside the map's image."
    try:
        with path.open("rb") as file:
            root = yaml.compose(file, yaml.CBaseLoader)
        if not isinstance(root, yaml.MappingNode):
            raise LaserRosError(f"The map {path} holds no `key: value` lines. {cure}")
        fields = yaml.constructor.BaseConstructor().construct_mapping(root, deep=True)
    except (OSError, yaml.YAMLError) as error:
        raise LaserRosError(f"Cannot read the map {path} ({one_line(error)}). {cure}") from None
    keys = [key.value for key, _ in root.value]
    if repeated := next((key for key in keys if keys.count(key) > 1), None):
        raise LaserRosError(f"The map {path} gives `{repeated}` twice. Remove one.")
    return {str(key): value for key, value in fields.items()}


def _read_metadata(path: Path) -> _Metadata:
    fields = {"mode": "trinary", **_read_fields(path)}

    def read(key: str, expected: str, parse: Any, valid: Any = lambda _: True) -> Any:
        if key not in fields:
            raise LaserRosError(f"The map {path} has no `{key}`. Add it: {expected}.")
        try:
            if valid(value := parse(fields[key])):
                return value
        except (TypeError, ValueError, KeyError):
            pass
        raise LaserRosError(f"The map {path} has `{key}: {fields[key]!r}`. Make it {expected}.")

    def threshold(key: str) -> Any:
        return read(key, "a number from 0 to 1", float, lambda value: 0 <= value <= 1)

    return _Metadata(
        image=path.parent / read("image", "the image's file name", str.strip, bool),
        resolution=read("resolution", "metres per cell", float, lambda r: 0 < r < math.inf),
        origin=read(
            "origin",
            "three numbers, [x, y, yaw]",
            lambda items: np.array(items, float),
            lambda origin: origin.shape == (3,) and np.isfinite(origin).all(),
        ),
        mode=read("mode", "trinary, scale or raw", str.lower, ("trinary", "scale", "raw").count),
        negate=read("negate", "0 or 1", lambda text: _BOOLEANS[str.lower(text)]),
        free_thresh=threshold("free_thresh"),
        occupied_thresh=threshold("occupied_thresh"),
    )
