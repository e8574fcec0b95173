"""Points, boxes and tracks over time, in Rerun's 3D viewer, which is the extra `view`.

with voxelnet.view.View("drive.rrd") as view:    # or View(), to watch it live
    view.add(points, tracker.step(detector.detect(points), time), time)
"""

import colorsys
import importlib
import os
from collections import deque
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxelnet import Detections, Tracks
from voxelnet._arguments import PathLike
from voxelnet._points import columns_of
from voxelnet._tracker import pose_of

TRAIL_SECONDS = 3
LEAST_SPEED = 0.5  # m/s, to be drawn as an arrow
HIDDEN_OPACITY = 0.3
GOLDEN_TURN = 0.381966  # of the hue, which keeps neighbouring ids apart


def colours_of(objects: Detections | Tracks) -> NDArray[np.float64]:
    """[N, 4], RGBA from 0 to 1: by id, or for detections by class."""
    if isinstance(objects, Tracks):
        numbers, opacities = objects.ids, np.where(objects.seen, 1, HIDDEN_OPACITY)
    else:
        numbers, opacities = objects.class_indices, np.ones(len(objects))
    hues = [colorsys.hsv_to_rgb(number * GOLDEN_TURN % 1, 0.7, 1) for number in numbers.tolist()]
    return np.column_stack([np.reshape(hues, (-1, 3)), opacities])


def captions_of(objects: Detections | Tracks) -> list[str]:
    if isinstance(objects, Tracks):
        return [f"{label} {number}" for label, number in zip(objects.labels, objects.ids)]
    return [f"{label} {score:.2f}" for label, score in zip(objects.labels, objects.scores)]


def positions_of(points: ArrayLike) -> NDArray[np.float32]:
    """[N, 3]: those that are finite."""
    array = np.asanyarray(points)
    if array.dtype.names:
        array = columns_of(array, array.dtype.names, ())
    if array.ndim != 2 or array.shape[1] < 3:
        raise ValueError(f"points must be rows that start with x, y and z, not of the shape {array.shape}")
    positions = np.ma.filled(array[:, :3].astype(np.float32), np.nan)
    return np.asarray(positions[np.isfinite(positions).all(axis=1)])


def shades_of(positions: NDArray[np.float32]) -> NDArray[np.uint8]:
    """[N, 3], from slate at the ground to white 3 m above it."""
    ground = np.percentile(positions[:, 2], 5) if len(positions) else 0
    share = np.clip((positions[:, 2:] - ground) / 3, 0, 1)
    return np.asarray([90, 105, 130] + share * [165, 150, 125], np.uint8)


def check_is_new(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise FileExistsError(f"{path} exists, and a recording is never overwritten. Remove it, or name another")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path} cannot be written, as there is no folder {path.parent}")


class View(ExitStack):
    """Saves to a new .rrd file; or, with no `path`, starts a viewer, or joins the one that is open."""

    def __init__(self, path: PathLike | None = None) -> None:
        super().__init__()
        try:
            self._rerun: Any = importlib.import_module("rerun")
        except ImportError as absence:
            raise ImportError('the 3D view needs Rerun, which the extra has: pip install "voxelnet[view]"') from absence

        self._stream = self._rerun.RecordingStream("voxelnet")
        if path is None:
            if not os.environ.get("DISPLAY") and not os.environ.get("WAYLAND_DISPLAY"):
                raise OSError("there is no display for a live view. Save it to an .rrd file, and open that elsewhere")
            self._stream.spawn()
        else:
            if Path(path).suffix != ".rrd":
                raise ValueError(f"a view is saved in Rerun's own format, so its name must end in .rrd, unlike {path}")
            check_is_new(Path(path))
            Path(path).touch(exist_ok=False)
            self._stream.save(Path(path))
        self.callback(self._stream.disconnect)
        self.callback(self._stream.flush)

        self._stream.log("world", self._rerun.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)
        self._count = 0
        self._start: float | None = None
        self._origin: NDArray[np.float64] | None = None  # Rerun's floats are too short for map coordinates
        self._trails: dict[int, deque[tuple[float, NDArray[np.float64]]]] = {}

    def add(
        self,
        points: ArrayLike,
        objects: Detections | Tracks | None = None,
        time: float | None = None,
        pose: ArrayLike | None = None,
    ) -> None:
        """The next scan. `time` is in seconds, by default a tenth after the last; `pose` is as a Tracker takes it."""
        if not isinstance(objects, Detections | Tracks | None):
            raise TypeError("a view shows Detections or Tracks; a Tracker makes Tracks of another detector's boxes")
        rerun, positions = self._rerun, positions_of(points)
        matrix = np.eye(3, 4) if pose is None else np.reshape(pose_of(pose)[:], (3, 4))
        if pose is not None:
            self._origin = matrix[:, 3].copy() if self._origin is None else self._origin
            matrix[:, 3] -= self._origin

        time = self._count / 10 if time is None else time
        self._start = time if self._start is None else self._start
        self._stream.set_time("scan", sequence=self._count)
        self._stream.set_time("time", duration=float(time - self._start))
        self._count += 1

        self._stream.log("world/sensor", rerun.Transform3D(translation=matrix[:, 3], mat3x3=matrix[:, :3]))
        self._stream.log("world/sensor/points", rerun.Points3D(positions, colors=shades_of(positions)))
        shapes = {} if objects is None else {"sensor/boxes": self._boxes(objects)}
        if isinstance(objects, Tracks):
            shapes |= {"sensor/velocities": self._arrows(objects), "trails": self._follow(objects, time, matrix)}
        for name in ("sensor/boxes", "sensor/velocities", "trails"):
            self._stream.log(f"world/{name}", shapes.get(name, rerun.Clear(recursive=False)))

    def _boxes(self, objects: Detections | Tracks) -> Any:
        boxes = objects.boxes
        turns = np.zeros((len(boxes), 4), np.float32)
        turns[:, 2], turns[:, 3] = np.sin(boxes[:, 6] / 2), np.cos(boxes[:, 6] / 2)
        return self._rerun.Boxes3D(
            centers=boxes[:, :3],
            sizes=boxes[:, 3:6],
            quaternions=turns,
            colors=colours_of(objects),
            labels=captions_of(objects),
            show_labels=True,
        )

    def _arrows(self, tracks: Tracks) -> Any:
        """As long as a second's travel."""
        moving = np.hypot(*tracks.velocities.T) >= LEAST_SPEED
        vectors = np.pad(tracks.velocities[moving], [(0, 0), (0, 1)])
        return self._rerun.Arrows3D(
            origins=tracks.boxes[moving, :3], vectors=vectors, colors=colours_of(tracks)[moving]
        )

    def _follow(self, tracks: Tracks, time: float, matrix: NDArray[np.float64]) -> Any:
        self._trails = {number: self._trails.get(number, deque()) for number in tracks.ids.tolist()}
        for trail, box in zip(self._trails.values(), tracks.boxes):
            trail.append((time, matrix @ [*box[:3], 1]))
            while trail[0][0] < time - TRAIL_SECONDS:
                trail.popleft()
        strips = [np.array([place for _, place in trail]) for trail in self._trails.values()]
        return self._rerun.LineStrips3D(strips, colors=colours_of(tracks))
