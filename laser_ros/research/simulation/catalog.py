"""Furniture meshes and textures from Sweet Home 3D's libraries, packed into one small file."""

import configparser
import re
import tempfile
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError
from laser_ros.files import replacing
from laser_ros.research.simulation import meshes
from laser_ros.research.simulation.meshes import Mesh

TEXTURE_SIZE = 256
_TRIANGLES = {"plant": 5000, "small": 500}
_USUAL_TRIANGLES = 2000

# The first pattern that matches "category/name" gives a model's role. "" leaves it out.
_ROLES = {
    "": r"^Doors|^Stairc|Lying|Horse|plug|switch|socket|Street|Park|lamppost|Shipping|tree$",
    "person": r"^Characters",
    "vehicle": r"Fork lift|Smart car|Van$|SUV|Bike|Bicycle|Scooter|Stroller|Wheelchair",
    "plant": r"/(Ficus|Bamboo|Yucca|Cactus|Bush|Spathi.*|Plant.*|.* plant|Flower box)$",
    "ceiling": r"Ceiling|Chandelier|Hanging light|Pendant|Fluorescent|Track lights",
    "sofa": r"(?i)sofa|couch|armchair|puff|/(painted )?bench",
    "chair": r"(?i)chair|stool|Class seat",
    "bed": r"(?i)bed$|Crib|Futon",
    "desk": r"(?i)/(wooden )?desk( table)?$|Workbench|Technical table|Dressing table",
    "table": r"(?i)^(Living|Office|Ext).*table",
    "kitchen": r"(?i)^Kitchen.*(cabinet|fridge|refrig|stove|cooker$|machine|island$|freezer)",
    "storage": r"(?i)bookcase|shelves|wardrobe|cupboard|chest|dresser|cabinet|locker|TV stand"
    r"|Bedside",
    "bathroom": r"(?i)^Bathroom.*(bath$|tub|basin|toilets|vanity|stall|bidet|urinal)",
    "other": r"^(?!Exterior|Vehicles)|trashcan",
}


@dataclass(frozen=True, eq=False)
class Catalog:
    """Meshes by role. The empty catalog is valid: buildings then get plain furniture only."""

    models: dict[str, list[Mesh]] = field(default_factory=dict)
    textures: Array = field(
        default_factory=lambda: np.zeros((0, TEXTURE_SIZE, TEXTURE_SIZE, 3), np.uint8)
    )


def load_catalog(path: Path) -> Catalog:
    """Read what `pack_catalog` wrote."""
    with np.load(path) as pack:
        vertices = np.split(pack["vertices"].T.astype(np.float32, order="C"), pack["vertex_ends"])
        faces = np.split(pack["faces"].astype(np.int32), pack["face_ends"])
        models = defaultdict(list)
        for role, *arrays in zip(pack["roles"], vertices, faces, strict=False):
            models[str(role)].append(Mesh(*arrays))
        jpegs = np.split(pack["jpegs"], pack["jpeg_ends"])[:-1]
    textures = np.array([cv2.imdecode(jpeg, cv2.IMREAD_COLOR) for jpeg in jpegs], np.uint8)
    return Catalog(dict(models), textures.reshape(-1, TEXTURE_SIZE, TEXTURE_SIZE, 3))


def pack_catalog(folder: Path, path: Path) -> None:
    """Simplify the indoor models of every .sh3f library in `folder`, and write them to `path`."""
    libraries = sorted(folder.glob("*.sh3f"))
    if not libraries:
        raise LaserRosError(
            f"{folder} holds no .sh3f furniture library: install sweethome3d-furniture, "
            "or name the folder that has its files."
        )
    roles, models = [], []
    jpegs: dict[bytes, int] = {}
    for library in libraries:
        with tempfile.TemporaryDirectory() as unpacked, zipfile.ZipFile(library) as archive:
            archive.extractall(unpacked)
            for entry in _entries(Path(unpacked)):
                if role := _role(entry):
                    roles.append(role)
                    budget = _TRIANGLES.get(role, _USUAL_TRIANGLES)
                    models.append(_read_model(Path(unpacked), entry, budget, jpegs))
    with replacing(path) as file:
        np.savez_compressed(
            file,
            roles=roles,
            vertices=np.concatenate([model.vertices for model in models]).T.astype(np.float16, "C"),
            faces=np.concatenate([model.faces for model in models]),
            vertex_ends=np.cumsum([len(model.vertices) for model in models]),
            face_ends=np.cumsum([len(model.faces) for model in models]),
            jpegs=np.frombuffer(b"".join(jpegs), np.uint8),
            jpeg_ends=np.cumsum([len(jpeg) for jpeg in jpegs], dtype=int),
        )


def _entries(library: Path) -> list[dict[str, str]]:
    parser = configparser.RawConfigParser(delimiters="=", strict=False, allow_no_value=True)
    text = (library / "PluginFurnitureCatalog.properties").read_text("latin-1")
    parser.read_string(f"[library]\n{text}")
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    for key, value in parser["library"].items():
        name, _, number = key.partition("#")
        entries[number][name] = value
    return [entry for entry in entries.values() if "model" in entry]


def _size_m(entry: dict[str, str]) -> Array:
    return np.array([float(entry[side]) for side in ("width", "depth", "height")]) / 100


def _role(entry: dict[str, str]) -> str:
    name, size = f"{entry['category']}/{entry['name']}", _size_m(entry)
    role = next((role for role, pattern in _ROLES.items() if re.search(pattern, name)), "")
    if not role or not 0.14 < size.max() < (6 if role == "vehicle" else 3.2):
        return ""
    if role != "ceiling" and float(entry.get("elevation", 0)) > 0:
        return "wall"
    return "small" if size.max() < 0.5 and role not in ("ceiling", "storage") else role


def _read_model(library: Path, entry: dict[str, str], budget: int, jpegs: dict[bytes, int]) -> Mesh:
    import trimesh

    scene = trimesh.load_scene(library / entry["model"].lstrip("/"), process=False)
    parts: list[Any] = [part for part in scene.geometry.values() if hasattr(part, "faces")]
    total = sum(len(part.faces) for part in parts)
    mesh = meshes.join(_simplified(part, budget / total, jpegs) for part in parts)
    rotation = np.array(entry.get("modelrotation", "1 0 0 0 1 0 0 0 1").split(), float)
    z_up = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]) @ rotation.reshape(3, 3)
    positions = mesh.vertices[:, meshes.POSITION] @ z_up.T
    unit = (positions - positions.min(axis=0)) / np.maximum(np.ptp(positions, axis=0), 1e-6)
    mesh.vertices[:, meshes.POSITION] = (unit - (0.5, 0.5, 0)) * _size_m(entry)
    mesh.vertices[:, meshes.NORMAL] = np.round(mesh.vertices[:, meshes.NORMAL] @ z_up.T * 8) / 8
    return mesh


def _simplified(part: Any, share: float, jpegs: dict[bytes, int]) -> Mesh:
    """One material's triangles, cut down to `share` of them. A new texture joins `jpegs`."""
    from scipy.spatial import KDTree

    paint, uv = getattr(part.visual, "material", None), getattr(part.visual, "uv", None)
    image = getattr(paint, "image", None)
    textured = image is not None and uv is not None and min(image.size) > 2
    simple = type(part)(part.vertices, part.faces, process=False)
    if len(part.faces) > (keep := max(150, int(share * len(part.faces)))):
        simple.merge_vertices()
        simple = simple.simplify_quadric_decimation(face_count=keep)
    vertices = np.zeros((len(simple.vertices), meshes.VERTEX_SIZE), np.float32)
    vertices[:, meshes.POSITION], vertices[:, meshes.NORMAL] = (
        simple.vertices,
        simple.vertex_normals,
    )
    colour = (0.7, 0.7, 0.7) if paint is None else paint.main_color[:3] / 255
    vertices[:, meshes.MATERIAL] = meshes.material(colour)
    if textured:
        assert image is not None and uv is not None
        if len(simple.vertices) != len(uv):
            uv = uv[KDTree(part.vertices).query(simple.vertices)[1]]
        pixels = np.asarray(image.convert("RGB").resize((TEXTURE_SIZE, TEXTURE_SIZE)))
        jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
        vertices[:, meshes.UV] = np.clip(uv * (1, -1), -100, 100)
        vertices[:, meshes.MATERIAL] = meshes.material(
            (1, 1, 1), jpegs.setdefault(jpeg, len(jpegs))
        )
    return Mesh(vertices, np.asarray(simple.faces, np.int32))
