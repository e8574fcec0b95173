"""The sparse tensor."""

import copy
import enum
import math
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from voxelnet.torch._functions import Densify, checked
from voxelnet.torch._sites import Rulebook, Sites

Sizes = int | Sequence[int]


class ConvAlgo(enum.Enum):
    """spconv's methods. Here they matter only to max pooling, whose result depends on them in spconv."""

    Native = 0
    MaskImplicitGemm = 1
    MaskSplitImplicitGemm = 2


class Unsupported(NotImplementedError, AttributeError):
    """For a name that is missing. It is both, so that hasattr still answers."""


def per_axis(ndim: int, value: Any, name: str, least: int) -> list[int]:
    values = [operator.index(each) for each in (value if hasattr(value, "__len__") else [value] * ndim)]
    if len(values) != ndim or min(values) < least:
        raise ValueError(f"{name} must be one number or {ndim}, each at least {least}, and is {value}")
    return values


def refuse_options(owner: str, **options: Any) -> None:
    for name, value in options.items():
        if value:
            raise NotImplementedError(f"{owner} does not support {name} in voxelnet.torch")


class SparseConvTensor:
    """`features` is [rows, channels] float32. `indices` is [rows, 1 + axes] int32, with the sample first, in any order.

    They are checked when a layer first reads them, and again if they have changed since."""

    def __init__(
        self,
        features: Tensor,
        indices: Tensor,
        spatial_shape: Sequence[int],
        batch_size: int,
        grid: Tensor | None = None,
        voxel_num: Tensor | None = None,
        indice_dict: dict[str, Rulebook] | None = None,
        benchmark: bool = False,
        permanent_thrust_allocator: bool = False,
        enable_timer: bool = False,
        force_algo: ConvAlgo | None = None,
    ) -> None:
        refuse_options("SparseConvTensor", benchmark=benchmark, enable_timer=enable_timer)
        self._values = features
        self._known_sites: Sites | None = None
        self.indices = indices
        self.spatial_shape = [int(size) for size in spatial_shape]
        self.batch_size = int(batch_size)
        self.indice_dict = {} if indice_dict is None else indice_dict
        self.grid, self.voxel_num, self.benchmark = grid, voxel_num, benchmark

    @classmethod
    def from_dense(cls, x: Tensor) -> "SparseConvTensor":
        """The sites that are not all zeros, of [samples, *axes, channels]."""
        occupied = (x != 0).any(-1)
        return SparseConvTensor(x[occupied], occupied.nonzero().int(), x.shape[1:-1], len(x))

    def __repr__(self) -> str:
        return f"SparseConvTensor[shape={self.features.shape}]"

    @property
    def features(self) -> Tensor:
        return self._values

    @features.setter
    def features(self, features: Tensor) -> None:
        self._values = features

    @property
    def spatial_size(self) -> int:
        return math.prod(self.spatial_shape)

    def shadow_copy(self) -> "SparseConvTensor":
        return copy.copy(self)

    def replace_feature(self, feature: Tensor) -> "SparseConvTensor":
        result = self.shadow_copy()
        result.features = feature
        return result

    def find_indice_pair(self, key: str | None) -> Rulebook | None:
        return None if key is None else self.indice_dict.get(key)

    def dense(self, channels_first: bool = True) -> Tensor:
        return Densify.apply(*self._read(), bool(channels_first))

    def __add__(self, other: "SparseConvTensor | Tensor") -> "SparseConvTensor":
        if isinstance(other, SparseConvTensor):
            if hasattr(other, "__torch_function__"):  # the result of sparsify, which knows how
                return NotImplemented
            if not torch.equal(self.indices, other.indices):
                raise ValueError("sparse tensors can be added only if they have the same indices, in the same order")
            other = other.features
        return self.replace_feature(self.features + other)

    def __radd__(self, other: "SparseConvTensor | Tensor") -> "SparseConvTensor":
        return self + other

    def _sites(self) -> Sites:
        if torch.jit.is_tracing():
            raise NotImplementedError(
                "voxelnet.torch does not support torch.jit.trace, which would keep this scan's voxels for every scan"
            )
        indices = checked(self.indices, "indices", torch.int32)
        grid, known = list(self.spatial_shape), self._known_sites
        if len(grid) not in (2, 3):
            raise NotImplementedError(f"voxelnet.torch supports 2D and 3D tensors, and spatial_shape is {grid}")
        if indices.ndim != 2 or indices.shape[1] != 1 + len(grid):
            raise ValueError(
                f"indices must be [rows, {1 + len(grid)}], with the sample first, not {list(indices.shape)}"
            )

        fits = known and (known.batch_size, known.spatial_shape) == (self.batch_size, grid)
        if not (known and fits and torch.equal(known.indices, indices)):
            known = self._known_sites = Sites.of(indices, grid, self.batch_size)
        return known

    def _read(self) -> tuple[Tensor, Sites]:
        """What the library takes."""
        values, sites = checked(self._values, "features"), self._sites()
        if values.ndim != 2 or len(values) != sites.rows + sites.background_rows:
            raise ValueError(
                f"features must have a row for each of the {sites.rows} indices, and are {list(values.shape)}"
            )
        return values, sites

    def _with(self, values: Tensor, sites: Sites) -> "SparseConvTensor":
        """A layer's result."""
        result = self.shadow_copy()
        result._values, result._known_sites = values, sites
        if sites is not self._known_sites:
            result.indices, result.spatial_shape = sites.indices.clone(), list(sites.spatial_shape)
        return result
