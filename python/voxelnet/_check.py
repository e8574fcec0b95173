"""Whether a data set is fit to train on, and a configuration that suits it."""

import ctypes
import json
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, get_args

from voxelnet import _jobs
from voxelnet import _library as c
from voxelnet._arguments import optional_path_of
from voxelnet._dataset import Dataset, handle_of
from voxelnet._options import TrainingOptions, model_members

Severity: TypeAlias = Literal["note", "problem", "fatal"]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """Something that is wrong with the data, or worth knowing."""

    severity: Severity
    kind: str  # for programs, such as "sensor_height"
    message: str  # what was seen, then the remedy
    frames: tuple[str, ...]  # the ids of the first that show it
    fittable: bool  # a fitted configuration is a remedy
    mended: bool  # and the report's has been

    def __str__(self) -> str:
        example = f" See {', '.join(self.frames)}." if self.frames else ""
        return f"{'mended' if self.mended else self.severity}: {self.message}.{example}"


@dataclass(frozen=True, kw_only=True)
class CheckReport:
    """It prints as its findings, then its verdict."""

    trainable: bool  # no finding is fatal; if there is a fitted configuration, with that
    verdict: str
    findings: tuple[Finding, ...]
    config: dict[str, Any] | None = field(repr=False)  # with the fitted sensor, range and classes
    details: dict[str, Any] = field(repr=False)  # as `voxelnet check --json` prints them

    def __str__(self) -> str:
        return "\n".join([*map(str, self.findings), self.verdict])


def finding_of(finding: Any) -> Finding:
    return Finding(
        severity=get_args(Severity)[finding.severity],
        kind=c.decoded(finding.kind),
        message=c.worded(finding.message),
        frames=tuple(c.decoded(frame) for frame in finding.frames if frame),
        fittable=finding.fittable,
        mended=finding.mended,
    )


def check(data: Dataset, options: TrainingOptions | None = None, *, fit: bool = False) -> CheckReport:
    """Holds the training frames against what `options` would train. What is wrong is a finding, and no exception.

    With `fit`, the report has a configuration that suits the data, unless a fatal finding is not fittable.
    """
    options = options or TrainingOptions()
    request = c.CheckOptions(
        **model_members(options),
        split=optional_path_of(options.split),
        val_split=optional_path_of(options.val_split),
        keep_range=options.range is not None,
        keep_intensity_scale=options.intensity_scale is not None,
        keep_height=options.sensor_height is not None,
        keep_rotation=options.sensor_rotation is not None,
        reporter=_jobs.REPORTER,
    )
    handle = c.Handle("vn_check_free")
    _jobs.run("vn_dataset_check", handle_of(data), ctypes.byref(request), ctypes.byref(handle), progress=data._progress)
    if fit:
        _jobs.run("vn_check_fit", handle, None, progress=data._progress)

    report = c.CheckReport.from_address(handle.value)
    return CheckReport(
        trainable=report.trainable,
        verdict=c.worded(report.verdict),
        findings=tuple(map(finding_of, report.findings[: report.finding_count])),
        config=json.loads(report.config) if report.config else None,
        details=json.loads(report.json),
    )
