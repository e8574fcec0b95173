"""A step's result, as `voxelnet detect --track` prints it."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from voxelnet.ros.cloud import text_of
from voxelnet.ros.follower import Step

HEADINGS = "    id  class        score       x       y      z  length  width height    yaw      vx     vy"
ROW = "{:6}  {:12}{:6.2f}{:8.2f}{:8.2f}{:7.2f}{:8.2f}{:7.2f}{:7.2f}{:7.2f}{:8.2f}{:7.2f}"


def boxes_of(step: Step) -> Iterator[dict[str, Any]]:
    tracks = step.tracks
    for index in tracks.seen.nonzero()[0]:
        box = tracks.boxes[index].tolist()
        yield {
            "label": str(tracks.labels[index]),
            "score": float(tracks.scores[index]),
            "center": box[:3],
            "size": box[3:6],
            "yaw": box[6],
            "id": int(tracks.ids[index]),
            "velocity": tracks.velocities[index].tolist(),
        }


def json_of(name: str, step: Step) -> str:
    sensor = step.found.sensor
    return json.dumps(
        {
            "scan": name,
            "seconds": step.seconds,
            "boxes": list(boxes_of(step)),
            "points": asdict(step.found.points) | {"outside_camera": 0},
            "sensor": sensor and {"height": sensor.height, "rotation": list(sensor.rotation)},
            "stamp": float(text_of(step.scan.stamp)),
            "frame": step.scan.frame,
            "world": step.pose and step.pose.world,
        }
    )


def table_of(name: str, step: Step) -> str:
    rows = [
        ROW.format(box["id"], box["label"], box["score"], *box["center"], *box["size"], box["yaw"], *box["velocity"])
        for box in boxes_of(step)
    ]
    points = step.found.points
    summary = (
        f"{name} at {text_of(step.scan.stamp)}: {len(rows)} object{'s' * (len(rows) != 1)} in {step.seconds:.2f} s, "
        f"from {points.used} of {points.read} points"
    )
    return "\n".join([summary, *([HEADINGS] if rows else []), *rows])
