"""The message types of ROS 1 and of ROS 2, and their bytes."""

import functools
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

CLOUD = "sensor_msgs/msg/PointCloud2"
TF = "tf2_msgs/msg/TFMessage"
DETECTIONS = "vision_msgs/msg/Detection3DArray"
MARKERS = "visualization_msgs/msg/MarkerArray"

# What rosbags lacks, from github.com/ros-perception/vision_msgs: its branches noetic-devel and ros2.
COMMON = {
    DETECTIONS: "std_msgs/Header header; Detection3D[] detections",
    "vision_msgs/msg/BoundingBox3D": "geometry_msgs/Pose center; geometry_msgs/Vector3 size",
}
ROS1 = {
    TF: "geometry_msgs/TransformStamped[] transforms",
    "vision_msgs/msg/Detection3D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox3D bbox; "
    "sensor_msgs/PointCloud2 source_cloud",
    "vision_msgs/msg/ObjectHypothesisWithPose": "int64 id; float64 score; geometry_msgs/PoseWithCovariance pose",
}
ROS2 = {
    "vision_msgs/msg/Detection3D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox3D bbox; "
    "string id",
    "vision_msgs/msg/ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose",
    "vision_msgs/msg/ObjectHypothesis": "string class_id; float64 score",
}


class Dialect:
    def __init__(self, version: int) -> None:
        self.version = version
        self.store: Any = get_typestore(Stores.ROS1_NOETIC if version == 1 else Stores.ROS2_JAZZY)
        for name, fields in (COMMON | (ROS1 if version == 1 else ROS2)).items():
            self.store.register(get_types_from_msg(fields.replace("; ", "\n"), name))

    def decode(self, data: bytes, name: str) -> Any:
        return (self.store.deserialize_ros1 if self.version == 1 else self.store.deserialize_cdr)(data, name)

    def encode(self, message: Any, name: str) -> bytes:
        """`message` is a dict of the fields that are not zero, or a message of either dialect."""
        serialize = self.store.serialize_ros1 if self.version == 1 else self.store.serialize_cdr
        return bytes(serialize(self._build(message, name), name))

    def _build(self, message: Any, name: str) -> Any:
        kinds = self.store.fielddefs[name][1]
        if not isinstance(message, dict):
            message = {field: getattr(message, field, None) for field, _ in kinds}
        fields = message | {field: self._value(message.get(field), kind) for field, kind in kinds}
        if self.version == 2:  # whose tf refuses ROS 1's leading slash
            fields |= {field: fields[field].lstrip("/") for field in ("frame_id", "child_frame_id") if field in fields}
        return self.store.types[name](**fields)

    def _value(self, value: Any, kind: Any) -> Any:
        node, detail = kind
        if node == Nodetype.NAME:
            return self._build({} if value is None else value, detail)
        if node == Nodetype.BASE:
            return value if value is not None else "" if detail[0] == "string" else 0

        element, length = detail
        if element[0] == Nodetype.NAME:
            return [self._value(each, element) for each in value or ()]
        return np.zeros(length, element[1][0]) if value is None else np.asarray(value, element[1][0])


@functools.cache
def dialect(version: int) -> Dialect:
    return Dialect(version)
