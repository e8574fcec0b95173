"""Tracks as vision_msgs/Detection3DArray and visualization_msgs/MarkerArray.

A message is a dict of the fields that are not zero, which the node makes into rclpy's classes, and a bag's writer into
those of rosbags.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from voxelnet import Tracks
from voxelnet.view import LEAST_SPEED, captions_of, colours_of

Message: TypeAlias = dict[str, Any]

ARROW, CUBE, TEXT_VIEW_FACING = 0, 1, 9  # a Marker's types
DELETEALL = 3  # and an action


def header_of(cloud: Any) -> Message:
    stamp = cloud.header.stamp
    return {"stamp": {"sec": stamp.sec, "nanosec": stamp.nanosec}, "frame_id": cloud.header.frame_id}


def vector(values: Sequence[float]) -> Message:
    return dict(zip("xyz", map(float, values)))


def placed(position: Sequence[float], yaw: float = 0) -> Message:
    return {"position": vector(position), "orientation": {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}}


def detections_of(header: Message, tracks: Tracks, ros1_classes: Sequence[str] | None = None) -> Message:
    """Of the tracks that were seen. ROS 1's message has no track id, and numbers a class: by `ros1_classes`."""
    detections = []
    for index in tracks.seen.nonzero()[0]:
        box, label, score = tracks.boxes[index].tolist(), str(tracks.labels[index]), float(tracks.scores[index])
        center = placed(box[:3], box[6])
        result: Message = {"pose": {"pose": center}}
        detection: Message = {
            "header": header,
            "results": [result],
            "bbox": {"center": center, "size": vector(box[3:6])},
        }
        if ros1_classes is None:
            result["hypothesis"] = {"class_id": label, "score": score}
            detection["id"] = str(tracks.ids[index])
        else:
            result |= {"id": ros1_classes.index(label), "score": score}
        detections.append(detection)
    return {"header": header, "detections": detections}


def shapes_of(box: Sequence[float], velocity: Sequence[float], caption: str) -> Iterator[tuple[Message, float]]:
    """Each with its opacity. The arrow is as long as a second's travel."""
    yield {"ns": "boxes", "type": CUBE, "pose": placed(box[:3], box[6]), "scale": vector(box[3:6])}, 0.5

    above = placed([box[0], box[1], box[2] + box[5] / 2 + 0.5])
    yield {"ns": "labels", "type": TEXT_VIEW_FACING, "pose": above, "scale": {"z": 0.6}, "text": caption}, 1.0

    if (speed := math.hypot(*velocity)) >= LEAST_SPEED:
        along = placed(box[:3], math.atan2(velocity[1], velocity[0]))
        yield {"ns": "velocities", "type": ARROW, "pose": along, "scale": vector([speed, 0.15, 0.15])}, 1


def markers_of(header: Message, tracks: Tracks) -> Message:
    """The first marker clears the last scan's. Hidden tracks are faint."""
    markers = [{"header": header, "action": DELETEALL, "pose": placed([0, 0, 0])}]
    for index, (caption, colour) in enumerate(zip(captions_of(tracks), colours_of(tracks).tolist())):
        for shape, opacity in shapes_of(tracks.boxes[index].tolist(), tracks.velocities[index].tolist(), caption):
            color = dict(zip("rgba", [*colour[:3], colour[3] * opacity]))
            markers.append({"header": header, "id": int(tracks.ids[index]) % 2**31, "color": color, **shape})
    return {"markers": markers}
