"""Model files."""

import json
import os
from collections.abc import Sequence
from ctypes import byref, c_size_t
from pathlib import Path
from typing import Any

from voxelnet import _library as c
from voxelnet._arguments import Device, PathLike, Precision, choice_of, numbers_of, path_of

SHIPPED_MODEL = Path(__file__).parent / "models/lite.safetensors"


def model_path_of(model: PathLike) -> bytes:
    """A file that is called shipped is "./shipped", as on the command line."""
    return path_of(SHIPPED_MODEL if model == "shipped" else model)


class Model:
    """A loaded vn_model. None is the shipped one."""

    def __init__(
        self,
        model: PathLike | None,
        area: Sequence[float] | None = None,
        precision: Precision = "f32",
        device: Device = "cpu",
    ) -> None:
        options = c.ModelOptions(
            () if area is None else numbers_of("area", area, 4),
            choice_of("precision", precision, Precision),
            choice_of("device", device, Device),
        )
        self.handle = c.Handle("vn_model_free")
        path = model_path_of("shipped" if model is None else model)
        c.call("vn_model_load", path, byref(options), byref(self.handle))

        self.classes = tuple(
            c.decoded(c.library().vn_model_class_name(self.handle, c_size_t(index)))
            for index in range(c.library().vn_model_class_count(self.handle))
        )
        self.extra_features = listed(c.decoded(c.library().vn_model_extra_features(self.handle)))
        self.sweeps: int = c.library().vn_model_sweeps(self.handle)
        self.sensor = c.library().vn_model_sensor(self.handle)
        self.estimated = frozenset(part for part, wanted in stored_config(path).get("estimate", {}).items() if wanted)


def stored_config(path: bytes) -> Any:
    """Of a file that the library has accepted."""
    with Path(os.fsdecode(path)).open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    return json.loads(header["__metadata__"]["voxelnet.config"])


def listed(names: str) -> tuple[str, ...]:
    return tuple(names.split(",")) if names else ()
