"""Following objects from scan to scan."""

import threading
import warnings
from collections.abc import Hashable
from ctypes import byref
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxelnet import _library as c
from voxelnet._arguments import count_of, numbers_of
from voxelnet._detector import Detections

Boxes: TypeAlias = tuple[ArrayLike, ArrayLike, ArrayLike]  # boxes [N, 7], scores [N], and labels [N]: names or numbers

LATEST_SECOND = 1e11  # the year 5138, or 1973 in milliseconds


@dataclass(frozen=True, eq=False, kw_only=True)
class Tracks:
    """Those seen in this scan, best first, and then the hidden ones, whose boxes are predictions."""

    ids: NDArray[np.int64]  # [N], from 1
    boxes: NDArray[np.float32]  # [N, 7], steadied, in the sensor's frame
    velocities: NDArray[np.float32]  # [N, 2] m/s along its x and y: over the ground with poses, else relative to it
    labels: NDArray[Any]  # [N], each object's usual one
    scores: NDArray[np.float32]  # [N], each object's recent mean
    seen: NDArray[np.bool_]  # [N]
    unseen: NDArray[np.float32]  # [N] seconds since each was last seen
    box_indices: NDArray[np.intp]  # [N], into the boxes that were given; -1 if not seen

    def __len__(self) -> int:
        return len(self.ids)


def pose_of(pose: ArrayLike) -> Any:
    matrix = np.asarray(pose, float)
    if matrix.shape == (4, 4):
        if not np.allclose(matrix[3], [0, 0, 0, 1]):
            raise ValueError(f"a 4 x 4 pose's last row must be 0 0 0 1, not {matrix[3]}; is it transposed?")
        matrix = matrix[:3]
    if matrix.shape not in ((3, 4), (12,)):
        raise ValueError(f"pose must be a 3 x 4 or 4 x 4 sensor-to-world matrix, not of the shape {matrix.shape}")
    return numbers_of("pose", matrix.ravel().tolist(), 12)


def arrays_of(found: Detections | Boxes) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    parts = (found.boxes, found.scores, found.labels) if isinstance(found, Detections) else found
    if not isinstance(parts, (tuple, list)) or len(parts) != 3:
        raise TypeError("a step needs Detections, or a tuple of boxes, scores and labels")

    boxes, scores, labels = map(np.asarray, parts)
    boxes = boxes if boxes.size else boxes.reshape(0, 7)
    if boxes.shape[1:] != (7,) or not boxes.shape[:1] == scores.shape == labels.shape:
        shapes = f"{boxes.shape}, {scores.shape} and {labels.shape}"
        raise ValueError(f"boxes, scores and labels must have the shapes (N, 7), (N,) and (N,), not {shapes}")
    return boxes, scores, labels


class Tracker:
    """Gives ids and velocities to any detector's boxes, over one sequence of scans.

    A hidden object keeps its id for `max_unseen` seconds. With `min_score`, an object is reported while its boxes tend
    to score more, and weaker ones still keep it followed; that bar falls to `far_score` at 50 m.
    """

    def __init__(
        self, *, max_tracks: int = 512, max_unseen: float = 2, min_score: float = 0, far_score: float | None = None
    ) -> None:
        if max_unseen == 0 or (far_score == 0 and min_score):
            raise ValueError("max_unseen and far_score must be more than 0")  # which to the library is the default
        options = c.TrackerOptions(count_of("max_tracks", max_tracks), max_unseen, min_score, far_score or 0)
        self._handle = c.Handle("vn_tracker_free")
        c.call("vn_tracker_create", byref(options), byref(self._handle))
        self._capacity = max_tracks
        self._class_indices: dict[Hashable, int] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Tracker cannot be copied or pickled")

    def step(self, found: Detections | Boxes, time: float, pose: ArrayLike | None = None) -> Tracks:
        """`time` is in seconds, and later than the last. `pose` is the sensor-to-world matrix, in every step or none.

        A step that is refused changes nothing.
        """
        if abs(time) > LATEST_SECOND:
            warnings.warn("time is too large to be in seconds; in a finer unit, no object keeps its id", stacklevel=2)
        boxes, scores, labels = arrays_of(found)
        detections, tracks = np.zeros(len(boxes), c.DETECTION), np.empty(self._capacity, c.TRACK)
        detections["box"], detections["score"] = boxes, scores
        scan = c.TrackerScan(detections.ctypes.data, len(boxes), time, None if pose is None else pose_of(pose))
        followed = c.Tracks(tracks.ctypes.data, len(tracks))
        with self._lock:
            known = dict(self._class_indices)
            detections["class_index"] = [known.setdefault(label, len(known)) for label in labels.tolist()]
            c.call("vn_tracker_step", self._handle, byref(scan), byref(followed))
            self._class_indices = known

        if followed.dropped:
            warnings.warn("a scan has more boxes than max_tracks, and its weakest are left out", stacklevel=2)
        tracks = tracks[: followed.count]
        return Tracks(
            ids=tracks["id"].astype(np.int64),
            boxes=tracks["detection"]["box"].copy(),
            velocities=tracks["velocity"].copy(),
            labels=np.array(list(known) or [""])[tracks["detection"]["class_index"]],
            scores=tracks["detection"]["score"].copy(),
            seen=tracks["box_index"] >= 0,
            unseen=tracks["unseen"].copy(),
            box_indices=tracks["box_index"].astype(np.intp),
        )

    def reset(self) -> None:
        """Forgets every object, the time and the pose, to start another sequence. Ids are not used again."""
        with self._lock:
            c.library().vn_tracker_reset(self._handle)
            self._class_indices = {}
