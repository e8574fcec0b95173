"""Containers, and the layers that work on each row alone."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

from torch import Tensor, nn

from voxelnet.torch._functions import normalise
from voxelnet.torch._sites import Kind, Rulebook, Sites
from voxelnet.torch.core import SparseConvTensor


class SparseModule(nn.Module):
    """A module to which SparseSequential gives the sparse tensor itself, and not its features."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__()
        self.name = name


class WindowModule(SparseModule):
    """A layer with a rulebook, which its output keeps under `indice_key`."""

    ndim: int
    indice_key: str | None

    def _read(self, input: SparseConvTensor) -> tuple[Tensor, Sites]:
        name = type(self).__name__
        if not isinstance(input, SparseConvTensor):
            raise TypeError(f"{name} takes a voxelnet.torch.SparseConvTensor, not {type(input)}")
        if len(input.spatial_shape) != self.ndim:
            raise ValueError(f"{name} takes a tensor with {self.ndim} axes, not {len(input.spatial_shape)}")
        values, sites = input._read()
        if sites.background_rows:
            raise ValueError(
                f"{name} cannot take the result of sparsify, which has a background: its other sites are not 0. "
                "To leave those out, give it SparseConvTensor(x.features, x.indices, x.spatial_shape, x.batch_size)"
            )
        return values, sites

    def _keep(self, rulebook: Rulebook, output: SparseConvTensor) -> SparseConvTensor:
        """An inverse convolution must know which layer it undoes, so only submanifold layers may share a key."""
        earlier = output.find_indice_pair(self.indice_key)
        if earlier and not earlier.kind == rulebook.kind == Kind.SUBMANIFOLD:
            raise ValueError(f"indice_key {self.indice_key!r} is taken; only submanifold layers may share one")
        if self.indice_key is not None:
            output.indice_dict = {**output.indice_dict, self.indice_key: rulebook}
        return output


def on_features(function: Any, input: Any) -> Any:
    """The result of sparsify has values that are not among its features, and takes dense layers itself."""
    if isinstance(input, SparseConvTensor) and not hasattr(input, "__torch_function__"):
        return input.replace_feature(function(input.features))
    return function(input)


class SparseBatchNorm(nn.BatchNorm1d):
    def forward(self, input: Any) -> Any:
        return on_features(super().forward, input)


class SparseReLU(nn.ReLU):
    def forward(self, input: Any) -> Any:
        return on_features(super().forward, input)


class Identity(SparseModule):
    def forward(self, input: Any) -> Any:
        return input


SparseIdentity = Identity


class ToDense(SparseModule):
    def forward(self, input: SparseConvTensor) -> Tensor:
        return input.dense()


class _Fusion:
    """Stands in for the features in a BatchNorm1d's forward, whose call of batch_norm then comes here. The library does
    that and the ReLU in one pass, and keeps one tensor less for the backward pass."""

    def __init__(self, x: SparseConvTensor) -> None:
        self.x = x

    @staticmethod
    def fits(modules: list[Any]) -> bool:
        """A hook must see what it would have seen."""
        kinds = [type(module) for module in modules[1:]]
        if not isinstance(modules[0], WindowModule) or kinds != [nn.BatchNorm1d, nn.ReLU]:
            return False
        hooks = "_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks"
        owners = [(module, "") for module in modules] + [(nn.modules.module, "_global")]
        return not any(getattr(owner, prefix + name, None) for owner, prefix in owners for name in hooks)

    def dim(self) -> int:
        return 2

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any, kwargs: Any) -> SparseConvTensor:
        x: SparseConvTensor = args[0].x
        return x.replace_feature(normalise(*x._read(), True, *args[1:], **kwargs))


class SparseSequential(SparseModule):
    """Like nn.Sequential, but a module that is not sparse, such as nn.BatchNorm1d, is applied to the features."""

    def __init__(self, *modules: Any, **named: nn.Module) -> None:
        super().__init__()
        ordered = len(modules) == 1 and isinstance(modules[0], OrderedDict)
        for name, module in [*(modules[0].items() if ordered else enumerate(modules)), *named.items()]:
            self.add(module, str(name))

    def add(self, module: nn.Module, name: str | None = None) -> None:
        name = str(len(self)) if name is None else name
        if name in self._modules:
            raise ValueError(f"there is already a module named {name!r}")
        self.add_module(name, module)

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Any]:
        yield from self._modules.values()

    def __getitem__(self, index: int) -> Any:
        return list(self)[index]

    def forward(self, input: Any) -> Any:
        modules = list(self)
        while modules:
            if _Fusion.fits(modules[:3]):
                input, modules = modules[1].forward(_Fusion(modules[0](input))), modules[3:]
            else:
                module = modules.pop(0)
                input = module(input) if isinstance(module, SparseModule) else on_features(module, input)
        return input
