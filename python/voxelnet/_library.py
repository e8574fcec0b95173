"""The C library, as include/voxelnet/ declares it. ctypes lets go of the GIL for each call."""

import ctypes
import functools
import os
import re
from ctypes import CFUNCTYPE, POINTER, Structure, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

DETECTION = np.dtype([("box", "f4", 7), ("score", "f4"), ("class_index", np.uintp)], align=True)
TRACK = np.dtype(
    [
        ("detection", DETECTION),
        ("id", "u8"),
        ("velocity", "f4", 2),
        ("unseen", "f4"),
        ("box_index", "i4"),
        ("reserved", "u8", 4),
    ],
    align=True,
)
Notice = CFUNCTYPE(None, c_void_p, c_char_p)
Progress = CFUNCTYPE(None, c_void_p, c_char_p, c_uint64, c_uint64)
ShouldStop = CFUNCTYPE(c_bool, c_void_p)


def struct(**members: Any) -> Any:
    return type("Struct", (Structure,), {"_fields_": list(members.items())})


def sizes(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, c_size_t)


def strings(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, c_char_p)


def flags(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, c_bool)


# status.h, geometry.h and cloud.h
Reporter = struct(notice=Notice, progress=Progress, context=c_void_p)
Field = struct(offset=c_size_t, type=c_int)
Points = struct(
    data=c_void_p,
    **sizes("count", "stride"),
    **dict.fromkeys(("x", "y", "z", "intensity"), Field),
    extras=c_void_p,
    extra_count=c_size_t,
    reserved=c_uint64 * 2,
)
Sensor = struct(intensity_scale=c_double, height=c_double, rotation=c_double * 3)
ScanOptions = struct(
    reporter=POINTER(Reporter), memory=c_size_t, extra_features=c_char_p, sweeps=c_uint64, reserved=c_uint64 * 7
)

# detector.h
ModelOptions = struct(area=c_double * 4, precision=c_int, device=c_int, reserved=c_uint64 * 8)
DetectorOptions = struct(
    **sizes("max_points", "max_voxels", "threads"),
    sensor=POINTER(Sensor),
    min_score=POINTER(c_double),
    workspace=c_void_p,
    workspace_size=c_size_t,
    estimate=c_uint64,
    reserved=c_uint64 * 15,
)
Detections = struct(
    boxes=c_void_p,
    **sizes("capacity", "count", "dropped"),
    points=c_size_t * 6,
    sensor=Sensor,
    mounting=c_int,
    velocities=POINTER(ctypes.c_float),
    reserved=c_uint64 * 1,
)

# tracker.h
TrackerOptions = struct(
    max_tracks=c_size_t, **dict.fromkeys(("max_unseen", "min_score", "far_score"), c_double), reserved=c_uint64 * 8
)
TrackerScan = struct(boxes=c_void_p, count=c_size_t, time=c_double, pose=POINTER(c_double), reserved=c_uint64 * 4)
Tracks = struct(tracks=c_void_p, **sizes("capacity", "count", "dropped"), reserved=c_uint64 * 4)

# dataset.h
DatasetOptions = struct(
    cache=c_char_p,
    reporter=POINTER(Reporter),
    class_map=c_char_p,
    sweeps=c_uint64,
    memory=c_uint64,
    reserved=c_uint64 * 6,
)
SplitRequest = struct(
    name=c_char_p,
    usual=c_int,
    **flags("scans", "labels", "skip_unreadable", "may_be_empty"),
    memory=c_size_t,
    extra_features=c_char_p,
    sweeps=c_uint64,
    reserved=c_uint64 * 7,
)
LabelledBox = struct(box=ctypes.c_float * 7, name=c_char_p)
LabelledScan = struct(points=Points, boxes=POINTER(LabelledBox), box_count=c_size_t, reserved=c_uint64 * 4)

# check.h
CheckOptions = struct(
    **strings("split", "val_split", "model"),
    model_data=c_void_p,
    model_size=c_size_t,
    **strings("preset", "config_file", "config"),
    classes=POINTER(c_char_p),
    class_count=c_size_t,
    **flags("keep_range", "keep_intensity_scale", "keep_height", "keep_rotation"),
    reporter=POINTER(Reporter),
    reserved=c_uint64 * 16,
)
Finding = struct(
    severity=c_int,
    **flags("fittable", "mended"),
    kind=c_char_p,
    frames=c_char_p * 4,
    message=ctypes.c_char * 1024,
    reserved=c_uint64 * 4,
)
CheckReport = struct(
    trainable=c_bool,
    verdict=c_char_p,
    findings=POINTER(Finding),
    finding_count=c_size_t,
    **strings("json", "config"),
    reserved=c_uint64 * 8,
)

# evaluation.h
ClassIou = struct(name=c_char_p, iou=c_double)
EvaluationOptions = struct(
    dataset=c_void_p,
    split=c_char_p,
    model=c_void_p,
    results=c_char_p,
    classes=POINTER(c_char_p),
    class_count=c_size_t,
    ious=POINTER(ClassIou),
    iou_count=c_size_t,
    sensor=POINTER(Sensor),
    min_score=POINTER(c_double),
    **sizes("memory", "threads"),
    reporter=POINTER(Reporter),
    metric=c_uint64,
    reserved=c_uint64 * 15,
)

# training.h
TrainingSet = struct(
    dataset=c_void_p,
    split=c_char_p,
    weight=c_double,
    gives=c_int,
    sensor=POINTER(Sensor),
    sector=c_double * 2,
    reserved=c_uint64 * 8,
)
TrainingData = struct(
    dataset=c_void_p,
    split=c_char_p,
    paste_from=c_void_p,
    val_split=c_char_p,
    val_every=c_size_t,
    no_validation=c_bool,
    ious=POINTER(ClassIou),
    iou_count=c_size_t,
    sets=POINTER(TrainingSet),
    set_count=c_size_t,
    reserved=c_uint64 * 8,
)
TrainingOptions = struct(
    scans=POINTER(LabelledScan),
    scan_count=c_size_t,
    **strings("model", "config", "folder"),
    **flags("resume", "no_augment"),
    precision=c_int,
    device=c_int,
    seed=c_uint64,
    **sizes("batch", "steps", "epochs", "memory", "threads"),
    notice=Notice,
    context=c_void_p,
    save_every=c_double,
    data=POINTER(TrainingData),
    classes=POINTER(c_char_p),
    class_count=c_size_t,
    model_data=c_void_p,
    model_size=c_size_t,
    **strings("preset", "config_file"),
    progress=Progress,
    should_stop=ShouldStop,
    recompute=c_int,
    reserved=c_uint64 * 5,
)
Forecast = struct(
    **sizes("peak_bytes", "minimum_bytes", "largest_batch", "batch", "steps"),
    flops=c_double,
    recomputed_flops=c_double,
    reserved=c_uint64 * 8,
)
Report = struct(
    step=c_size_t,
    **dict.fromkeys(("loss", "rate", "seconds"), c_double),
    skipped=c_bool,
    mean_ap=c_double,
    **dict.fromkeys(("best_step", "scans", "parts"), c_uint64),
    reserved=c_uint64 * 4,
)

# sparse.h
Axes = c_size_t * 3
SparseShape = struct(samples=c_size_t, extent=Axes, **sizes("rows", "background_rows"), reserved=c_uint64 * 4)
RulebookOptions = struct(
    kind=c_int,
    **dict.fromkeys(("kernel", "stride", "dilation", "padding", "end_padding"), Axes),
    transposed=c_bool,
    target=c_void_p,
    reserved=c_uint64 * 8,
)
SparseTensor = struct(
    sites=c_void_p, channels=c_size_t, values=c_void_p, gradient=c_void_p, accumulate=c_bool, reserved=c_uint64 * 4
)
SparseContext = struct(threads=c_size_t, workspace=c_void_p, workspace_size=c_size_t, reserved=c_uint64 * 8)
SparseConvolution = struct(
    **dict.fromkeys(("rulebook", "weights", "bias", "weight_gradient", "bias_gradient"), c_void_p),
    reserved=c_uint64 * 8,
)
SparseNorm = struct(
    **dict.fromkeys(("affine", "affine_gradient", "running", "moments"), c_void_p),
    **dict.fromkeys(("momentum", "epsilon"), ctypes.c_float),
    relu=c_bool,
    reserved=c_uint64 * 8,
)
SparseVoxeliser = struct(
    range=ctypes.c_float * 6,
    size=ctypes.c_float * 3,
    **sizes("features", "max_voxels", "max_points"),
    reserved=c_uint64 * 8,
)
SparseVoxels = struct(
    **dict.fromkeys(("points", "cells", "counts", "voxel_of"), c_void_p),
    count=c_size_t,
    extent=Axes,
    reserved=c_uint64 * 8,
)

# Of the functions that return neither a status nor nothing.
RESULTS = {
    c_char_p: ("vn_version", "vn_model_class_name", "vn_model_extra_features", "vn_split_id", "vn_evaluation_json"),
    c_size_t: (
        "vn_default_threads",
        "vn_model_class_count",
        "vn_model_sweeps",
        "vn_split_count",
        "vn_training_steps_left",
    ),
    c_double: ("vn_evaluation_mean_ap",),
    Sensor: ("vn_model_sensor",),
}

# The library's messages name options as the command line does. Each pattern, in turn, and how Python says it.
WORDINGS = {
    r"`check -o FILE`": "check(fit=True)",
    r"--(memory|intensity-scale|checkpoint|model) (\d+M|none|auto|shipped)\b": r'--\1="\2"',
    r"--sensor-rotation ([-\d.]+),([-\d.]+),(-?\d+(?:\.\d+)?)": r"--sensor-rotation=(\1, \2, \3)",
    r"--classes A,B,C": "classes=[...]",
    r"--(batch|sensor-height|intensity-scale) (?=-?\d)": r"--\1=",
    r"--(class|intensity|paste|sensor|val)-(map|scale|from|height|rotation|split)": r"\1_\2",
    r"--(batch|cache|checkpoint|classes|epochs|iou|memory|model|range|resume|split|steps)\b": r"\1",
}


@functools.cache
def library() -> ctypes.CDLL:
    """Loaded on first use, as the converter does without it. $VOXELNET_LIBRARY names another build."""
    loaded = ctypes.CDLL(os.environ.get("VOXELNET_LIBRARY") or str(Path(__file__).with_name("libvoxelnet.so")))
    for result, names in RESULTS.items():
        for name in names:
            getattr(loaded, name).restype = result
    return loaded


def version() -> str:
    return str(library().vn_version().decode())


def decoded(text: bytes) -> str:
    return text.decode(errors="replace")


def worded(message: bytes) -> str:
    text = decoded(message)
    for pattern, wording in WORDINGS.items():
        text = re.sub(pattern, wording, text)
    return text


def call(name: str, *arguments: Any) -> None:
    """For a function that ends in a vn_error and returns a status. One that is given a reporter needs _jobs.run."""
    error = ctypes.create_string_buffer(1024)
    if status := getattr(library(), name)(*arguments, error):
        raise {2: OSError, 3: MemoryError}.get(status, ValueError)(worded(error.value))


class Handle(c_void_p):
    """Owns what the library puts in it. `free` names the function that takes that back."""

    def __init__(self, free: str) -> None:
        self.free = getattr(library(), free)

    def __del__(self) -> None:
        if self.value:
            self.free(self)
