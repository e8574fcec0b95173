"""Sparse layers for PyTorch, on the CPU.

    middle = voxelnet.torch.sparsify(middle)  # an nn.Sequential of Conv3d, BatchNorm3d and ReLU
    middle(voxelnet.torch.SparseConvTensor(features, indices, (10, 400, 352), batch_size)).dense()

    import voxelnet.torch as spconv  # in place of spconv.pytorch

Names, arguments and the layout of weights are those of spconv 2.x.
"""

from types import SimpleNamespace
from typing import NoReturn

try:
    import torch  # noqa: F401
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError("voxelnet.torch needs PyTorch: pip install 'voxelnet[torch]'", name="torch") from missing

from voxelnet.torch._exact import sparsify
from voxelnet.torch.conv import (
    SparseConv2d,
    SparseConv3d,
    SparseConvTranspose2d,
    SparseConvTranspose3d,
    SparseInverseConv2d,
    SparseInverseConv3d,
    SubMConv2d,
    SubMConv3d,
)
from voxelnet.torch.core import ConvAlgo, SparseConvTensor, Unsupported
from voxelnet.torch.modules import (
    Identity,
    SparseBatchNorm,
    SparseIdentity,
    SparseModule,
    SparseReLU,
    SparseSequential,
    ToDense,
)
from voxelnet.torch.pool import SparseMaxPool2d, SparseMaxPool3d
from voxelnet.torch.utils import PointToVoxel

__all__ = [
    "ConvAlgo",
    "Identity",
    "PointToVoxel",
    "SparseBatchNorm",
    "SparseConv2d",
    "SparseConv3d",
    "SparseConvTensor",
    "SparseConvTranspose2d",
    "SparseConvTranspose3d",
    "SparseIdentity",
    "SparseInverseConv2d",
    "SparseInverseConv3d",
    "SparseMaxPool2d",
    "SparseMaxPool3d",
    "SparseModule",
    "SparseReLU",
    "SparseSequential",
    "SubMConv2d",
    "SubMConv3d",
    "ToDense",
    "sparsify",
]

# Programs such as OpenPCDet ask which spconv they have, and then set its switches, which do nothing here.
__version__ = "2.3.8"
constants = SimpleNamespace()


def __getattr__(name: str) -> NoReturn:
    raise Unsupported(f"voxelnet.torch does not support {name}. It has {', '.join(__all__)}")
