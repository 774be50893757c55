"""Maps from files and messages. A Nav2 map means what it means to Jazzy's map_server."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from laser_ros.arrays import Array
from laser_ros.files import write_all
from laser_ros.maps.labels import label_greys, with_label_image
from laser_ros.maps.metadata import Metadata, read_metadata
from laser_ros.maps.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from laser_ros.maps.plan import is_plan, load_plan
from laser_ros.maps.rasters import LEAST_OCCUPIED, MOST_FREE, read_grid, read_image


def load_map(path: Path) -> OccupancyMap:
    """The map that map_server would publish for a YAML file, with its labels, or a plan's map."""
    path = Path(path).expanduser()
    if is_plan(path):
        return load_plan(path)
    metadata = read_metadata(path)
    image, transparent = read_image(metadata.image)
    grey = np.asarray(image.convert("L"))
    cells = _classify(_percent_by_grey(metadata))[grey]
    if metadata.mode != "raw":
        cells[transparent] = UNKNOWN
    occupancy = OccupancyMap(cells, metadata.resolution, metadata.origin)
    occupancy = replace(occupancy, unmapped=_unmapped(metadata, grey, cells))
    return with_label_image(occupancy, metadata.labels) if metadata.labels else occupancy


def from_grid(message: Any) -> OccupancyMap:
    """The map in a nav_msgs/OccupancyGrid."""
    percent, resolution, origin = read_grid(message, "map")
    return OccupancyMap(_classify(percent), resolution, origin)


def save_map(occupancy: OccupancyMap, yaml_path: Path) -> None:
    """Write the `map_files`."""
    write_all(map_files(occupancy, yaml_path))


def map_files(occupancy: OccupancyMap, yaml_path: Path) -> dict[Path, bytes]:
    """NAME.yaml and NAME.png.

    Labels go in NAME_labels.png, with a NAME_labels.yaml from which map_server can publish them.
    """
    files = {}

    def add(path: Path, grey: Array, **keys: Any) -> str:
        image = path.with_suffix(".png")
        fields = {
            "image": image.name,
            "resolution": float(occupancy.resolution),
            "origin": [float(value) for value in occupancy.map_from_grid],
            "negate": 0,
            **keys,
        }
        files[image] = cv2.imencode(".png", grey[::-1])[1].tobytes()
        files[path] = yaml.safe_dump(fields, default_flow_style=None, sort_keys=False).encode()
        return image.name

    keys = {"mode": "trinary", "occupied_thresh": 0.65, "free_thresh": 0.196}
    if occupancy.labels is not None:
        path, grey = yaml_path.with_stem(f"{yaml_path.stem}_labels"), label_greys(occupancy.labels)
        keys["labels"] = add(path, grey, mode="scale", occupied_thresh=1.0, free_thresh=0.0)
    grey = np.full(occupancy.cells.shape, 205, np.uint8)
    grey[occupancy.cells == FREE] = 254
    grey[occupancy.cells == OCCUPIED] = 0
    add(yaml_path, grey, **keys)
    return files


def _classify(percent: Array) -> Array:
    cells = np.full(percent.shape, UNKNOWN, np.int8)
    cells[(percent >= 0) & (percent <= MOST_FREE)] = FREE
    cells[(percent >= LEAST_OCCUPIED) & (percent <= 100)] = OCCUPIED
    return cells


def _unmapped(metadata: Metadata, grey: Array, cells: Array) -> Array | None:
    """The free cells in the grey that mappers save for unknown, if there is a whiter floor too."""
    shade, free = 255 - grey if metadata.negate else grey, cells == FREE
    unmapped = free & ((shade == 204) | (shade == 205))
    return unmapped if unmapped.any() and (free & (shade > 205)).any() else None


def _percent_by_grey(metadata: Metadata) -> Array:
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
