"""The pixels of a sensor_msgs/Image or CompressedImage."""

import warnings
from io import BytesIO
from typing import Any

import cv2
import numpy as np
from PIL import Image

from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError

# OpenCV names a Bayer pattern from its second row and column, and ROS from its first.
_LAYOUTS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
_ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    # Bytes per value, values per pixel, and the conversion to RGB.
    **{f"{name}{8 * size}": (size, *rest) for name, rest in _LAYOUTS.items() for size in (1, 2)},
    "8UC1": (1, 1, cv2.COLOR_GRAY2RGB),
    "uyvy": (1, 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422": (1, 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuyv": (1, 2, cv2.COLOR_YUV2RGB_YUY2),
    "yuv422_yuy2": (1, 2, cv2.COLOR_YUV2RGB_YUY2),
    "nv12": (1, 1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": (1, 1, cv2.COLOR_YUV2RGB_NV21),
}
MOST_PIXELS = 80_000_000
"""More than an 11K panorama has."""
_CHECK_DRIVER = "Check the camera's driver."


def decode_image(message: Any) -> Array:
    """[height, width, 3] uint8, RGB."""
    try:
        pixels, encoding = _decompress(message) if hasattr(message, "format") else _unpack(message)
        if (conversion := _ENCODINGS[encoding][2]) is not None:
            pixels = cv2.cvtColor(pixels, conversion)
    except cv2.error:
        raise LaserRosError(f"An image's size does not fit its encoding. {_CHECK_DRIVER}") from None
    return pixels if pixels.dtype == np.uint8 else cv2.convertScaleAbs(pixels, alpha=1 / 257)


def _unsupported(encoding: str) -> LaserRosError:
    return LaserRosError(
        f"Cannot read images encoded as {encoding!r}. Use a colour or grey camera's topic, "
        "in an rgb, bgr, mono, Bayer or YUV encoding, or as JPEG or PNG."
    )


def _too_large(size: str) -> LaserRosError:
    return LaserRosError(
        f"An image has {size} pixels, and the limit is {MOST_PIXELS // 10**6} million. "
        "Lower the camera's resolution."
    )


def _check_size(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise _too_large(f"{width}x{height}")


def _has_header(data: bytes) -> bool:
    """Reads no pixels, and refuses too many of them."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            _check_size(*Image.open(BytesIO(data)).size)
    except Image.DecompressionBombError:
        raise _too_large("too many") from None
    except (OSError, ValueError):
        return False
    return True


def _unpack(message: Any) -> tuple[Array, str]:
    if message.encoding not in _ENCODINGS:
        raise _unsupported(message.encoding)
    size, channels, _ = _ENCODINGS[message.encoding]
    # The chroma plane of NV12 and NV21 follows the image's rows.
    rows = message.height * 3 // 2 if message.encoding.startswith("nv") else message.height
    return unpack(message, f"u{size}", channels, rows), message.encoding


def unpack(message: Any, kind: str, channels: int, rows: int) -> Array:
    """[rows, width, channels]: a raw image's values, which are of this NumPy type."""
    _check_size(message.width, message.height)
    row_bytes = message.width * channels * np.dtype(kind).itemsize
    data = np.frombuffer(message.data, np.uint8)
    if not 0 < rows * row_bytes <= rows * message.step <= len(data):
        raise LaserRosError(
            f"A {message.width}x{message.height} {message.encoding} image with step {message.step} "
            f"holds {len(data)} bytes, which does not fit. {_CHECK_DRIVER}"
        )
    packed = data[: rows * message.step].reshape(rows, -1)[:, :row_bytes].copy()
    values = packed.view(f"{'>' if message.is_bigendian else '<'}{kind}")
    return values.astype(kind, copy=False).reshape(rows, -1, channels)


def decode_file(data: bytes, name: str) -> Array:
    """The pixels of a JPEG or a PNG, as OpenCV gives them. `name` is the message's format."""
    # Older OpenCV fills in a JPEG that ends inside its last scan, and says nothing.
    is_cut = data.startswith(b"\xff\xd8") and data.rfind(b"\xff\xd9") < data.rfind(b"\xff\xda")
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    is_whole = _has_header(data) and not is_cut
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags) if is_whole else None
    if pixels is None:
        raise LaserRosError(
            f"An image in the format {name!r} is no whole JPEG or PNG. {_CHECK_DRIVER}"
        )
    return pixels


def _decompress(message: Any) -> tuple[Array, str]:
    """In `rgb8; jpeg compressed bgr8`, the first word is the encoding before compression."""
    original, _, stored = message.format.partition(";")
    if "compressedDepth" in stored or original in ("16UC1", "32FC1"):
        raise _unsupported(message.format)
    pixels = decode_file(bytes(message.data), message.format)
    if pixels.ndim == 3:
        return pixels, "rgb8" if "compressed rgb" in stored else "bgr8"
    return pixels, original if original.startswith("bayer") and original in _ENCODINGS else "mono8"
