"""Scans: from files and from the library into arrays, and from arrays to the library."""

import ctypes
import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxelnet import _jobs
from voxelnet import _library as c
from voxelnet._arguments import PathLike, bytes_of, names_of, path_of

NUMBER_TYPES = ("", "i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8")  # by vn_number_type

# The names that the library's readers know, best first, as `plain` spells them.
COORDINATES = (
    ("x", "points0", "pointsmxyz0", "pointx", "posx", "positionx", "xcoordinate", "easting", "x1"),
    ("y", "points1", "pointsmxyz1", "pointy", "posy", "positiony", "ycoordinate", "northing", "y1"),
    ("z", "points2", "pointsmxyz2", "pointz", "posz", "positionz", "zcoordinate", "height", "z1"),
)
INTENSITY = (
    *("intensity", "scalarintensity", "intensities", "reflectance"),
    *("reflectivity", "scalarreflectance", "remission", "i", "signal"),
)


def plain(name: str) -> str:
    return re.sub(r"[ _\-.:/#%']", "", name).lower()


def field_named(aliases: Sequence[str], fields: Sequence[str]) -> str | None:
    for alias in aliases:
        matches = [alias] if alias in fields else [field for field in fields if plain(field) == plain(alias)]
        if len(matches) > 1:
            raise ValueError(f"points have two fields for {aliases[0]}, {matches}; rename or remove one")
        if matches:
            return matches[0]
    return None


def columns_of(records: NDArray[Any], fields: Sequence[str], extra_features: Sequence[str]) -> Any:
    """Of a structured array. An unknown name for the intensity is refused, or it would silently count as 0."""
    chosen = []
    for aliases in (*COORDINATES, *([name] for name in extra_features)):
        if not (field := field_named(aliases, fields)):
            raise ValueError(f"points have no field named {aliases[0]}, only {fields}")
        chosen.append(field)
    columns = [records[field].reshape(-1) for field in chosen]

    first_x = next(index for index, field in enumerate(fields) if plain(field) in COORDINATES[0])
    row_numbers = [field for field in fields[:first_x] if plain(field) == "i"]
    intensity = field_named(INTENSITY, [field for field in fields if field not in row_numbers])
    if not intensity and set(fields) - {*chosen, *row_numbers}:
        raise ValueError(f"points have no intensity among {fields}; rename its field, or pass only {chosen}")
    if intensity or extra_features:
        columns.insert(3, records[intensity].reshape(-1) if intensity else np.zeros(records.size, np.float32))
    return np.ma.column_stack(columns)


def points_of(points: ArrayLike, extra_features: Sequence[str] = ()) -> tuple[object, Any]:
    """A vn_points, after the arrays that must outlast it. Rows of native floats are not copied, but for extras."""
    if isinstance(points, (str, os.PathLike)):
        raise ValueError(f"points must be numbers, and not a path; give voxelnet.read_cloud({str(points)!r})")
    array = np.asanyarray(points)
    if array.dtype.names:
        array = columns_of(array, array.dtype.names, extra_features)
    width = 4 + len(extra_features)
    if (
        array.ndim != 2
        or array.shape[1] not in ((width,) if extra_features else (3, 4))
        or array.dtype.kind not in "fiu"
    ):
        raise ValueError(
            f"points must be N x {width} numbers ({', '.join(('x, y, z, intensity', *extra_features))})"
            f"{'' if extra_features else ' or N x 3'}, not {array.dtype} of shape {array.shape}; "
            f"of more columns, choose those, such as points[:, :{width}]"
        )
    if np.ma.is_masked(array):
        array = np.ma.filled(array.astype(np.float32), np.nan)
    if array.dtype not in (np.float32, np.float64) or not 0 < array.shape[1] * array.strides[1] <= array.strides[0]:
        array = np.array(array, np.float32, order="C")
    if not len(array):
        return None, c.Points()

    kind = NUMBER_TYPES.index(array.dtype.str[1:])
    fields = (c.Field(column * array.strides[1], kind) for column in range(min(array.shape[1], 4)))
    scan = c.Points(array.ctypes.data, len(array), array.strides[0], *fields)
    extras = np.array(array[:, 4:], np.float32, order="C")
    if extra_features:
        scan.extras, scan.extra_count = extras.ctypes.data, len(extra_features)
    return (array, extras), scan


def view_of(address: int, dtype: str, shape: tuple[int, ...], strides: tuple[int, ...]) -> NDArray[Any]:
    """Of memory that the library owns, and that has at least one element."""
    size = sum((length - 1) * stride for length, stride in zip(shape, strides)) + np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, memoryview((ctypes.c_char * size).from_address(address)), strides=strides)


def array_of(scan: Any, extra_count: int) -> NDArray[np.float32]:
    """A copy of a strided vn_points. With no intensity and no extras, it has three columns."""
    has_three = scan.count and not scan.intensity.type and not extra_count
    array = np.zeros((scan.count, 3 if has_three else 4 + extra_count), np.float32)
    for column, field in enumerate((scan.x, scan.y, scan.z, scan.intensity)):
        if scan.count and field.type:
            array[:, column] = view_of(
                scan.data + field.offset, NUMBER_TYPES[field.type], (scan.count,), (scan.stride,)
            )
    if scan.count and extra_count:
        array[:, 4:] = view_of(scan.extras, "f4", (scan.count, extra_count), (4 * extra_count, 4))
    return array


def features_of(extra_features: Sequence[str]) -> bytes:
    names = names_of("extra_features", extra_features)
    if not all(re.fullmatch(rb"[^,\0]+", name) for name in names):
        raise ValueError(f"each of extra_features must be one field's name, and they are {extra_features!r}")
    return b",".join(names)


def read_cloud(
    path: PathLike, *, extra_features: Sequence[str] = (), memory: int | str | None = None
) -> NDArray[np.float32]:
    """The points of a .bin, .pcd, .ply, .npy, .las, .xyz, .txt or .csv file: N x 4, or N x 3 if it has no intensity.

    The fields that `extra_features` names follow the intensity. `memory` bounds what the library takes to read it.
    """
    options = c.ScanOptions(_jobs.REPORTER, bytes_of(memory), features_of(extra_features))
    scan = c.Points()
    try:
        _jobs.run("vn_points_load", path_of(path), ctypes.byref(options), ctypes.byref(scan))
        return array_of(scan, len(extra_features))
    finally:
        c.library().vn_points_free(ctypes.byref(scan))
