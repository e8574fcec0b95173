"""What to train with, which is also what data is checked against."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from voxelnet._arguments import Device, IntensityScale, Iou, PathLike, Precision, class_members, scale_of
from voxelnet._dataset import Dataset
from voxelnet._model import model_path_of

Checkpointing: TypeAlias = Literal[None, "auto", "none", "block"]


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """As those of `voxelnet train`. One that is None is as the configuration has it or, on resuming, as the run has."""

    model: PathLike | None = None  # to fine-tune: a file, or "shipped"
    preset: str | None = None  # in place of that model's configuration
    config: Mapping[str, Any] | PathLike | None = None  # or its file. It is laid over either, or else over "lite"
    batch: int | None = None
    steps: int | None = None  # the run's whole length; or else
    epochs: int | None = None
    seed: int = 0
    augment: bool = True
    precision: Precision = "f32"
    device: Device = "cpu"
    memory: int | str | None = None  # bytes, or such as "512M". The frames and Python itself are not counted
    threads: int | None = None
    checkpoint: Checkpointing = None  # what to recompute rather than keep in memory
    save_every: float | None = None  # seconds between checkpoints; 0 saves at every step

    # These are laid over the configuration, and `check` does not fit them.
    classes: Sequence[str] | None = None  # new ones get anchors that fit their labels
    range: Sequence[float] | None = None  # the least x, y and z, then the greatest
    intensity_scale: IntensityScale | None = None
    sensor_height: float | None = None
    sensor_rotation: Sequence[float] | None = None

    # These are only for a Dataset. A split is a list in ImageSets/, or a file of ids.
    split: PathLike | None = None
    val_split: PathLike | None = None
    val_every: int | None = None  # steps; 0 for no validation
    iou: Iou | None = None  # as for `evaluate`
    paste_from: Dataset | None = None  # gives the objects for ground-truth sampling


def read_config(path: PathLike) -> dict[str, Any]:
    try:
        return {**json.loads(Path(path).read_bytes())}
    except (ValueError, TypeError) as fault:
        raise ValueError(f"{path}: is not a configuration in JSON: {fault}") from None


def stated(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def config_of(options: TrainingOptions) -> dict[str, Any]:
    """All that the options change in the configuration, but for the classes."""
    given = options.config or {}
    config = {
        **stated(preset=options.preset or None),
        **(given if isinstance(given, Mapping) else read_config(given)),
        **stated(range=options.range),
    }
    scale = None if options.intensity_scale is None else scale_of(options.intensity_scale)
    if sensor := stated(intensity_scale=scale, height=options.sensor_height, rotation=options.sensor_rotation):
        config["sensor"] = {**config.get("sensor", {}), **sensor}
    return config


def model_members(options: TrainingOptions) -> dict[str, Any]:
    """Those that vn_training_options and vn_check_options share."""
    config = config_of(options)
    text = json.dumps(config, default=lambda value: np.asarray(value, float).tolist())
    return {
        "model": None if options.model is None else model_path_of(options.model),
        "config": text.encode() if config else None,
        **class_members(options.classes),
    }
