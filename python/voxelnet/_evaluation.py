"""Scoring a model, or a detector's result files, against a data set's labels."""

import json
from collections.abc import Sequence
from ctypes import byref, c_double, pointer
from dataclasses import dataclass, field
from typing import Any, Literal

from voxelnet import _jobs
from voxelnet import _library as c
from voxelnet._arguments import (
    Device,
    IntensityScale,
    Iou,
    PathLike,
    Precision,
    bytes_of,
    class_members,
    iou_members,
    optional_path_of,
    threads_of,
)
from voxelnet._dataset import Dataset, handle_of
from voxelnet._model import Model
from voxelnet._sensor import SensorSource, choose_sensor

METRICS = ("auto", "nuscenes")  # as in vn_evaluation_metric


@dataclass(frozen=True, kw_only=True)
class Scores:
    """In percent."""

    mean_ap: float  # 3D AP (in KITTI's metric, moderate at 40 recalls), averaged over the classes that have objects
    details: dict[str, Any] = field(repr=False)  # each class's figures, as `voxelnet eval --json` prints them


def evaluate(
    data: Dataset,
    model: PathLike | None = None,
    *,
    results: PathLike | None = None,
    split: PathLike | None = None,
    classes: Sequence[str] | None = None,
    metric: Literal["auto", "nuscenes"] = "auto",
    iou: Iou | None = None,
    min_score: float | None = None,
    area: Sequence[float] | None = None,
    sensor: SensorSource = None,
    intensity_scale: IntensityScale | None = None,
    sensor_height: float | None = None,
    sensor_rotation: Sequence[float] | None = None,
    precision: Precision = "f32",
    device: Device = "cpu",
    memory: int | str | None = None,
    threads: int | None = None,
) -> Scores:
    """Scores `model`, or a folder or archive of `results`, or else the shipped model, on `split` or the val frames.

    KITTI's labels get KITTI's metric. Others, or any with `iou`, are scored in the lidar's frame. `iou` is the overlap
    that a match needs, as one number or by class. The arguments after it are as for a Detector, but the sensor is
    either wholly as the model has it, or wholly fixed.

    With metric="nuscenes", or nuScenes' results file, `mean_ap` is its mAP and details["nds"] its NDS.
    """
    if metric not in METRICS:
        raise ValueError(f"metric must be one of {METRICS}, not {metric!r}")
    options = c.EvaluationOptions(
        dataset=handle_of(data),
        split=optional_path_of(split),
        results=optional_path_of(results),
        **class_members(classes),
        **iou_members(iou),
        min_score=None if min_score is None else pointer(c_double(min_score)),
        memory=bytes_of(memory),
        threads=threads_of(threads),
        reporter=_jobs.REPORTER,
        metric=METRICS.index(metric),
    )
    parts = (intensity_scale, sensor_height, sensor_rotation)
    if model is not None or results is None:
        loaded = Model(model, area, precision, device)
        options.model = loaded.handle
        stated, estimated = choose_sensor(loaded, sensor, *parts)
        if not estimated:
            options.sensor = pointer(stated)
        elif estimated != loaded.estimated or any(part is not None for part in parts):
            raise ValueError('evaluate estimates just what the model does; state nothing, or give sensor="fixed"')
    elif any(option is not None for option in (min_score, area, sensor, *parts)):
        raise ValueError("min_score, area and the sensor are for a model; results are scored as they are")

    evaluation = c.Handle("vn_evaluation_free")
    _jobs.run("vn_evaluate", byref(options), byref(evaluation), progress=data._progress)
    return Scores(
        mean_ap=c.library().vn_evaluation_mean_ap(evaluation),
        details=json.loads(c.library().vn_evaluation_json(evaluation)),
    )
