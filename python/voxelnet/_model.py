"""Model files."""

from collections.abc import Sequence
from ctypes import byref, c_size_t
from pathlib import Path
from typing import Any

from voxelnet import _library as c
from voxelnet._arguments import Device, IntensityScale, PathLike, Precision, choice_of, numbers_of, path_of, scale_of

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
        c.call(
            "vn_model_load", model_path_of("shipped" if model is None else model), byref(options), byref(self.handle)
        )

        self.classes = tuple(
            c.decoded(c.library().vn_model_class_name(self.handle, c_size_t(index)))
            for index in range(c.library().vn_model_class_count(self.handle))
        )
        self.extra_features = listed(c.decoded(c.library().vn_model_extra_features(self.handle)))

    def sensor(
        self, intensity_scale: IntensityScale | None, height: float | None, rotation: Sequence[float] | None
    ) -> Any:
        """Its vn_sensor, changed by those that are not None."""
        sensor = c.library().vn_model_sensor(self.handle)
        if intensity_scale is not None:
            sensor.intensity_scale = scale_of(intensity_scale)
        if height is not None:
            sensor.height = height
        if rotation is not None:
            sensor.rotation = numbers_of("sensor_rotation", rotation, 3)
        return sensor


def listed(names: str) -> tuple[str, ...]:
    return tuple(names.split(",")) if names else ()
