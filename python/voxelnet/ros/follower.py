"""Detecting and tracking over clouds as they come, whose stamps and poses may not be as a tracker needs them."""

import time
import warnings
from dataclasses import dataclass

from voxelnet import Detections, Detector, Tracker, Tracks
from voxelnet.ros.cloud import SECOND, Scan
from voxelnet.ros.transforms import FIXED_FRAME, Pose, Transforms

# The arguments of a Detector, which the command and the node offer under the same names.
DETECTOR_OPTIONS = (
    *("model", "classes", "min_score", "area", "memory", "threads", "device", "precision"),
    *("sensor", "sensor_height", "sensor_rotation", "intensity_scale"),
)

TICK = SECOND // 1000
LATEST = SECOND  # a stamp that goes back by more starts a new sequence
BREAK = 61 * SECOND  # longer than any tracker keeps a hidden object


class Clock:
    """Gives each scan a time later than the last. While stamps rise, it is the stamp."""

    def __init__(self) -> None:
        self._last: tuple[int, int, int] | None = None  # stamp, arrival and time
        self._offset = 0

    def time_of(self, scan: Scan) -> int:
        now = scan.stamp + self._offset
        if self._last:
            stamp, arrival, before = self._last
            if scan.stamp < stamp - LATEST:
                warnings.warn("the clouds' stamps jump back, so tracks start again there", stacklevel=2)
                now = before + BREAK
                self._offset = now - scan.stamp
            elif scan.stamp == stamp:
                warnings.warn("some clouds repeat a stamp, so they are timed by their arrival", stacklevel=2)
                now = before + max(scan.arrival - arrival, TICK)
            elif scan.stamp < stamp:
                warnings.warn("some clouds are out of order, and count as just after the one before", stacklevel=2)
            now = max(now, before + TICK)
        self._last = scan.stamp, scan.arrival, now
        return now


@dataclass(frozen=True, eq=False)
class Step:
    scan: Scan
    pose: Pose | None
    time: float  # as the tracker was told it, in seconds
    found: Detections
    tracks: Tracks
    seconds: float  # that the work took


class Follower:
    def __init__(self, detector: Detector, tracker: Tracker) -> None:
        self.detector, self.tracker = detector, tracker
        self._clock = Clock()
        self._ground: tuple[str, bool] | None = None  # the frame that the tracks are in, and whether it is a world

    def step(self, scan: Scan, poses: Pose | Transforms | None = None) -> Step:
        """Transforms are asked only after the detection, which gives a live tf that long to arrive."""
        if FIXED_FRAME.fullmatch(scan.frame):
            warnings.warn(
                f'the clouds are in "{scan.frame}", a fixed frame, and objects are sought round its origin. '
                "Unless the sensor stays there, take a topic whose clouds are in the sensor's frame",
                stacklevel=2,
            )
        start = time.perf_counter()
        found = self.detector.detect(scan.points)
        pose = poses.pose(scan.frame, scan.stamp) if isinstance(poses, Transforms) else poses

        ground = (pose.world, True) if pose else (scan.frame, False)
        if self._ground and self._ground != ground:
            if pose:
                reason = f'tf gives poses in "{pose.world}"'
            elif self._ground[1]:
                reason = f'tf has no pose of "{scan.frame}"'
            else:
                reason = f'the frame of the clouds changes to "{scan.frame}"'
            warnings.warn(f"tracks start again where {reason}", stacklevel=2)
            self.tracker.reset()
        self._ground = ground

        now = self._clock.time_of(scan) / SECOND
        tracks = self.tracker.step(found, now, pose)
        return Step(scan, pose, now, found, tracks, time.perf_counter() - start)
