"""The ROS-free core and the CLI. CMakeLists.txt builds the node and its messages."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

manifest = ElementTree.parse(Path(__file__).with_name("package.xml"))

setup(
    name="laser_ros",
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license=manifest.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=["laser_ros", "laser_ros.*"]),
    package_data={
        "laser_ros.belief": ["*.safetensors"],
        "laser_ros.evaluation": ["*.html", "*.css", "*.js"],
        "laser_ros.laser": ["default.safetensors"],
        "laser_ros.maps": ["*.safetensors"],
        "laser_ros.research.simulation": ["*.glsl"],
    },
    # No upper bounds: pip must be content with a Jetson's own torch and with ROS's NumPy.
    install_requires=[
        "backports.zstd",
        "huggingface_hub>=0.20",
        "matplotlib>=3.5",
        "numba>=0.58",
        "numpy>=1.22",
        "onnx>=1.16",
        "onnxruntime>=1.19",
        "opencv-python-headless>=4.5",
        "pillow>=9.2",
        "pyyaml>=5.4",
        "rich>=13",
        "rosbags>=0.11",
        "safetensors>=0.4",
        "scipy>=1.8",
        "torch>=2.1",
        "transformers>=4.56",
        "typer>=0.16",
    ],
    extras_require={
        "simulation": ["fast-simplification", "moderngl>=5.8", "trimesh>=4"],
        "benchmark": ["poselib>=2"],
        # launch_testing's plug-in does not load in pytest 9.
        "dev": [
            "evo",
            "hypothesis",
            "import-linter>=2.18",
            "mypy",
            "pytest>=7,<9",
            "ruff",
            "types-PyYAML",
        ],
    },
    entry_points={"console_scripts": ["laser-ros = laser_ros.cli:main"]},
)
