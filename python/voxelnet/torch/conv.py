"""spconv's convolutions. Weights are [output channels, *kernel, input channels]."""

import math
from typing import Any

import torch
from torch import nn

from voxelnet.torch._functions import convolve
from voxelnet.torch._sites import Kind, Rulebook, Sites, Window
from voxelnet.torch.core import ConvAlgo, Sizes, SparseConvTensor, per_axis, refuse_options
from voxelnet.torch.modules import WindowModule


class SparseConvolution(WindowModule):
    """`algo`, `fp32_accum` and `large_kernel_fast_algo` only tune spconv's GPU kernels, and do nothing here."""

    def __init__(
        self,
        ndim: int,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes = 3,
        stride: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        subm: bool = False,
        output_padding: Sizes = 0,
        transposed: bool = False,
        inverse: bool = False,
        indice_key: str | None = None,
        algo: ConvAlgo | None = None,
        fp32_accum: bool | None = None,
        record_voxel_count: bool = False,
        large_kernel_fast_algo: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.ndim, self.in_channels, self.out_channels, self.groups = ndim, in_channels, out_channels, groups
        self.kernel_size = per_axis(ndim, kernel_size, "kernel_size", 1)
        self.stride = per_axis(ndim, stride, "stride", 1)
        self.padding = per_axis(ndim, padding, "padding", 0)
        self.dilation = per_axis(ndim, dilation, "dilation", 1)
        self.output_padding = per_axis(ndim, output_padding, "output_padding", 0)
        self.subm, self.transposed, self.inverse = subm, transposed, inverse
        self.indice_key, self.algo = indice_key, algo
        self.conv1x1 = math.prod(self.kernel_size) == 1 and (subm or math.prod(self.stride) == 1)

        unsupported = {
            f"{ndim} axes": ndim not in (2, 3),
            "groups": groups != 1,
            "record_voxel_count": record_voxel_count,
            "an even kernel_size": subm and any(size % 2 == 0 for size in self.kernel_size),
            "dilation": transposed and max(self.dilation) > 1,
            "padding with a kernel_size of 1": self.conv1x1 and not subm and any(self.padding),
        }
        refuse_options(type(self).__name__, **unsupported)

        self.weight = nn.Parameter(torch.empty(out_channels, *self.kernel_size, in_channels))
        self.bias = nn.Parameter(torch.empty(out_channels)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = 1 / math.sqrt(max(self.in_channels * math.prod(self.kernel_size), 1))
        for parameter in self.parameters(recurse=False):
            nn.init.uniform_(parameter, -bound, bound)

    def extra_repr(self) -> str:
        options = (
            f"{name}={getattr(self, name)!r}" for name in ("kernel_size", "stride", "padding", "dilation", "indice_key")
        )
        return f"{self.in_channels}, {self.out_channels}, {', '.join(options)}, bias={self.bias is not None}"

    def _inverse_rulebook(self, sites: Sites, undone: Rulebook | None) -> Rulebook:
        if not undone or undone.kind != Kind.REGULAR or undone.window.transposed:
            raise ValueError(f"no SparseConv or max pooling before this inverse has the indice_key {self.indice_key!r}")
        return Rulebook(Kind.INVERSE, sites, undone.window, undone.input)

    def _rulebook(self, sites: Sites, known: Rulebook | None) -> Rulebook:
        kernel, dilation = tuple(self.kernel_size), tuple(self.dilation)
        if self.subm or self.conv1x1:
            window = Window(kernel, dilation=dilation)  # as in spconv, it is centred whatever the stride and padding
            fits = known and known.kind == Kind.SUBMANIFOLD and known.input is sites and known.window == window
            return known if known and fits else Rulebook(Kind.SUBMANIFOLD, sites, window)
        if self.inverse:
            return self._inverse_rulebook(sites, known)

        ends = tuple(self.output_padding) if self.transposed else ()
        return Rulebook(
            Kind.REGULAR,
            sites,
            Window(kernel, tuple(self.stride), dilation, tuple(self.padding), ends, self.transposed),
        )

    def forward(self, input: SparseConvTensor) -> SparseConvTensor:
        features, sites = self._read(input)
        rulebook = self._rulebook(sites, input.find_indice_pair(self.indice_key))
        if self.conv1x1:  # spconv reads these the other way round, and its checkpoints were trained so
            weights = self.weight.reshape(*self.kernel_size, self.in_channels, self.out_channels)
        else:
            weights = self.weight.movedim(0, -1)

        reached = rulebook.output()
        output = input._with(convolve(features, weights, self.bias, rulebook, reached), reached)
        return output if self.inverse or self.conv1x1 else self._keep(rulebook, output)


class _Preset(SparseConvolution):
    PRESET: dict[str, Any]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        indice_key: str | None = None,
        algo: ConvAlgo | None = None,
        fp32_accum: bool | None = None,
        **options: Any,
    ) -> None:
        shape = in_channels, out_channels, kernel_size, stride, padding, dilation, groups, bias
        options |= {"indice_key": indice_key, "algo": algo, **self.PRESET}
        super().__init__(self.ndim, *shape, **options)


class _Inverse(SparseConvolution):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        indice_key: str,
        bias: bool = True,
        algo: ConvAlgo | None = None,
        fp32_accum: bool | None = None,
        **options: Any,
    ) -> None:
        shape = in_channels, out_channels, kernel_size
        super().__init__(self.ndim, *shape, bias=bias, inverse=True, indice_key=indice_key, algo=algo, **options)


class SubMConv2d(_Preset):
    ndim, PRESET = 2, {"subm": True}


class SubMConv3d(_Preset):
    ndim, PRESET = 3, {"subm": True}


class SparseConv2d(_Preset):
    ndim, PRESET = 2, {}


class SparseConv3d(_Preset):
    ndim, PRESET = 3, {}


class SparseConvTranspose2d(_Preset):
    ndim, PRESET = 2, {"transposed": True}


class SparseConvTranspose3d(_Preset):
    ndim, PRESET = 3, {"transposed": True}


class SparseInverseConv2d(_Inverse):
    ndim = 2


class SparseInverseConv3d(_Inverse):
    ndim = 3
