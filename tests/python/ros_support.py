"""Clouds, tf and a short drive, for the tests of voxelnet.ros."""

import functools
import os
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import voxelnet

SECOND = 10**9
START = 1_700_000_000 * SECOND
DATATYPES = {"i1": 1, "u1": 2, "i2": 3, "u2": 4, "i4": 5, "u4": 6, "f4": 7, "f8": 8}
SPEED = 5  # m/s, of the drive


def header(stamp, frame):
    return {"stamp": {"sec": stamp // SECOND, "nanosec": stamp % SECOND}, "frame_id": frame}


def cloud(points, stamp=START, frame="lidar"):
    """Of a structured array, or of rows of x, y, z and intensity."""
    if not points.dtype.names:
        points = np.ascontiguousarray(points, "<f4").view([(name, "<f4") for name in ("x", "y", "z", "intensity")])
    fields = [
        {"name": name, "offset": offset, "datatype": DATATYPES[kind.str[1:]], "count": 1}
        for name, (kind, offset) in points.dtype.fields.items()
    ]
    shape = {"height": 1, "width": points.size, "point_step": points.itemsize, "row_step": points.nbytes}
    data = np.frombuffer(points.tobytes(), np.uint8)
    return {"header": header(stamp, frame), "fields": fields, "is_bigendian": False, "data": data, **shape}


def tf(parent, child, stamp=START, shift=(0, 0, 0), yaw=0.0):
    rotation = dict(zip("xyzw", [0.0, 0.0, float(np.sin(yaw / 2)), float(np.cos(yaw / 2))]))
    transform = {"translation": dict(zip("xyz", map(float, shift))), "rotation": rotation}
    return {"transforms": [{"header": header(stamp, parent), "child_frame_id": child, "transform": transform}]}


def as_object(value):
    if isinstance(value, dict):
        return SimpleNamespace(**{name: as_object(each) for name, each in value.items()})
    return [as_object(each) for each in value] if isinstance(value, list) else value


@functools.cache
def street():
    with tempfile.TemporaryDirectory() as folder:
        command = [os.environ["VOXELNET"], "simulate", "-o", folder, "--frames", "1", "--beams", "32"]
        subprocess.run(command, check=True, capture_output=True)
        points = voxelnet.read_cloud(Path(folder, "training/velodyne/000000.bin"))
    return points[np.hypot(points[:, 0], points[:, 1]) < 25][::2]


def drive(count):
    """Stamps and scans, at 10 Hz along x, through a street in which nothing moves."""
    return [
        (START + index * SECOND // 10, street() - np.float32([SPEED * index / 10, 0, 0, 0])) for index in range(count)
    ]
