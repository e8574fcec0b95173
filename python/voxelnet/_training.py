"""Planning and training, on a data set or on labelled arrays."""

import math
import os
import sys
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from ctypes import byref, c_void_p, pointer
from dataclasses import KW_ONLY, dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

from voxelnet import _jobs
from voxelnet import _library as c
from voxelnet._arguments import (
    Device,
    PathLike,
    Precision,
    bytes_of,
    choice_of,
    count_of,
    iou_members,
    numbers_of,
    optional_path_of,
    path_of,
    threads_of,
)
from voxelnet._dataset import Dataset, Frame, boxes_of, handle_of
from voxelnet._model import Model, listed
from voxelnet._options import Checkpointing, TrainingOptions, config_of, model_members
from voxelnet._points import points_of
from voxelnet._sensor import Sensor, struct_of

Gives: TypeAlias = Literal["both", "frames", "objects"]


@dataclass(frozen=True)
class TrainingSet:
    """One of several data sets that are trained on at once. The val frames are the first's."""

    dataset: Dataset
    _: KW_ONLY
    split: PathLike | None = None
    weight: float = 1  # how often each of its frames is seen in an epoch
    gives: Gives = "both"  # frames to train on, objects for ground-truth sampling, or both
    sensor: Sensor | None = None  # None: the configuration's, estimated from each scan if that says so
    sector: Sequence[float] | None = None  # the bearings that are labelled, in degrees counter-clockwise from x


Data: TypeAlias = Dataset | Iterable[TrainingSet] | Iterable[Frame]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a run would take."""

    peak_bytes: int
    minimum_bytes: int  # the least `memory` that runs this batch size unchanged
    largest_batch: int  # that fits `memory`
    batch: int
    steps: int


@dataclass(frozen=True, kw_only=True)
class Step:
    """What one step of training did."""

    step: int  # from 1
    loss: float
    rate: float
    seconds: float
    skipped: bool  # it was not finite or no scan fitted, and the weights are as they were
    mean_ap: float | None = None  # on the val frames, if this step was scored
    best_step: int = 0  # whose model is Trainer.best_model; 0 if none, or if the model being fine-tuned
    scans: int = 0  # fewer than the batch, if some could not fit even alone
    parts: int = 1  # more if the batch had to be split


def members_of(kind: Any, struct: Any) -> dict[str, Any]:
    return {field.name: getattr(struct, field.name) for field in fields(kind)}


def scan_of(frame: Frame, extra_features: Sequence[str]) -> tuple[object, Any]:
    frame = Frame(*frame)
    arrays, scan = points_of(frame.points, extra_features)
    rows, labels = boxes_of(frame), frame.labels
    labelled = (c.LabelledBox * len(labels))(*((tuple(row), label.encode()) for row, label in zip(rows, labels)))
    return arrays, c.LabelledScan(scan, labelled, len(labels))


def extra_features_of(options: TrainingOptions, resumed: Path | None) -> Sequence[str]:
    """Arrays are laid out before the library has read the configuration. It refuses them if it finds other features."""
    if isinstance(names := config_of(options).get("extra_features"), str):
        return listed(names)
    if model := resumed or (None if options.preset else options.model):
        with suppress(ValueError):  # bare weights have no configuration, and training will name any other fault
            return Model(model).extra_features
    return ()


def set_of(given: TrainingSet) -> Any:
    if not isinstance(given, TrainingSet):
        raise TypeError(f"each of several sets must be a TrainingSet(dataset), and one is a {type(given).__name__}")
    if not given.weight > 0:
        raise ValueError(f'weight is {given.weight}, and must be more than 0; for no frames, say gives="objects"')
    return c.TrainingSet(
        dataset=handle_of(given.dataset),
        split=optional_path_of(given.split),
        weight=given.weight,
        gives=choice_of("gives", given.gives, Gives),
        sensor=None if given.sensor is None else pointer(struct_of(given.sensor)),
        sector=() if given.sector is None else numbers_of("sector", given.sector, 2),
    )


def source_members(data: Dataset | Sequence[TrainingSet], options: TrainingOptions) -> dict[str, Any]:
    if isinstance(data, Dataset):
        donor = None if options.paste_from is None else handle_of(options.paste_from)
        return {"dataset": handle_of(data), "split": optional_path_of(options.split), "paste_from": donor}
    if options.split is not None or options.paste_from is not None:
        raise ValueError("split and paste_from are for one Dataset; a TrainingSet has its own `split` and `gives`")
    return {"sets": (c.TrainingSet * len(data))(*map(set_of, data)), "set_count": len(data)}


def data_of(data: Dataset | Sequence[TrainingSet], options: TrainingOptions) -> Any:
    return c.TrainingData(
        **source_members(data, options),
        val_split=optional_path_of(options.val_split),
        val_every=count_of("val_every", options.val_every, least=0),
        no_validation=options.val_every == 0,
        **iou_members(options.iou),
    )


def interval_of(seconds: float | None) -> float:
    """To the library 0 is never."""
    if seconds is not None and not seconds >= 0:
        raise ValueError(f"save_every is {seconds}, and must be at least 0")
    return 0 if seconds is None else max(seconds, sys.float_info.min)


class Request:
    """A vn_training_options, with all that it points to."""

    def __init__(self, frames: Data, options: TrainingOptions, resumed: Path | None = None) -> None:
        self.options = c.TrainingOptions(
            **model_members(options),
            no_augment=not options.augment,
            precision=choice_of("precision", options.precision, Precision),
            device=choice_of("device", options.device, Device),
            seed=count_of("seed", options.seed, least=0),
            batch=count_of("batch", options.batch),
            steps=count_of("steps", options.steps),
            epochs=count_of("epochs", options.epochs),
            memory=bytes_of(options.memory),
            threads=threads_of(options.threads),
            recompute=choice_of("checkpoint", options.checkpoint, Checkpointing),
            save_every=interval_of(options.save_every),
            notice=_jobs.NOTICE,
            progress=_jobs.PROGRESS,
        )
        self.progress, self.interrupted = None, threading.Event()
        if isinstance(frames, (str, Path)):
            raise TypeError(f"training needs frames or a Dataset, such as Dataset({str(frames)!r})")

        given: Dataset | list[Any] = frames if isinstance(frames, Dataset) else list(frames)
        if isinstance(given, Dataset) or any(isinstance(each, (TrainingSet, Dataset)) for each in given):
            self.options.data = pointer(data_of(given, options))
            self.options.should_stop = _jobs.SHOULD_STOP
            self.datasets = (given, options.paste_from)
            self.progress = (given if isinstance(given, Dataset) else given[0].dataset)._progress
        else:
            self._take_frames(given, options, resumed)

    def _take_frames(self, frames: Iterable[Frame], options: TrainingOptions, resumed: Path | None) -> None:
        for name in ("split", "val_split", "val_every", "iou", "paste_from"):
            if getattr(options, name):
                raise ValueError(f"{name} is for a Dataset, and these are frames in memory")

        extra_features = extra_features_of(options, resumed)
        self.scans = []
        for index, frame in enumerate(frames):
            try:
                self.scans.append(scan_of(frame, extra_features))
            except ValueError as fault:
                raise ValueError(f"scan {index}: {fault}") from None
        self.options.scans = (c.LabelledScan * len(self.scans))(*(scan for _, scan in self.scans))
        self.options.scan_count = len(self.scans)

    def call(self, name: str, *arguments: Any) -> None:
        _jobs.run(name, *arguments, progress=self.progress, interrupted=self.interrupted)


def plan(frames: Data, options: TrainingOptions | None = None) -> Plan:
    """What a Trainer would hold in memory. If that cannot be within `memory`, MemoryError says what would do."""
    request = Request(frames, options or TrainingOptions())
    forecast = c.Forecast()
    request.call("vn_training_plan", byref(request.options), byref(forecast))
    return Plan(**members_of(Plan, forecast))


def release(training: c_void_p, request: Request) -> None:
    """`request` is here to outlast the training, whose thread reads its arrays."""
    c.library().vn_training_free(training)
    training.value = None


class Trainer(AbstractContextManager["Trainer"]):
    """A run in `folder`. Iterating takes its remaining steps. The last step saves, as does leaving a `with` block.

    with voxelnet.Trainer(frames, "run", voxelnet.TrainingOptions(preset="lite"), resume=True) as trainer:
        for step in trainer:
            print(step.loss)
    detector = voxelnet.Detector(trainer.model)
    """

    def __init__(
        self,
        frames: Data,
        folder: PathLike,
        options: TrainingOptions | None = None,
        *,
        resume: bool = False,
    ) -> None:
        folder = Path(folder).absolute() if folder else folder  # the program may change its directory
        self.model = Path(folder, "model.safetensors")  # the weights as they were last saved
        resumed = self.model if resume and self.model.exists() else None
        self._request = Request(frames, options or TrainingOptions(), resumed)
        self._request.options.folder = path_of(folder)
        self._request.options.resume = resume
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._training = c_void_p()
        self._release = weakref.finalize(self, release, self._training, self._request)
        self._release.atexit = False
        try:
            self._request.call("vn_training_start", byref(self._request.options), byref(self._training))
        except BaseException:
            self._release()  # or the traceback would keep the folder locked
            raise

    def _handle(self) -> c_void_p:
        if not self._training:
            raise ValueError("the trainer is closed")
        return self._training

    @property
    def best_model(self) -> Path:
        """The weights that scored best on the val frames or, if none have been scored, `model`."""
        best = self.model.with_name("best.safetensors")
        return best if best.exists() else self.model

    @property
    def steps_left(self) -> int:
        with self._lock:
            return int(c.library().vn_training_steps_left(self._handle()))

    def step(self) -> Step:
        """Also scores and saves, when either is due.

        Ctrl-C lets the step finish. On a Dataset it also cuts the scoring short, and saves and closes the trainer.
        """
        report = c.Report()
        with self._lock:
            training = self._handle()
            try:
                self._request.call("vn_training_step", training, byref(report))
            finally:
                # One that the library has stopped would pass for finished.
                if self._request.options.should_stop and self._request.interrupted.is_set():
                    c.call("vn_training_save", training)
                    self._release()
        step = Step(**members_of(Step, report))
        return replace(step, mean_ap=None) if math.isnan(report.mean_ap) else step

    def save(self) -> None:
        """Resuming from here gives the bits of an unbroken run."""
        with self._lock:
            c.call("vn_training_save", self._handle())

    def close(self) -> None:
        """Frees the memory and unlocks the folder. It does not save."""
        with self._lock:
            self._release()

    def __iter__(self) -> Iterator[Step]:
        while self.steps_left:
            yield self.step()

    def __exit__(self, *_: object) -> None:
        if os.getpid() != self._process:  # a forked child leaves the run to its parent
            return
        try:
            if self._training:
                self.save()
        finally:
            self.close()


def train(frames: Data, folder: PathLike, options: TrainingOptions | None = None, *, resume: bool = False) -> Path:
    """Runs a Trainer to its end, and returns its best model. After Ctrl-C the run is saved, and may be resumed."""
    with Trainer(frames, folder, options, resume=resume) as trainer:
        for step in trainer:
            if progress := trainer._request.progress:
                progress("training", step.step, step.step + trainer.steps_left)
    return trainer.best_model
