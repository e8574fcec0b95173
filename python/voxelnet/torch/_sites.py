"""The library's sites and rulebooks. They refer only to what they came from, so they are freed with their last tensor,
and they are pickled as the recipe that made them. The library's grids have three axes, so a 2D one has a depth of 1."""

import enum
import functools
from collections.abc import Sequence
from ctypes import byref, c_void_p
from typing import Any, NamedTuple

import torch
from torch import Tensor

from voxelnet import _library
from voxelnet._library import Handle, call

MAX_THREADS = 1024


class Kind(enum.IntEnum):
    SUBMANIFOLD = 0
    REGULAR = 1
    EXACT = 2
    INVERSE = 3
    SUM = 4


class Window(NamedTuple):
    kernel: tuple[int, ...] = ()
    stride: tuple[int, ...] = ()
    dilation: tuple[int, ...] = ()
    padding: tuple[int, ...] = ()
    end_padding: tuple[int, ...] = ()
    transposed: bool = False


def address(tensor: Tensor | None) -> c_void_p:
    return c_void_p(None if tensor is None else tensor.data_ptr())


def context() -> Any:
    return byref(_library.SparseContext(min(torch.get_num_threads(), MAX_THREADS)))


def axes(values: Sequence[int], missing: int = 0) -> Any:
    """ctypes would wrap a number that is too large, so it stops at one that the library refuses."""
    return _library.Axes(*[missing] * (3 - len(values)), *(min(value, 2**31) for value in values))


class Sites:
    """`pointer` lasts as long as `owner`."""

    def __init__(self, pointer: c_void_p, ndim: int, owner: "Rulebook | None") -> None:
        shape = _library.SparseShape()
        call("vn_sparse_sites_shape", pointer, byref(shape))
        self.pointer, self.ndim, self.owner = pointer, ndim, owner
        self.batch_size: int = shape.samples
        self.spatial_shape: list[int] = shape.extent[3 - ndim :]
        self.rows: int = shape.rows
        self.background_rows: int = shape.background_rows

    @classmethod
    def of(cls, indices: Tensor, spatial_shape: Sequence[int], batch_size: int) -> "Sites":
        if min(batch_size, *spatial_shape) < 1:
            raise ValueError(f"batch_size {batch_size} and spatial_shape {list(spatial_shape)} must be positive")
        ndim = len(spatial_shape)
        padded = torch.zeros(len(indices), 4, dtype=torch.int32, device="cpu")
        padded[:, 0], padded[:, 4 - ndim :] = indices[:, 0], indices[:, 1:]

        shape = _library.SparseShape(min(batch_size, 2**31), axes(spatial_shape, 1), len(indices))
        handle = Handle("vn_sparse_sites_free")
        call("vn_sparse_sites_create", byref(shape), address(padded), byref(handle))
        return cls(handle, ndim, None)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.owner:
            return Rulebook.output, (self.owner,)
        return Sites.of, (self.indices, self.spatial_shape, self.batch_size)

    def is_same(self, other: "Sites") -> bool:
        return self.pointer.value == other.pointer.value

    @functools.cached_property
    def indices(self) -> Tensor:
        """Never handed out, so that a change to a tensor's own can be noticed."""
        indices = torch.empty(self.rows, 4, dtype=torch.int32, device="cpu")
        call("vn_sparse_sites_list", self.pointer, address(indices), None)
        return indices if self.ndim == 3 else indices[:, [0, 2, 3]]

    def backgrounds(self) -> Tensor:
        """The background row under each row."""
        rows = torch.empty(self.rows, dtype=torch.int32, device="cpu")
        call("vn_sparse_sites_list", self.pointer, None, address(rows))
        return rows.long()


class Rulebook:
    def __init__(self, kind: Kind, input: Sites, window: Window, target: Sites | None = None) -> None:
        self.kind, self.input, self.window, self.target = kind, input, window, target
        options = _library.RulebookOptions(kind, *map(axes, window[:-1]), window.transposed, target and target.pointer)
        self.pointer, self._output = Handle("vn_rulebook_free"), c_void_p()
        call("vn_rulebook_create", context(), input.pointer, byref(options), byref(self.pointer), byref(self._output))

    def __reduce__(self) -> tuple[Any, ...]:
        return Rulebook, (self.kind, self.input, self.window, self.target)

    def output(self) -> Sites:
        if self.kind == Kind.SUBMANIFOLD:
            return self.input
        return self.target or Sites(self._output, self.input.ndim, self)
