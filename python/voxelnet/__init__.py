"""Trains and runs lidar object detectors on modest hardware.

    found = voxelnet.Detector().detect(voxelnet.read_cloud("scan.pcd"))
    found.boxes, found.scores, found.labels

    tracks = tracker.step(found, time)  # of a voxelnet.Tracker()
    tracks.ids, tracks.velocities

    data = voxelnet.Dataset("site")
    model = voxelnet.train(data, "run", voxelnet.TrainingOptions(model="shipped"))
    voxelnet.evaluate(data, model).mean_ap

One frame everywhere: x forward, y left, z up, in metres. A box is x, y, z of its centre, length, width, height, and
yaw in radians, counter-clockwise from +x.
"""

from voxelnet._check import CheckReport, Finding, check
from voxelnet._dataset import Dataset, Frame, Split
from voxelnet._detector import Detections, Detector
from voxelnet._drawing import draw
from voxelnet._evaluation import Scores, evaluate
from voxelnet._library import version
from voxelnet._model import SHIPPED_MODEL
from voxelnet._options import TrainingOptions
from voxelnet._points import read_cloud
from voxelnet._sensor import Sensor
from voxelnet._tracker import Tracker, Tracks
from voxelnet._training import Plan, Step, Trainer, TrainingSet, plan, train

__all__ = [
    "SHIPPED_MODEL",
    "CheckReport",
    "Dataset",
    "Detections",
    "Detector",
    "Finding",
    "Frame",
    "Plan",
    "Scores",
    "Sensor",
    "Split",
    "Step",
    "Tracker",
    "Tracks",
    "Trainer",
    "TrainingOptions",
    "TrainingSet",
    "check",
    "draw",
    "evaluate",
    "plan",
    "read_cloud",
    "train",
    "version",
]
