"""The ROS wheels have no vision_msgs. These refuse a field that the real ones lack, and an array is published as the
real one's bytes, under the type support of another message."""

from std_msgs.msg import String
from voxelnet.ros.dialect import DETECTIONS, dialect


class Part:
    @classmethod
    def get_fields_and_field_types(cls):
        fields = dialect(2).store.fielddefs[f"vision_msgs/msg/{cls.__name__}"][1]
        return {name: spelled(detail) for name, (_, detail) in fields}

    def __init__(self, **fields):
        assert set(fields) <= set(self.get_fields_and_field_types()), fields
        vars(self).update(fields)


def spelled(detail):
    if isinstance(detail, str):
        return detail.replace("/msg/", "/")
    return detail[0] if isinstance(detail[0], str) else f"sequence<{spelled(detail[0][1])}>"


class Detection3DArray(Part, metaclass=type(String)):
    def __new__(cls, **fields):
        return dialect(2).encode(fields, DETECTIONS)


Detection3D, BoundingBox3D, ObjectHypothesis, ObjectHypothesisWithPose = (
    type(name, (Part,), {}) for name in ("Detection3D", "BoundingBox3D", "ObjectHypothesis", "ObjectHypothesisWithPose")
)
