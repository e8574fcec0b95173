"""Reading sensor_msgs/PointCloud2, of either ROS, as rclpy or rosbags gives it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxelnet._points import COORDINATES, INTENSITY, NUMBER_TYPES, field_named

SECOND = 1_000_000_000  # ROS counts nanoseconds


@dataclass(frozen=True, eq=False)
class Scan:
    points: NDArray[np.float32]  # as Detector.detect takes them
    frame: str
    stamp: int  # the cloud's own; or its arrival, if the driver left it at 0
    arrival: int  # when it was received or recorded


def stamp_of(header: Any) -> int:
    return int(header.stamp.sec) * SECOND + int(header.stamp.nanosec)


def text_of(stamp: int) -> str:
    """In seconds, with every digit, which a float cannot hold."""
    return f"{'-' * (stamp < 0)}{abs(stamp) // SECOND}.{abs(stamp) % SECOND:09}"


def frame_of(name: str) -> str:
    """ROS 1 allows a leading slash, which tf2 ignores."""
    return name.lstrip("/")


def column_of(cloud: Any, field: Any) -> NDArray[Any]:
    """[height, width], a view of the cloud's bytes."""
    if not 0 < field.datatype < len(NUMBER_TYPES):
        raise ValueError(f"its field {field.name} has the datatype {field.datatype}, and only 1 to 8 are read")
    dtype = np.dtype((">" if cloud.is_bigendian else "<") + NUMBER_TYPES[field.datatype])
    if field.offset + dtype.itemsize > cloud.point_step:
        raise ValueError(f"its field {field.name} ends beyond the {cloud.point_step} bytes of a point")

    row_size = cloud.width * cloud.point_step
    is_packed = len(cloud.data) == cloud.height * row_size
    row_step = row_size if is_packed else max(cloud.row_step, row_size)  # drivers do not always set it rightly
    if (size := (cloud.height - 1) * row_step + row_size) > len(cloud.data):
        raise ValueError(f"its {cloud.height} x {cloud.width} points need {size} bytes, and it has {len(cloud.data)}")
    return np.ndarray((cloud.height, cloud.width), dtype, cloud.data, field.offset, (row_step, cloud.point_step))


def points_of(cloud: Any, intensity: str | None = None, extra_features: Sequence[str] = ()) -> NDArray[np.float32]:
    """N x 4, or N x 3 if it has no intensity, and then the extra features. `intensity` names a field to take for it."""
    if not cloud.width or not cloud.height:
        return np.empty((0, 4 + len(extra_features)), np.float32)

    fields = {field.name: field for field in cloud.fields}
    names, listed = list(fields), ", ".join(fields)

    def column(*aliases: str) -> NDArray[Any]:
        if not (name := field_named(aliases, names)):
            raise ValueError(f"it has no field named {aliases[0]}, only: {listed}")
        return column_of(cloud, fields[name])

    columns = [column(*aliases) for aliases in COORDINATES]
    if intensity := intensity or field_named(INTENSITY, names):
        columns.append(column(intensity))
    elif len(names) > len(columns):
        warnings.warn(
            f"clouds have no intensity among {listed}; if one is, give it as the intensity field", stacklevel=2
        )
    if extra_features and not intensity:
        columns.append(np.zeros_like(columns[0]))
    columns += map(column, extra_features)

    points = np.empty((cloud.height, cloud.width, len(columns)), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):  # the detector counts what is not finite
        for index, values in enumerate(columns):
            points[..., index] = values
    return points.reshape(-1, len(columns))


def scan_of(cloud: Any, arrival: int, intensity: str | None = None, extra_features: Sequence[str] = ()) -> Scan:
    points = points_of(cloud, intensity, extra_features)
    return Scan(points, frame_of(cloud.header.frame_id), stamp_of(cloud.header) or arrival, arrival)
