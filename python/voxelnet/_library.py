"""The C library, as include/voxelnet/ declares it. ctypes lets go of the GIL for each call."""

import ctypes
import functools
import operator
import os
import re
from ctypes import CFUNCTYPE, POINTER, Structure, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

PathLike: TypeAlias = str | os.PathLike[str]
Precision: TypeAlias = Literal["f32", "bf16"]
Device: TypeAlias = Literal["cpu", "cuda", "opencl"]

OMP_PAUSE_SOFT = 1
DETECTION = np.dtype([("box", "f4", 7), ("score", "f4"), ("class_index", np.uintp)], align=True)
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
ScanOptions = struct(reporter=POINTER(Reporter), memory=c_size_t, extra_features=c_char_p, reserved=c_uint64 * 8)

# detector.h
ModelOptions = struct(area=c_double * 4, precision=c_int, device=c_int, reserved=c_uint64 * 8)
DetectorOptions = struct(
    **sizes("max_points", "max_voxels", "threads"),
    sensor=POINTER(Sensor),
    min_score=POINTER(c_double),
    workspace=c_void_p,
    workspace_size=c_size_t,
    reserved=c_uint64 * 16,
)
Detections = struct(boxes=c_void_p, **sizes("capacity", "count", "dropped"), points=c_size_t * 6, reserved=c_uint64 * 8)

# dataset.h
DatasetOptions = struct(cache=c_char_p, reporter=POINTER(Reporter), reserved=c_uint64 * 8)
SplitRequest = struct(
    name=c_char_p,
    usual=c_int,
    **flags("scans", "labels", "skip_unreadable", "may_be_empty"),
    memory=c_size_t,
    extra_features=c_char_p,
    reserved=c_uint64 * 8,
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
    reserved=c_uint64 * 16,
)

# training.h
TrainingData = struct(
    dataset=c_void_p,
    split=c_char_p,
    paste_from=c_void_p,
    val_split=c_char_p,
    val_every=c_size_t,
    no_validation=c_bool,
    ious=POINTER(ClassIou),
    iou_count=c_size_t,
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


@functools.cache
def library() -> ctypes.CDLL:
    """Loaded on first use, as the converter does without it. $VOXELNET_LIBRARY names another build."""
    loaded = ctypes.CDLL(os.environ.get("VOXELNET_LIBRARY") or str(Path(__file__).with_name("libvoxelnet.so")))
    loaded.vn_version.restype = loaded.vn_model_class_name.restype = c_char_p
    loaded.vn_model_class_count.restype = loaded.vn_training_steps_left.restype = c_size_t
    loaded.vn_model_sensor.restype = Sensor

    # A forked child would wait for ever for OpenMP's idle threads. These end before the fork, and start when needed.
    if hasattr(loaded, "omp_pause_resource_all"):
        os.register_at_fork(before=lambda: loaded.omp_pause_resource_all(OMP_PAUSE_SOFT))
    return loaded


def version() -> str:
    return str(library().vn_version().decode())


def worded(message: bytes) -> str:
    """The library names options as the command line does: --memory 200M is memory="200M" here."""
    text = re.sub(r"--memory (\d+M)", r'memory="\1"', message.decode(errors="replace"))
    text = re.sub(r"(--(?:batch|sensor-height|intensity-scale)) (?=-?\d)", r"\1=", text)
    names = "batch|epochs|intensity-scale|memory|model|resume|sensor-height|steps"
    return re.sub(rf"--({names})", lambda option: option[1].replace("-", "_"), text)


def call(name: str, *arguments: Any) -> None:
    """For a function that ends in a vn_error and returns a status."""
    error = ctypes.create_string_buffer(1024)
    if status := getattr(library(), name)(*arguments, error):
        raise {2: OSError, 3: MemoryError}.get(status, ValueError)(worded(error.value))


def columns_of(records: NDArray[Any], names: tuple[str, ...]) -> Any:
    """Of a structured array. Another name for the intensity is refused, or it would silently count as 0."""
    wanted = ("x", "y", "z", "intensity")[: 3 if len(names) == 3 else 4]
    if not set(wanted) <= set(names):
        raise ValueError(f"points must have the fields x, y, z and intensity, or just the first three, not {names}")
    return np.ma.column_stack([records[name].reshape(-1) for name in wanted])


def points_of(points: ArrayLike) -> tuple[NDArray[Any], Any]:
    """A vn_points, and the array that must outlast it. Rows of native floats are not copied."""
    array = np.asanyarray(points)
    if array.dtype.names:
        array = columns_of(array, array.dtype.names)
    if array.ndim != 2 or array.shape[1] not in (3, 4) or array.dtype.kind not in "fiu":
        raise ValueError(
            f"points must be N x 4 numbers (x, y, z, intensity) or N x 3, not {array.dtype} of shape {array.shape}; "
            "of more columns, choose those, such as points[:, :4]"
        )
    if np.ma.is_masked(array):
        array = np.ma.filled(array.astype(np.float32), np.nan)
    if array.dtype not in (np.float32, np.float64) or not 0 < array.shape[1] * array.strides[1] <= array.strides[0]:
        array = np.array(array, np.float32, order="C")

    kind = 7 if array.dtype == np.float32 else 8
    fields = (Field(column * array.strides[1], kind) for column in range(array.shape[1]))
    return array, Points(array.ctypes.data, len(array), array.strides[0], *fields) if len(array) else Points()


def count_of(name: str, value: int | None, least: int = 1) -> int:
    """0 for None, which is how the library is told to choose. ctypes would wrap what does not fit."""
    if value is not None and not least <= operator.index(value) < 2**64:
        raise ValueError(f"{name} is {value}, and must be at least {least} and under 2**64")
    return int(value or 0)


def bytes_of(memory: int | str | None) -> int:
    if not isinstance(memory, str):
        return count_of("memory", memory)
    size = re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMGT])(?:I?B)?", memory.strip().upper())
    if not size:
        raise ValueError(f'memory is "{memory}", and must be a number of bytes, or a size such as "512M" or "2G"')
    return count_of("memory", int(float(size[1]) * 1024 ** (1 + "KMGT".index(size[2]))))


def choice_of(name: str, value: str, choices: Any) -> int:
    if value not in get_args(choices):
        raise ValueError(f"{name} is {value!r}, and must be one of {get_args(choices)}")
    return get_args(choices).index(value)


def threads_of(threads: int | None) -> int:
    return count_of("threads", threads) or len(os.sched_getaffinity(0))


def path_of(path: PathLike) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("a file's path is needed, and this has a null character")
    return encoded
