"""Python's values as the library takes them, with the checks that ctypes does not make."""

import operator
import os
import re
from collections.abc import Mapping, Sequence
from ctypes import c_char_p, c_double
from typing import Any, Literal, TypeAlias, get_args

from voxelnet import _library as c

PathLike: TypeAlias = str | os.PathLike[str]
Precision: TypeAlias = Literal["f32", "bf16"]
Device: TypeAlias = Literal["cpu", "cuda", "opencl"]
IntensityScale: TypeAlias = float | Literal["none"]
Iou: TypeAlias = float | Mapping[str, float]

NO_INTENSITY = 1e12


def numbers_of(name: str, values: Sequence[float], count: int) -> Any:
    if len(values) != count:
        raise ValueError(f"{name} must be {count} numbers, not {len(values)}")
    return (c_double * count)(*values)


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


def choice_of(name: str, value: str | None, choices: Any) -> int:
    if value not in get_args(choices):
        raise ValueError(f"{name} is {value!r}, and must be one of {get_args(choices)}")
    return get_args(choices).index(value)


def threads_of(threads: int | None) -> int:
    return count_of("threads", threads) or int(c.library().vn_default_threads())


def path_of(path: PathLike) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("a file's path is needed, and this has a null character")
    return encoded


def optional_path_of(path: PathLike | None) -> bytes | None:
    return None if path is None else path_of(path)


def scale_of(scale: IntensityScale) -> float:
    if isinstance(scale, str) and scale != "none":
        raise ValueError(f'intensity_scale is "{scale}", and must be a number or "none"')
    return NO_INTENSITY if scale == "none" else float(scale)


def names_of(name: str, names: Sequence[str]) -> list[bytes]:
    if isinstance(names, str) or not all(isinstance(each, str) for each in names):
        raise ValueError(f"{name} must be a list of names, not {names!r}")
    return [each.encode() for each in names]


def class_members(classes: Sequence[str] | None) -> dict[str, Any]:
    names = [] if classes is None else names_of("classes", classes)
    return {"classes": (c_char_p * len(names))(*names), "class_count": len(names)}


def iou_members(iou: Iou | None) -> dict[str, Any]:
    if iou is None:
        return {}
    pairs = list(zip(names_of("iou's keys", list(iou)), iou.values())) if isinstance(iou, Mapping) else [(None, iou)]
    return {"ious": (c.ClassIou * len(pairs))(*pairs), "iou_count": len(pairs)}
