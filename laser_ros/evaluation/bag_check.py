"""What is missing or suspicious in a bag. The network does not run."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import Any

import numpy as np

from laser_ros.errors import LaserRosError
from laser_ros.evaluation.bag_sample import SECONDS, BagSample
from laser_ros.evaluation.findings import Finding, Level, warning
from laser_ros.evaluation.range_check import check_depth, check_lidar
from laser_ros.laser.cutting import cut
from laser_ros.laser.view import view_of
from laser_ros.sensors.bags import Bag
from laser_ros.sensors.frame import Frame
from laser_ros.sensors.raw_frames import Source
from laser_ros.sensors.rig import Rig, option
from laser_ros.sensors.topics import is_rectified
from laser_ros.settings import Sensor

_SUBJECTS = {Sensor.CAMERA: "Camera", Sensor.SCAN: "Lidar", Sensor.DEPTH: "Depth"}
_TRAINED_HEIGHTS_M, _TRAINED_WIDTHS, _TRAINED_PITCHES = (0.1, 1.9), (40, 135), (-55, 27)


def check_bag(bag: Bag) -> Iterator[Finding]:
    """Each sensor, the odometry and the clocks."""
    sample = BagSample()
    sample.read(bag)
    topics = " and ".join(topic for (kind, _), topic in bag.topics.items() if kind is bag.leader)
    count = len(sample.raw_frames) + sum(each.sensor is bag.leader for each in sample.unplaced)
    yield (
        Level.OK,
        "Bag",
        f"{bag.frame_count} {bag.noun} on {topics}. The first {count} were checked.",
    )
    yield from (warning("Bag", note) for note in bag.notes)
    sensors = (f"{kind.value} on {topic}" for (kind, _), topic in bag.topics.items())
    yield Level.OK, "Sensors", f"{', '.join(sensors)}."
    for source, topic in bag.topics.items():
        has_others = sum(kind is source[0] for kind, _ in bag.topics) > 1
        for level, subject, text in _check_sensor(sample, source, bag):
            yield level, subject, f"{topic}: " * has_others + text
    yield from _check_tree(sample, bag.rig)
    yield from _check_clocks(sample, bag)


def _check_sensor(sample: BagSample, source: Source, bag: Bag) -> Iterator[Finding]:
    sensor, index = source
    frames: list[Any] = [frame for each in sample.decoded[source] for frame in each.frames]
    broken = [item for each in sample.decoded[source] for item in each.skipped]
    unplaced = [item for item in sample.unplaced if (item.sensor, item.source) == source]
    for failed in filter(None, (unplaced, broken)):
        reason = Counter(item.reason for item in failed).most_common(1)[0][0]
        if frames:
            yield warning(_SUBJECTS[sensor], f"Some of its frames cannot be used. {reason}")
        else:
            # The sensor that leads works without the others.
            yield Level.ERROR if sensor is bag.leader else Level.WARNING, _SUBJECTS[sensor], reason
    if not frames:
        if not (unplaced or broken):
            yield warning(_SUBJECTS[sensor], f"It sent nothing in the first {SECONDS} s.")
    elif sensor is Sensor.CAMERA:
        yield from _check_camera(sample, frames, index, bag.rigs[index])
    elif sensor is Sensor.SCAN:
        yield from check_lidar(frames, bag.rig.base_frame)
    else:
        yield from check_depth(frames)


def _check_camera(
    sample: BagSample, frames: list[Frame], source: int, rig: Rig
) -> Iterator[Finding]:
    yield from _check_calibration(frames[0], rig)
    yield Level.OK, "TF", " -> ".join(sample.above(sample.camera_frames[source]))
    yield from _check_mounting(frames[len(frames) // 2], rig)
    if median(float(frame.image[::8, ::8].std(axis=(0, 1)).max()) for frame in frames) < 4:
        yield warning("Camera", "The images are nearly blank. Check the exposure and the lens cap.")


def _check_calibration(frame: Frame, rig: Rig) -> Iterator[Finding]:
    camera = frame.camera
    size = f"{camera.width}x{camera.height}"
    if camera.panorama:
        yield Level.OK, "Calibration", f"{size}, equirectangular."
        return
    half = camera.width / 2 / camera.fx
    degrees = 2 * math.degrees(half if camera.fisheye else math.atan(half))
    kind = "fisheye" if camera.fisheye else "rectified" if is_rectified(rig) else "raw"
    yield Level.OK, "Calibration", f"{size}, {kind}, about {degrees:.0f}° wide."
    if not (camera.fisheye or _TRAINED_WIDTHS[0] <= degrees <= _TRAINED_WIDTHS[1]):
        yield warning(
            "Calibration",
            "The default model knows lenses of {}° to {}°. Check the focal length.".format(
                *_TRAINED_WIDTHS
            ),
        )
    off_centre = max(abs(camera.cx / camera.width - 0.5), abs(camera.cy / camera.height - 0.5))
    if off_centre > 0.15 or abs(math.log(camera.fx / camera.fy)) > 0.1:
        yield warning(
            "Calibration",
            f"The focal lengths are {camera.fx:.0f} and {camera.fy:.0f}, and the centre is at "
            f"({camera.cx:.0f}, {camera.cy:.0f}). Unless the image is cropped or stretched, the "
            "calibration is for another size.",
        )


def _check_mounting(frame: Frame, rig: Rig) -> Iterator[Finding]:
    try:
        for part in cut(frame):
            view_of(part)
    except LaserRosError as error:
        yield Level.ERROR, "Mounting", str(error)
        return
    (x, y, z), height = frame.base_from_camera[:3, 2], frame.base_from_camera[2, 3]
    pitch, yaw = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    text = (
        f"{height:.2f} m above {rig.base_frame}, pitched by {round(pitch)}° and turned by "
        f"{round(yaw)}°. Measure that height from the floor: it sets the scale."
    )
    yield Level.OK, "Mounting", text
    for value, (low, high), unit in (
        (height, _TRAINED_HEIGHTS_M, " m"),
        (pitch, _TRAINED_PITCHES, "°"),
    ):
        if not low <= value <= high:
            yield warning("Mounting", f"The default model knows only {low} to {high}{unit}.")


def _check_tree(sample: BagSample, rig: Rig) -> Iterator[Finding]:
    for child, parents in sample.parents.items():
        if len(parents) > 1:
            names = " and ".join(sorted(parents))
            yield warning("TF", f"{child} has the parents {names}. Publish only one of them.")
    if sample.invalid_transforms:
        yield warning("TF", f"{sample.invalid_transforms} transforms are NaN or no rotation.")
    frames = set(sample.parents).union(*sample.parents.values())
    floors = sorted(name for name in frames if "footprint" in name)
    if floors and "footprint" not in rig.base_frame:
        yield warning(
            "TF",
            f"If {rig.base_frame} is above the floor, set {option('base_frame')} to {floors[0]}.",
        )
    if not sample.raw_frames:
        return
    missing = sum(raw.odom_from_base is None for raw in sample.raw_frames)
    if missing > 0.1 * len(sample.raw_frames):
        yield warning(
            "Odometry",
            f"There is none in the frame {rig.odom_frame!r} at {missing} of the frames, so each "
            "of those stands alone. If the bag has some, set --odom-frame or --odom-topic.",
        )
    else:
        yield Level.OK, "Odometry", f"From {rig.odom_frame} to {rig.base_frame}."
    if sample.raw_frames[0].epoch != sample.raw_frames[-1].epoch:
        yield warning("Odometry", "It or the time jumps, and all evidence is then forgotten.")


def _check_clocks(sample: BagSample, bag: Bag) -> Iterator[Finding]:
    """The recorder's clock is the measure, so it need not be the robot's."""
    faults = []
    for name in bag.topics.values():
        steps = [second[0] - first[0] for first, second in pairwise(sample.stamps.get(name, ()))]
        if steps and median(steps) == 0:
            faults.append(f"The stamps on {name} stand still. Make its driver stamp each message.")
        elif steps and min(steps) < 0:
            faults.append(f"The stamps on {name} go back by {-min(steps) / 1e9:.3f} s.")
    ages = {
        name: median(time_ns - stamp_ns for stamp_ns, time_ns in pairs) / 1e9
        for name, pairs in sample.stamps.items()
    }
    early, late = min(ages, key=ages.__getitem__), max(ages, key=ages.__getitem__)
    if (spread_s := ages[late] - ages[early]) > 0.5:
        faults.append(
            f"{late} is stamped {spread_s:,.1f} s behind {early}. Unless it really comes that "
            "late, synchronize the computers' clocks, and give all nodes the same use_sim_time."
        )
    yield from (warning("Clocks", fault) for fault in faults)
    if not faults and len(ages) > 1:
        yield Level.OK, "Clocks", f"All stamps agree to within {spread_s:.2f} s."
