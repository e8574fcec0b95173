"""Data sets, their splits and their frames."""

from collections.abc import Mapping, Sequence
from ctypes import byref, c_char_p, c_size_t
from typing import NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxelnet import _jobs
from voxelnet import _library as c
from voxelnet._arguments import PathLike, names_of, optional_path_of, path_of
from voxelnet._points import array_of, features_of

SPLIT_ALL, SPLIT_TRAIN = 0, 1  # of vn_usual_split
MAX_SWEEPS = 32


class Frame(NamedTuple):
    """A labelled scan, in the sensor's frame."""

    points: ArrayLike  # [N, 4] or [N, 3]. An array of floats, which may be a memmap, is not copied: leave it unchanged
    boxes: ArrayLike  # [M, 7]
    labels: Sequence[str] | NDArray[np.str_]  # [M] class names


def boxes_of(frame: Frame) -> NDArray[np.float32]:
    """[M, 7], once they are known to match the labels."""
    _, boxes, labels = frame
    rows = np.asarray(boxes, np.float32)
    if isinstance(labels, str) or not all(isinstance(label, str) for label in labels):
        raise ValueError("labels must be a list of class names")
    if rows.shape != (len(labels), 7) and (rows.size or len(labels)):
        raise ValueError(f"for {len(labels)} labels, boxes must have the shape ({len(labels)}, 7), not {rows.shape}")
    return rows.reshape(-1, 7)


class Split(Sequence[Frame]):
    """Frames in the order of their `ids`. Each is read when it is asked for, by its index or its id."""

    def __init__(self, handle: c.Handle, extra_count: int) -> None:
        self._handle, self._extra_count = handle, extra_count
        count = c.library().vn_split_count(handle)
        self.ids = tuple(c.decoded(c.library().vn_split_id(handle, c_size_t(index))) for index in range(count))

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, key: int | str) -> Frame: ...
    @overload
    def __getitem__(self, key: slice) -> list[Frame]: ...
    def __getitem__(self, key: int | str | slice) -> Frame | list[Frame]:
        if isinstance(key, slice):
            return [self._load(index) for index in range(len(self))[key]]
        if not isinstance(key, str):
            return self._load(range(len(self))[key])
        if key not in self.ids:
            raise KeyError(key)
        return self._load(self.ids.index(key))

    def _load(self, index: int) -> Frame:
        scan = c.LabelledScan()
        try:
            c.call("vn_split_load", self._handle, c_size_t(index), byref(scan))
            boxes = scan.boxes[: scan.box_count]
            return Frame(
                array_of(scan.points, self._extra_count),
                np.array([each.box[:] for each in boxes], np.float32).reshape(-1, 7),
                np.array([c.decoded(each.name) for each in boxes], np.str_),
            )
        finally:
            c.library().vn_labelled_scan_free(byref(scan))


def class_map_of(renamings: Mapping[str, str] | str | None) -> bytes | None:
    if isinstance(renamings, Mapping):
        if any(set(name) & set(b",=") for name in names_of("class_map", [*renamings, *renamings.values()])):
            raise ValueError(f"class_map's names may have no comma and no equals sign: {renamings!r}")
        renamings = ",".join(f"{old}={new}" for old, new in renamings.items())
    return renamings.encode() if renamings else None


class Dataset:
    """Folders and archives, in KITTI's layout or another that is known, read as one. Opening reads no scan.

    Frames are kept in the folder `cache` once they are read. `progress(task, done, total)` hears of all long work on
    the data set: reading, checking, training and scoring. `class_map` renames labels as they are read, as in
    {"van": "Car", "human.*": "Pedestrian", "bicycle": "ignore"}. For nuScenes, `sweeps` joins so many into each frame,
    counting its own, and the extra feature "time" is then a point's age in seconds.
    """

    def __init__(
        self,
        *sources: PathLike,
        cache: PathLike | None = None,
        progress: _jobs.Progress | None = None,
        class_map: Mapping[str, str] | str | None = None,
        sweeps: int | None = None,
    ) -> None:
        if sweeps is not None and not 1 <= sweeps <= MAX_SWEEPS:
            raise ValueError(f"sweeps must be from 1 to {MAX_SWEEPS}, not {sweeps}")
        self._handle, self._progress = c.Handle("vn_dataset_close"), progress
        paths = (c_char_p * len(sources))(*map(path_of, sources))
        options = c.DatasetOptions(optional_path_of(cache), _jobs.REPORTER, class_map_of(class_map), sweeps or 0)
        _jobs.run(
            "vn_dataset_open", paths, c_size_t(len(paths)), byref(options), byref(self._handle), progress=progress
        )

    def split(
        self,
        name: PathLike | None = None,
        *,
        labels: bool = True,
        extra_features: Sequence[str] = (),
        skip_unreadable: bool = False,
    ) -> Split:
        """Every frame, or those of a list in ImageSets/ or a file of ids. "train" is those that a Trainer takes.

        Without `labels`, frames have no boxes and need no label file.
        """
        request = c.SplitRequest(
            name=None if name == "train" else optional_path_of(name),
            usual=SPLIT_TRAIN if name == "train" else SPLIT_ALL,
            scans=True,
            labels=labels,
            skip_unreadable=skip_unreadable,
            extra_features=features_of(extra_features),
        )
        split = c.Handle("vn_split_close")
        _jobs.run("vn_dataset_select", self._handle, byref(request), byref(split), progress=self._progress)
        return Split(split, len(extra_features))


def handle_of(data: Dataset) -> c.Handle:
    if not isinstance(data, Dataset):
        raise TypeError(f"a Dataset is needed, such as Dataset(folder), and this is a {type(data).__name__}")
    return data._handle
