"""Runs dense modules on sparse tensors, with the dense result.

No module is rewritten. Its own forward runs on an ExactTensor, for which PyTorch hands the calls of convolution, batch
norm and ReLU to the functions here. So parameters, hooks and the counting of batches all stay PyTorch's."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch
import torch.utils.checkpoint
from torch import Tensor, nn

from voxelnet.torch._functions import Carry, Rectify, convolve, normalise
from voxelnet.torch._sites import Kind, Rulebook, Sites, Window
from voxelnet.torch.core import SparseConvTensor, Unsupported, per_axis, refuse_options
from voxelnet.torch.modules import SparseModule

CONVOLUTIONS = nn.Conv2d, nn.Conv3d, nn.ConvTranspose2d, nn.ConvTranspose3d
SUPPORTED = *CONVOLUTIONS, nn.BatchNorm2d, nn.BatchNorm3d, nn.ReLU, nn.Identity
CONTAINERS = nn.Sequential, nn.ModuleList, nn.ModuleDict, nn.ParameterList, nn.ParameterDict


def unsupported(name: str, kind: type[NotImplementedError] = NotImplementedError) -> NotImplementedError:
    return kind(
        f"sparsify does not support {name}. It takes convolutions, batch norms, ReLUs and sums; "
        "do the rest before it, or after .dense()"
    )


def refusing(name: str) -> Callable[..., NoReturn]:
    def refuse(*_: Any) -> NoReturn:
        raise unsupported(name)

    return refuse


class ExactTensor(SparseConvTensor):
    """A sparse tensor whose other sites need not be 0: they hold a background, which is a few more rows."""

    @classmethod
    def of(cls, x: SparseConvTensor) -> "ExactTensor":
        x._read()
        exact = cls.__new__(cls)
        vars(exact).update(vars(x))
        return exact

    @property
    def features(self) -> Tensor:
        """The values at the indices. The rows hold their differences from the background."""
        values, sites = self._read()
        return values[: sites.rows] + values[sites.rows :][sites.backgrounds()] if sites.background_rows else values

    @features.setter
    def features(self, features: Tensor) -> None:
        raise unsupported("replace_feature on its result, whose other sites have values too")

    def _sites(self) -> Sites:
        known, sites = self._known_sites, super()._sites()
        if sites is not known:
            self._known_sites = known
            raise unsupported("a change to the indices or the shape of its result")
        return sites

    def dim(self) -> int:
        """As the dense tensor's, for batch norm asks."""
        return 2 + len(self.spatial_shape)

    def relu(self) -> SparseConvTensor:
        return relu(self)

    def relu_(self) -> SparseConvTensor:
        return relu(self, inplace=True)

    def _become(self, other: SparseConvTensor) -> SparseConvTensor:
        vars(self).update(vars(other))
        return self

    def __add__(self, other: SparseConvTensor | Tensor) -> SparseConvTensor:
        return add(self, other)

    def __iadd__(self, other: SparseConvTensor | Tensor) -> SparseConvTensor:
        return self._become(add(self, other))

    __sub__ = __rsub__ = __neg__ = refusing("the operator -")
    __mul__ = __rmul__ = refusing("the operator *")
    __truediv__ = __rtruediv__ = refusing("the operator /")

    def __getattr__(self, name: str) -> NoReturn:
        """A dense module's forward may ask for anything that a dense tensor has."""
        raise unsupported(f"a tensor's .{name}", Unsupported)

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function not in FUNCTIONS:
            raise unsupported(getattr(function, "__name__", str(function)))
        return FUNCTIONS[function](*args, **(kwargs or {}))


def through(x: SparseConvTensor, weights: Tensor, bias: Tensor | None, window: Window) -> SparseConvTensor:
    values, sites = x._read()
    rulebook = Rulebook(Kind.EXACT, sites, window)
    reached = rulebook.output()
    return x._with(convolve(values, weights, bias, rulebook, reached), reached)


def window_of(x: SparseConvTensor, weight: Tensor, stride: Any, dilation: Any, groups: int) -> Window:
    ndim = weight.ndim - 2
    refuse_options("sparsify", groups=groups != 1)
    if ndim != len(x.spatial_shape):
        raise ValueError(f"a {ndim}D convolution cannot take a tensor whose spatial_shape is {x.spatial_shape}")
    strides, dilations = per_axis(ndim, stride, "stride", 1), per_axis(ndim, dilation, "dilation", 1)
    return Window(tuple(weight.shape[2:]), tuple(strides), tuple(dilations))


def convolution(
    input: ExactTensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> SparseConvTensor:
    window = window_of(input, weight, stride, dilation, groups)
    if padding == "same":
        totals = [(size - 1) * step for size, step in zip(window.kernel, window.dilation)]
        window = window._replace(padding=tuple(n // 2 for n in totals), end_padding=tuple(n % 2 for n in totals))
    elif padding != "valid":
        window = window._replace(padding=tuple(per_axis(len(window.kernel), padding, "padding", 0)))
    return through(input, weight.movedim((1, 0), (-2, -1)), bias, window)


def transposed_convolution(
    input: ExactTensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> SparseConvTensor:
    window = window_of(input, weight, stride, dilation, groups)
    padding, ends = (tuple(per_axis(len(window.kernel), each, "padding", 0)) for each in (padding, output_padding))
    window = window._replace(padding=padding, end_padding=ends, transposed=True)
    return through(input, weight.movedim((0, 1), (-2, -1)), bias, window)


def carried(values: Tensor, rulebook: Rulebook) -> tuple[Tensor, Sites]:
    sites = rulebook.output()
    return Carry.apply(values, rulebook, sites), sites


def batch_norm(input: ExactTensor, *args: Any, **kwargs: Any) -> SparseConvTensor:
    values, sites = input._read()
    if not sites.background_rows:  # the empty sites count, and will not stay 0
        values, sites = carried(values, Rulebook(Kind.EXACT, sites, Window()))
    return input._with(normalise(values, sites, False, *args, **kwargs), sites)


def relu(input: ExactTensor, inplace: bool = False) -> SparseConvTensor:
    values, sites = input._read()
    result = input._with(Rectify.apply(values, sites), sites)
    return input._become(result) if inplace else result


def add(input: Any, other: Any, *, alpha: float = 1) -> SparseConvTensor:
    if alpha != 1:
        raise unsupported("a sum with alpha")
    if not isinstance(input, SparseConvTensor) or not isinstance(other, SparseConvTensor):
        raise unsupported("the sum of a sparse tensor and anything else")
    terms = sorted((input._read(), other._read()), key=lambda term: (term[1].rows, term[1].background_rows))
    (narrow, narrow_sites), (wide, sites) = terms
    if narrow.shape[1] != wide.shape[1]:
        raise ValueError(f"tensors of {narrow.shape[1]} and {wide.shape[1]} channels cannot be added")
    if not narrow_sites.is_same(sites):
        narrow, _ = carried(narrow, Rulebook(Kind.SUM, narrow_sites, Window(), sites))
    return ExactTensor.of(input)._with(wide + narrow, sites)


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    torch.conv2d: convolution,
    torch.conv3d: convolution,
    torch.conv_transpose2d: transposed_convolution,
    torch.conv_transpose3d: transposed_convolution,
    nn.functional.batch_norm: batch_norm,
    nn.functional.relu: relu,
    torch.relu: relu,
    torch.relu_: ExactTensor.relu_,
    torch.add: add,
}


def run_checkpointed(block: Sequence[nn.Module], x: SparseConvTensor) -> SparseConvTensor:
    """Keeps only the block's input for the backward pass. Running it again must not move its statistics again."""
    runs, x = itertools.count(), x.shadow_copy()
    buffers = [buffer for module in block for buffer in module.buffers()]

    def run() -> SparseConvTensor:
        kept = [(buffer, buffer.clone()) for buffer in buffers] if next(runs) else []
        try:
            y = x.shadow_copy()
            for module in block:
                y = module(y)
            return y
        finally:
            for buffer, before in kept:
                buffer.copy_(before)

    result: SparseConvTensor = torch.utils.checkpoint.checkpoint(run, use_reentrant=False, preserve_rng_state=False)
    return result


def blocks_of(module: nn.Module) -> list[list[nn.Module]]:
    """In a Sequential, each child that is or has a convolution starts one."""
    blocks: list[list[nn.Module]] = []
    for child in module if type(module).forward is nn.Sequential.forward else [module]:
        if not blocks or any(isinstance(part, CONVOLUTIONS) for part in child.modules()):
            blocks.append([])
        blocks[-1].append(child)
    return blocks


class Sparsified(SparseModule):
    """It has the dense module's own children, parameters and buffers, so the two have the same state_dict. Any other
    public attribute is read from the dense module and set on it, since its forward is the one that runs."""

    def __init__(self, module: nn.Module, checkpoint: bool) -> None:
        super().__init__()
        self.checkpoint, self.training = checkpoint, module.training
        shared = "_modules", "_parameters", "_buffers", "_non_persistent_buffers_set"
        self.__dict__.update({name: vars(module)[name] for name in shared}, dense_module=module)

    def _lends(self, name: str) -> bool:
        own = name.startswith("_") or name in vars(self) or hasattr(type(self), name)
        return not own and "dense_module" in vars(self)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.dense_module, name) if self._lends(name) else super().__getattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._lends(name):
            setattr(self.dense_module, name, value)
        else:
            super().__setattr__(name, value)

    def train(self, mode: bool = True) -> "Sparsified":
        self.training = mode
        self.dense_module.train(mode)
        return self

    def apply(self, fn: Callable[[nn.Module], None]) -> "Sparsified":
        self.dense_module.apply(fn)
        fn(self)
        return self

    def __getitem__(self, index: Any) -> Any:
        return self.dense_module[index]

    def forward(self, input: SparseConvTensor) -> SparseConvTensor:
        if not isinstance(input, SparseConvTensor):
            raise TypeError(
                f"the result of sparsify takes a voxelnet.torch.SparseConvTensor, not {type(input)}; in place of "
                "the grid, give it SparseConvTensor(features, indices, spatial_shape, batch_size)"
            )
        x: SparseConvTensor = ExactTensor.of(input)
        if self.checkpoint and torch.is_grad_enabled():
            for block in blocks_of(self.dense_module):
                x = run_checkpointed(block, x)
        else:
            x = self.dense_module(x)
        return x


def sparsify(module: nn.Module, checkpoint: bool = False) -> Sparsified:
    """The same module for a SparseConvTensor: `.dense()` of its result is what `module` gives for the dense input.

    `module` is made of Conv3d, BatchNorm3d and ReLU, their 2D or transposed forms, and sums. The result shares its
    parameters and running statistics. With `checkpoint`, each block of an nn.Sequential keeps only its input, and runs
    again in the backward pass."""
    if not isinstance(module, nn.Module):
        raise TypeError(f"sparsify takes an nn.Module, not {type(module)}")
    if isinstance(module, Sparsified):
        module = module.dense_module
    for name, part in module.named_modules():
        kind, place = type(part), f" (the module {name!r})" if name else ""
        is_pytorchs = kind.__module__.startswith("torch.nn.modules") and kind is not nn.Module
        if is_pytorchs and not isinstance(part, SUPPORTED + CONTAINERS) or isinstance(part, SparseModule):
            raise unsupported(kind.__name__ + place)
        for option, usual in (("groups", 1), ("padding_mode", "zeros")):
            if isinstance(part, CONVOLUTIONS) and getattr(part, option) != usual:
                raise unsupported(f"{kind.__name__} with {option}={getattr(part, option)!r}{place}")
    return Sparsified(module, checkpoint)
