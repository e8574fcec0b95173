"""The library's layers as autograd functions. Each takes a tensor's rows, with its background rows after them, and the
library works on them where they lie."""

from collections.abc import Callable
from ctypes import byref
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

from voxelnet import _library
from voxelnet.torch._sites import Rulebook, Sites, address, context

Gradients = tuple[Tensor | None, ...]
once_differentiable: Callable[[Callable[..., Gradients]], Callable[..., Gradients]]
once_differentiable = torch.autograd.function.once_differentiable


def checked(tensor: Tensor, name: str, dtype: torch.dtype = torch.float32) -> Tensor:
    """All that reaches the library comes through here. It is copied only if it is not contiguous."""
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(tensor).__name__}")
    if tensor.device.type != "cpu":
        raise ValueError(f"{name} must be on the CPU, not on {tensor.device}: voxelnet.torch takes no CUDA tensors")
    if tensor.dtype != dtype or tensor.layout != torch.strided:
        found = tensor.dtype if tensor.dtype != dtype else tensor.layout
        raise TypeError(f"{name} must be a plain tensor of dtype {dtype}, not {found}; convert it with .to({dtype})")
    return tensor.resolve_neg().contiguous()


def per_channel(tensor: Tensor, name: str, channels: int) -> Tensor:
    if tensor.shape != (channels,):
        raise ValueError(f"{name} has the shape {list(tensor.shape)}, and there are {channels} channels")
    return checked(tensor, name)


def call(name: str, *arguments: Any) -> None:
    _library.call(name, context(), *arguments)


def described(sites: Sites, channels: int, values: Tensor | None, gradient: Tensor | None = None) -> Any:
    return byref(_library.SparseTensor(sites.pointer, channels, address(values), address(gradient)))


def rows_for(sites: Sites, channels: int, like: Tensor) -> Tensor:
    return like.new_empty(sites.rows + sites.background_rows, channels)


class Convolve(Function):
    """`weights` is [*kernel, input channels, output channels]."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weights: Tensor, bias: Tensor | None, rulebook: Rulebook, output: Sites) -> Tensor:
        inputs, outputs = weights.shape[-2:]
        y = rows_for(output, outputs, x)
        layer = _library.SparseConvolution(rulebook.pointer, address(weights), address(bias))
        call("vn_sparse_convolve", byref(layer), described(rulebook.input, inputs, x), described(output, outputs, y))
        ctx.save_for_backward(x, weights)
        ctx.rulebook, ctx.output = rulebook, output
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> Gradients:
        (x, weights), dy = ctx.saved_tensors, checked(dy, "the gradient")
        inputs, outputs = weights.shape[-2:]
        dx = torch.empty_like(x) if ctx.needs_input_grad[0] else None
        dweights = torch.zeros_like(weights) if ctx.needs_input_grad[1] else None
        dbias = x.new_zeros(outputs) if ctx.needs_input_grad[2] else None

        layer = _library.SparseConvolution(
            ctx.rulebook.pointer, address(weights), None, address(dweights), address(dbias)
        )
        tensors = described(ctx.rulebook.input, inputs, x, dx), described(ctx.output, outputs, None, dy)
        call("vn_sparse_convolve_backward", byref(layer), *tensors)
        return dx, dweights, dbias, None, None


def convolve(x: Tensor, weights: Tensor, bias: Tensor | None, rulebook: Rulebook, output: Sites) -> Tensor:
    *kernel, inputs, outputs = weights.shape
    if tuple(kernel) != rulebook.window.kernel:
        raise ValueError(f"the weight has a kernel of {kernel}, and the layer one of {list(rulebook.window.kernel)}")
    if x.shape[1] != inputs:
        raise ValueError(f"the features have {x.shape[1]} channels, and the layer takes {inputs}")
    bias = None if bias is None else per_channel(bias, "the bias", outputs)
    return Convolve.apply(x, checked(weights, "the weight"), bias, rulebook, output)


class Normalise(Function):
    """`affine` and `running` are [2, channels]. In training, `running` moves."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        affine: Tensor,
        running: Tensor | None,
        sites: Sites,
        training: bool,
        options: dict[str, Any],
    ) -> Tensor:
        y, moments = torch.empty_like(x), torch.empty_like(affine) if training else None
        layer = _library.SparseNorm(address(affine), None, address(running), address(moments), **options)
        call("vn_sparse_normalise", byref(layer), described(sites, x.shape[1], x), described(sites, x.shape[1], y))
        ctx.save_for_backward(x, affine, running, moments)
        ctx.sites, ctx.options = sites, options
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> Gradients:
        (x, affine, running, moments), dy = ctx.saved_tensors, checked(dy, "the gradient")
        dx = torch.empty_like(x) if ctx.needs_input_grad[0] else None
        daffine = torch.zeros_like(affine)
        layer = _library.SparseNorm(
            address(affine), address(daffine), address(running), address(moments), **ctx.options
        )
        tensors = described(ctx.sites, x.shape[1], x, dx), described(ctx.sites, x.shape[1], None, dy)
        call("vn_sparse_normalise_backward", byref(layer), *tensors)
        return dx, daffine, None, None, None, None


def normalise(
    x: Tensor,
    sites: Sites,
    relu: bool,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """After `relu`, its arguments are those of nn.functional.batch_norm."""

    def stacked(*pair: Tensor) -> Tensor:
        return torch.stack([per_channel(each, "a batch norm's tensor", x.shape[1]) for each in pair])

    ones = x.new_ones(x.shape[1])
    affine = stacked(ones if weight is None else weight, 0 * ones if bias is None else bias)
    buffers = [] if running_mean is None or running_var is None else [running_mean, running_var]
    running = stacked(*buffers) if buffers else None
    y = Normalise.apply(x, affine, running, sites, training, {"momentum": momentum, "epsilon": eps, "relu": relu})
    for buffer, moved in zip(buffers, running if training and running is not None else []):
        buffer.copy_(moved)
    return y


class Rectify(Function):
    """The output says as well as the input where the gradient passes, and the next layer keeps it anyway."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, sites: Sites) -> Tensor:
        y, layer = torch.empty_like(x), _library.SparseNorm(relu=True)
        call("vn_sparse_normalise", byref(layer), described(sites, x.shape[1], x), described(sites, x.shape[1], y))
        ctx.save_for_backward(y)
        ctx.sites = sites
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> Gradients:
        (y,), dy = ctx.saved_tensors, checked(dy, "the gradient")
        dx = torch.empty_like(y)
        tensors = described(ctx.sites, y.shape[1], y, dx), described(ctx.sites, y.shape[1], None, dy)
        call("vn_sparse_normalise_backward", byref(_library.SparseNorm(relu=True)), *tensors)
        return dx, None


class MaxPool(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, rulebook: Rulebook, output: Sites) -> Tensor:
        y = rows_for(output, x.shape[1], x)
        tensors = described(rulebook.input, x.shape[1], x), described(output, x.shape[1], y)
        call("vn_sparse_max_pool", rulebook.pointer, *tensors)
        ctx.save_for_backward(x, y)
        ctx.rulebook, ctx.output = rulebook, output
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> Gradients:
        (x, y), dy = ctx.saved_tensors, checked(dy, "the gradient")
        dx = torch.empty_like(x)
        tensors = described(ctx.rulebook.input, x.shape[1], x, dx), described(ctx.output, x.shape[1], y, dy)
        call("vn_sparse_max_pool_backward", ctx.rulebook.pointer, *tensors)
        return dx, None, None


class Carry(Function):
    """The same tensor, on sites that include its own."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, rulebook: Rulebook, output: Sites) -> Tensor:
        y = rows_for(output, x.shape[1], x).zero_()
        tensors = described(rulebook.input, x.shape[1], x), described(output, x.shape[1], y)
        call("vn_sparse_add", rulebook.pointer, *tensors)
        ctx.rulebook, ctx.output = rulebook, output
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> Gradients:
        dy, channels = checked(dy, "the gradient"), dy.shape[1]
        dx = rows_for(ctx.rulebook.input, channels, dy)
        tensors = described(ctx.rulebook.input, channels, None, dx), described(ctx.output, channels, None, dy)
        call("vn_sparse_add_backward", ctx.rulebook.pointer, *tensors)
        return dx, None, None


class Densify(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, sites: Sites, channels_first: bool) -> Tensor:
        channels, grid = x.shape[1], sites.spatial_shape
        dense = x.new_empty(sites.batch_size, *([channels, *grid] if channels_first else [*grid, channels]))
        call("vn_sparse_to_dense", described(sites, channels, x), channels_first, address(dense))
        ctx.sites, ctx.channels, ctx.channels_first = sites, channels, channels_first
        return dense

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        channels_first = ctx.channels_first
        if channels_first and gradient.movedim(1, -1).is_contiguous():  # from a network that keeps its channels last
            gradient, channels_first = gradient.movedim(1, -1), False
        gradient = checked(gradient, "the gradient")
        dx = rows_for(ctx.sites, ctx.channels, gradient)
        call(
            "vn_sparse_to_dense_backward",
            described(ctx.sites, ctx.channels, None, dx),
            channels_first,
            address(gradient),
        )
        return dx, None, None
