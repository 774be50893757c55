"""Pictures of a generated building, drawn with OpenGL and no display."""

import itertools
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag
from scipy.spatial.transform import Rotation

from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError
from laser_ros.research.simulation.building import Building
from laser_ros.research.simulation.meshes import POSITION, Mesh, join
from laser_ros.research.simulation.scene import LEVEL_M, VOXEL_M, Layer
from laser_ros.research.simulation.textures import Textures
from laser_ros.sensors.camera import Camera

_NEAR_M, _FAR_M = 0.06, 150.0
_TILE_M = 3.0
_VERTEX = "3f 3f 2f 4f 4f", "position", "normal", "uv", "colour_texture", "tile_gloss_glow_opacity"


class Renderer:
    """Draws one building at a time, on a GPU or on Mesa's software driver."""

    def __init__(self, textures: Textures, size: tuple[int, int]) -> None:
        """Pictures are drawn at `size` (width, height), then resized to their camera's."""
        self._gl = gl = _context()
        self._size = size
        surface_vert, surface_frag, lighting = (
            Path(__file__).with_name(f"{name}.glsl").read_text()
            for name in ("surface.vert", "surface.frag", "lighting.comp")
        )
        self._surface = gl.program(surface_vert, surface_frag)
        self._lighting = gl.compute_shader(lighting)
        self._texture_count, height, width, _ = textures.images.shape
        self._textures = gl.texture_array((width, height, self._texture_count), 3, textures.images)
        self._textures.build_mipmaps()
        self._targets = gl.texture(size, 4), gl.texture(size, 4, dtype="f2"), gl.depth_texture(size)
        self._targets[2].compare_func = ""
        for target in self._targets:
            target.filter = gl.NEAREST, gl.NEAREST
        self._screen = gl.framebuffer(self._targets[:2], self._targets[2])
        self._glazing = gl.framebuffer(self._targets[:1], self._targets[2])
        self._glazing.depth_mask = False
        self._output = gl.texture(size, 4, dtype="nu2")
        for unit, name in enumerate(("textures", "albedos", "normals", "depths", "voxels")):
            self._lighting[name] = unit

    def load(self, building: Building) -> None:
        """Make this the building that is drawn."""
        gl, parts = self._gl, building.scene.parts
        solid = [mesh for mesh, layer in parts if layer not in (Layer.GLASS, Layer.GONE)]
        tiles = [join(tile) for _, tile in itertools.groupby(sorted(solid, key=_tile), _tile)]
        bounds = np.array([_bounds(tile) for tile in tiles])
        self._centres = bounds.mean(axis=1)
        self._radii = np.linalg.norm(np.ptp(bounds, axis=1), axis=1) / 2
        self._starts = 3 * np.cumsum([0] + [len(tile.faces) for tile in tiles])
        mesh = join(tiles + [mesh for mesh, layer in parts if layer == Layer.GLASS])
        self._geometry = gl.vertex_array(
            self._surface, [(gl.buffer(mesh.vertices), *_VERTEX)], gl.buffer(mesh.faces)
        )
        shading = np.bitwise_or.reduce(
            building.voxels[[Layer.STRUCTURE, Layer.FURNITURE, Layer.ARRIVED]]
        )
        self._voxels = gl.texture(shading.shape[::-1], 1, shading, dtype="u4")
        self._voxels.filter = gl.NEAREST, gl.NEAREST
        self._lighting["voxel_grid"] = (*building.corner, VOXEL_M, LEVEL_M)
        self._lamps = np.array(building.scene.lamps)
        gl.gc()

    def relight(self, rng: Generator) -> None:
        """Choose the time of day and the lamps that are on."""

        def tint() -> Array:
            return np.array([1.25, 1, 0.7]) ** rng.normal(0.15, 0.5)

        lit = rng.uniform(0.3, 1.5, len(self._lamps)) * (rng.random(len(self._lamps)) < 0.85)
        self._powers = lit * self._lamps[:, 2] ** 2 * rng.uniform(0.1, 1.3)
        self._lighting["ambient"] = tuple(tint() * rng.uniform(0.15, 0.9))
        self._lighting["lamp_colour"] = tuple(tint())
        self._lighting["daylight"] = tuple(
            tint() * (rng.uniform(1, 6) if rng.random() < 0.85 else 0.1)
        )
        sun = rng.random() * (rng.random() < 0.25)
        outdoors = rng.integers(self._texture_count)
        self._lighting["mood"] = rng.uniform(1.5, 6), rng.uniform(0, 0.6), sun, outdoors

    def draw(
        self, camera: Camera, world_from_camera: Array, brightness: float
    ) -> tuple[Array, Array]:
        """An RGB image exposed to a mean `brightness` (0 to 1), and each pixel's log range.

        The camera is an ideal pinhole. Ranges are horizontal, in metres.
        """
        pixels = self._radiance(camera, world_from_camera, 2)
        return _exposed(pixels, brightness), pixels[..., 3] * np.float32(10 / 65535) - 5

    def draw_around(self, camera: Camera, world_from_camera: Array, brightness: float) -> Array:
        """As `draw`, for a level panorama. What lies over 45° from the horizon may be smeared."""
        face, pixels = _faces(camera, *self._size)
        turns = Rotation.from_rotvec(np.outer(np.arange(4), (0, np.pi / 2, 0))).as_matrix()
        sides = [self._radiance(face, world_from_camera @ block_diag(t, 1), 0) for t in turns]
        return cv2.remap(_exposed(np.hstack(sides), brightness), *pixels, cv2.INTER_LINEAR)

    def _radiance(self, camera: Camera, world_from_camera: Array, focus_m: float) -> Array:
        """Colours and log range, lit by the lamps that are nearest to a point this far ahead."""
        clip_from_world = _projection(camera) @ np.linalg.inv(world_from_camera)
        eye = world_from_camera[:3, 3]
        for program in (self._surface, self._lighting):
            program["clip_from_world"].write(clip_from_world.T.astype("f4").tobytes())
            program["eye"] = tuple(eye)
        self._lighting["world_from_clip"].write(
            np.linalg.inv(clip_from_world).T.astype("f4").tobytes()
        )
        self._draw_surfaces(clip_from_world, eye)
        self._light(eye + focus_m * world_from_camera[:3, 2])
        drawn = np.frombuffer(self._output.read(), np.uint16).reshape(*self._size[::-1], 4)
        return cv2.resize(drawn, (camera.width, camera.height))

    def _draw_surfaces(self, clip_from_world: Array, eye: Array) -> None:
        gl = self._gl
        planes = clip_from_world[3] + np.concatenate([clip_from_world[:2], -clip_from_world[:2]])
        planes /= np.linalg.norm(planes[:, :3], axis=1, keepdims=True)
        in_view = (self._centres @ planes[:, :3].T + planes[:, 3]).min(axis=1) > -self._radii
        nearest_first = np.argsort(np.linalg.norm(self._centres - eye, axis=1) - self._radii)
        self._textures.use(0)
        self._screen.use()
        self._screen.clear(1, 1, 1, 1)
        gl.enable_only(gl.DEPTH_TEST)
        for tile in nearest_first[in_view[nearest_first]]:
            first, end = self._starts[tile : tile + 2].tolist()
            self._geometry.render(first=first, vertices=end - first)
        if glass := self._geometry.vertices - int(self._starts[-1]):
            self._glazing.use()
            gl.enable(gl.BLEND)
            self._geometry.render(first=int(self._starts[-1]), vertices=glass)

    def _light(self, focus: Array) -> None:
        nearest = np.resize(np.argsort(np.linalg.norm(self._lamps - focus, axis=1))[:4], 4)
        lamps = np.column_stack([self._lamps[nearest], self._powers[nearest]])
        self._lighting["lamps"].write(lamps.astype("f4").tobytes())
        for unit, texture in enumerate((*self._targets, self._voxels), 1):
            texture.use(unit)
        self._output.bind_to_image(0, read=False)
        self._lighting.run(*((side + 7) // 8 for side in self._size))
        self._gl.memory_barrier()


@cache
def _context() -> Any:
    """One for the process, since only one can be current."""
    try:
        import moderngl

        gl = moderngl.create_context(430, standalone=True, backend="egl")  # type: ignore[arg-type]
    except Exception as error:  # glcontext raises the base class
        raise LaserRosError(
            f"Cannot start OpenGL ({error}): install laser_ros[simulation], and the system "
            "packages libegl1, libgl1, libegl-mesa0 and libgl1-mesa-dri."
        ) from error
    gl.gc_mode = "context_gc"
    return gl


def _exposed(pixels: Array, brightness: float) -> Array:
    gain = 255 * brightness / max(pixels[::8, ::8, :3].mean(), 1)
    return cv2.cvtColor(cv2.convertScaleAbs(pixels, alpha=gain), cv2.COLOR_RGBA2RGB)


@cache
def _faces(panorama: Camera, width: int, height: int) -> tuple[Camera, tuple[Array, Array]]:
    """The camera of a cube's four sides, and where each pixel lies on those, set in a row."""
    face = Camera(width, height, width / 2, height / 2.9, (width - 1) / 2, (height - 1) / 2)
    rows, columns = np.indices((panorama.height, panorama.width))
    longitude, latitude = (columns - panorama.cx) / panorama.fx, (rows - panorama.cy) / panorama.fy
    side = np.rint(longitude / (np.pi / 2))
    aside = longitude - side * np.pi / 2
    x = np.clip(face.cx + face.fx * np.tan(aside), 0, width - 1) + side % 4 * width
    y = np.clip(face.cy + face.fy * np.tan(latitude) / np.cos(aside), 0, height - 1)
    return face, (x.astype(np.float32), y.astype(np.float32))


def _bounds(mesh: Mesh) -> Array:
    positions = np.ascontiguousarray(mesh.vertices[:, POSITION].T)
    return np.array([positions.min(axis=1), positions.max(axis=1)])


def _tile(mesh: Mesh) -> tuple[int, int]:
    """Meshes are drawn or culled together with their neighbours."""
    return int(mesh.vertices[0, 0] // _TILE_M), int(mesh.vertices[0, 1] // _TILE_M)


def _projection(camera: Camera) -> Array:
    """Clip coordinates from the optical frame, such that the first row read back is the top."""
    width, height, depth = camera.width, camera.height, _FAR_M - _NEAR_M
    return np.array(
        [
            [2 * camera.fx / width, 0, (2 * camera.cx + 1) / width - 1, 0],
            [0, 2 * camera.fy / height, (2 * camera.cy + 1) / height - 1, 0],
            [0, 0, (_FAR_M + _NEAR_M) / depth, -2 * _FAR_M * _NEAR_M / depth],
            [0, 0, 1, 0],
        ]
    )
