"""Finding objects in scans."""

import threading
import warnings
import weakref
from collections.abc import Sequence
from ctypes import byref, c_double, c_void_p, pointer
from dataclasses import dataclass, fields
from typing import Any, NoReturn, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxelnet import _library as c
from voxelnet._arguments import Device, IntensityScale, PathLike, Precision, bytes_of, names_of, threads_of
from voxelnet._model import Model
from voxelnet._points import points_of
from voxelnet._sensor import (
    ESTIMATE_NOTHING,
    ESTIMATES,
    Mounting,
    Sensor,
    SensorSource,
    choose_sensor,
    doubt_of,
    sensor_of,
)

MOST_BOXES = 4096  # that any model gives
MOST_POINTS = 1 << 24  # in a scan


@dataclass(frozen=True, kw_only=True)
class PointCounts:
    """What became of a scan's points: `read` is the sum of the others."""

    read: int
    used: int
    not_finite: int
    out_of_range: int
    voxel_full: int
    thinned: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Detections:
    """Best first, in the sensor's frame."""

    boxes: NDArray[np.float32]  # [N, 7]
    scores: NDArray[np.float32]  # [N], from 0 to 1
    labels: NDArray[np.str_]  # [N] class names
    class_indices: NDArray[np.intp]  # [N], into Detector.classes
    points: PointCounts
    sensor: Sensor | None = None  # as it was used; a Detector always says
    mounting: Mounting = "stated"  # what the estimate made of the ground
    velocities: NDArray[np.float32] | None = None  # [N, 2] m/s along x and y, if the model predicts them

    def __len__(self) -> int:
        return len(self.scores)


def free(detector: c_void_p) -> None:
    """Forgets it first, as Ctrl-C is raised just after a call."""
    address, detector.value = detector.value, None
    c.library().vn_detector_free(c_void_p(address))


def release(detector: c_void_p, model: Model) -> None:
    """`model` is here to outlast the detector."""
    free(detector)


def indices_of(chosen: Sequence[str], classes: Sequence[str]) -> list[int]:
    known = [name.lower() for name in names_of("classes", classes)]
    names = names_of("classes", chosen)
    if not names or any(name.lower() not in known for name in names):
        raise ValueError(f"classes is {chosen!r}, and must be some of the model's: {', '.join(classes)}")
    return [known.index(name.lower()) for name in names]


class Detector:
    """Runs a model file, or the shipped model. Threads that share a Detector take turns; give each its own.

    An option that is None is as the model has it. `area` is the least x and y to look at, then the greatest;
    `sensor_rotation` is roll, pitch and yaw in degrees. A scan that needs more than `memory` is thinned.

    A model may estimate its sensor from each scan, as the shipped one does; `sensor="auto"` makes any do so, and
    "fixed" none. A part that is stated is never estimated. `classes` are those to give, in any letter case.
    """

    def __init__(
        self,
        model: PathLike | None = None,
        *,
        min_score: float | None = None,
        area: Sequence[float] | None = None,
        intensity_scale: IntensityScale | None = None,
        sensor_height: float | None = None,
        sensor_rotation: Sequence[float] | None = None,
        precision: Precision = "f32",
        device: Device = "cpu",
        memory: int | str | None = None,
        threads: int | None = None,
        sensor: SensorSource = None,
        classes: Sequence[str] | None = None,
    ) -> None:
        self._model, self._detector = Model(model, area, precision, device), c_void_p()
        weakref.finalize(self, release, self._detector, self._model).atexit = False
        self._lock = threading.Lock()
        self.classes: tuple[str, ...] = self._model.classes
        self._chosen = indices_of(self.classes if classes is None else classes, self.classes)

        stated, estimated = choose_sensor(self._model, sensor, intensity_scale, sensor_height, sensor_rotation)
        self._must_check_sensor = not estimated
        self._mountings_told: set[Mounting] = set()
        self._options = c.DetectorOptions(
            threads=threads_of(threads),
            sensor=pointer(stated),
            estimate=sum(ESTIMATES[part] for part in estimated) or ESTIMATE_NOTHING,
            min_score=None if min_score is None else pointer(c_double(min_score)),
            workspace_size=bytes_of(memory),
        )
        self._make_room(0)

    @property
    def extra_features(self) -> tuple[str, ...]:
        """What the model takes of a point after its intensity, such as ("time",). Most take nothing more."""
        return self._model.extra_features

    @property
    def sweeps(self) -> int:
        """How many the model was trained to see joined, with their ages in seconds as the feature "time"; or 0."""
        return self._model.sweeps

    def _features_in(self, points: NDArray[Any]) -> tuple[str, ...]:
        """A scan that has no time is a single sweep."""
        has_time = "time" in map(str.lower, points.dtype.names) if points.dtype.names else points.shape[1:] > (4,)
        return () if self.sweeps and self.extra_features == ("time",) and not has_time else self.extra_features

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Detector cannot be copied or pickled; make another from its model's file")

    def _make_room(self, points: int) -> None:
        """With an eighth to spare, so that a stream of scans soon stops growing it."""
        free(self._detector)
        self._options.max_points = min(points + points // 8, MOST_POINTS)
        c.call("vn_detector_create", self._model.handle, byref(self._options), byref(self._detector))

    def _check_sensor(self, scan: Any) -> None:
        self._must_check_sensor = False
        try:
            c.call("vn_detector_check_sensor", self._detector, byref(scan))
        except ValueError as doubt:
            warnings.warn(str(doubt), stacklevel=3)

    def detect(self, points: ArrayLike) -> Detections:
        """`points` is N x 4, N x 3 if there is no intensity, or structured, with the fields x, y, z and intensity.

        A model's extra features are further columns, or fields of their names.
        Warns if the first scan does not fit a fixed sensor, and once if an estimate finds no ground, or a ceiling.
        """
        array = np.asanyarray(points)
        _arrays, scan = points_of(array, self._features_in(array))
        boxes = np.empty(MOST_BOXES, c.DETECTION)
        found = c.Detections(boxes.ctypes.data, len(boxes))
        with self._lock:
            if not self._detector or scan.count > self._options.max_points:
                self._make_room(scan.count)
            c.call("vn_detector_run", self._detector, byref(scan), byref(found))
            velocities = (
                np.array(found.velocities[: 2 * found.count], "f4").reshape(-1, 2) if found.velocities else None
            )
            counts = PointCounts(**{field.name: count for field, count in zip(fields(PointCounts), found.points)})
            if counts.used and self._must_check_sensor:
                self._check_sensor(scan)

            sensor, mounting = sensor_of(found.sensor), get_args(Mounting)[found.mounting]
            if counts.used and mounting not in self._mountings_told:
                self._mountings_told.add(mounting)
                if doubt := doubt_of(mounting, sensor):
                    warnings.warn(doubt, stacklevel=2)

        if counts.read and not counts.used:
            warnings.warn(
                "no point of a scan is finite and in range; give them in metres from the sensor", stacklevel=2
            )
        if counts.thinned:
            warnings.warn("a scan has too many voxels for `memory` or the model, and is thinned evenly", stacklevel=2)
        chosen = np.flatnonzero(np.isin(boxes["class_index"][: found.count], self._chosen))
        boxes = boxes[chosen]
        indices = boxes["class_index"].astype(np.intp)
        return Detections(
            boxes=boxes["box"].copy(),
            scores=boxes["score"].copy(),
            labels=np.array(self.classes)[indices],
            class_indices=indices,
            points=counts,
            sensor=sensor,
            mounting=mounting,
            velocities=None if velocities is None else velocities[chosen],
        )
