"""The lidar and its mounting: what is stated of it, and what is estimated from each scan."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from voxelnet import _library as c
from voxelnet._arguments import NO_INTENSITY, IntensityScale, choice_of, numbers_of, scale_of
from voxelnet._model import Model

SensorSource: TypeAlias = Literal[None, "auto", "fixed"]
Mounting: TypeAlias = Literal["stated", "found", "indoors", "too_few_points", "no_ground"]  # vn_mounting_outcome

# vn_estimate, by the configuration's keys
ESTIMATE_NOTHING = 1
ESTIMATES = {"height": 2, "tilt": 4, "intensity_scale": 8}


@dataclass(frozen=True, kw_only=True)
class Sensor:
    """A lidar and its mounting."""

    height: float  # metres above the ground
    rotation: Sequence[float] = (0.0, 0.0, 0.0)  # roll, pitch and yaw, in degrees
    intensity_scale: IntensityScale = 1.0  # the intensity of the brightest return


def sensor_of(struct: Any) -> Sensor:
    scale = struct.intensity_scale
    return Sensor(
        height=struct.height,
        rotation=tuple(struct.rotation),
        intensity_scale="none" if scale == NO_INTENSITY else scale,
    )


def struct_of(sensor: Sensor) -> Any:
    return c.Sensor(scale_of(sensor.intensity_scale), sensor.height, numbers_of("sensor_rotation", sensor.rotation, 3))


def choose_sensor(
    model: Model,
    source: SensorSource,
    intensity_scale: IntensityScale | None,
    height: float | None,
    rotation: Sequence[float] | None,
) -> tuple[Any, frozenset[str]]:
    """The model's vn_sensor with the parts that are stated, and which of the others to estimate."""
    stored = sensor_of(model.sensor)
    sensor = Sensor(
        height=stored.height if height is None else height,
        rotation=stored.rotation if rotation is None else rotation,
        intensity_scale=stored.intensity_scale if intensity_scale is None else intensity_scale,
    )
    wanted = (model.estimated, ESTIMATES, ())[choice_of("sensor", source, SensorSource)]
    stated = {"height": height, "tilt": rotation, "intensity_scale": intensity_scale}
    return struct_of(sensor), frozenset(part for part in wanted if stated[part] is None)


def doubt_of(mounting: Mounting, sensor: Sensor) -> str | None:
    if mounting == "indoors":
        return "a scan seems to be indoors; a model of streets may find little there"
    if cause := {"too_few_points": "it has too few points", "no_ground": "nothing in it is level"}.get(mounting):
        return (
            f"no ground was found in a scan, as {cause}. The sensor is taken to be {sensor.height:.2f} m above it; "
            "if it is not, give sensor_height and sensor_rotation"
        )
    return None
