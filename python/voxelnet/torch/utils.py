"""spconv's voxeliser."""

from collections.abc import Sequence
from ctypes import byref, c_size_t
from typing import Any

import torch
from torch import Tensor

from voxelnet import _library
from voxelnet.torch._functions import checked
from voxelnet.torch._sites import address
from voxelnet.torch.core import refuse_options


class PointToVoxel:
    """Voxels come in the order of their first points. The first `max_num_voxels` are kept, with their first points."""

    def __init__(
        self,
        vsize_xyz: Sequence[float],
        coors_range_xyz: Sequence[float],
        num_point_features: int,
        max_num_voxels: int,
        max_num_points_per_voxel: int,
        device: Any = "cpu",
    ) -> None:
        self.device = torch.device(device)
        unsupported = {f"the device {device}": self.device.type != "cpu", f"{len(vsize_xyz)} axes": len(vsize_xyz) != 3}
        refuse_options("PointToVoxel", **unsupported)
        if len(coors_range_xyz) != 6:
            raise ValueError("coors_range_xyz must be the least x, y and z, and then the greatest")
        if min(num_point_features, max_num_voxels, max_num_points_per_voxel) < 1:
            raise ValueError("num_point_features, max_num_voxels and max_num_points_per_voxel must be positive")

        self._grid = tuple(map(float, coors_range_xyz)), tuple(map(float, vsize_xyz))
        self.num_point_features = num_point_features
        self.max_num_voxels, self.max_num_points_per_voxel = max_num_voxels, max_num_points_per_voxel
        self.grid_size = list(self._voxelise(None, 0, _library.SparseVoxels()).extent)  # z, y, x

    def _voxelise(self, points: Tensor | None, count: int, voxels: Any) -> Any:
        limits = self.num_point_features, min(self.max_num_voxels, max(count, 1)), self.max_num_points_per_voxel
        voxeliser = _library.SparseVoxeliser(*self._grid, *limits)
        _library.call("vn_sparse_voxelise", byref(voxeliser), address(points), c_size_t(count), byref(voxels))
        return voxels

    def __call__(self, pc: Tensor, clear_voxels: bool = True, empty_mean: bool = False) -> tuple[Tensor, ...]:
        """Returns the voxels' points, [voxels, points, features]; their z, y and x; and how many points each has."""
        return self.generate_voxel_with_id(pc, clear_voxels, empty_mean)[:3]

    def generate_voxel_with_id(
        self, pc: Tensor, clear_voxels: bool = True, empty_mean: bool = False
    ) -> tuple[Tensor, ...]:
        """Also returns each point's voxel, or -1. With `empty_mean`, a voxel is padded with its mean and not zeros."""
        pc = checked(pc, "the points").detach()
        if pc.ndim != 2 or pc.shape[1] != self.num_point_features:
            raise ValueError(f"the points must be [count, {self.num_point_features}], not {list(pc.shape)}")

        most = min(self.max_num_voxels, len(pc))
        points = pc.new_empty(most, self.max_num_points_per_voxel, self.num_point_features)
        cells, counts, voxel_of = (pc.new_empty(shape, dtype=torch.int32) for shape in ((most, 3), (most,), (len(pc),)))
        found = self._voxelise(pc, len(pc), _library.SparseVoxels(*map(address, (points, cells, counts, voxel_of))))
        points, cells, counts = (array[: found.count].clone() for array in (points, cells, counts))

        if empty_mean:
            empty = torch.arange(self.max_num_points_per_voxel) >= counts[:, None]
            points = torch.where(empty[..., None], points.sum(1, keepdim=True) / counts[:, None, None], points)
        return points, cells, counts, voxel_of.long()


def gather_features_by_pc_voxel_id(seg_res_features: Tensor, pc_voxel_id: Tensor, invalid_value: float = 0) -> Tensor:
    """Each point's voxel's features, or `invalid_value` for a point that is in none."""
    invalid = seg_res_features.new_full((1, *seg_res_features.shape[1:]), invalid_value)
    return torch.cat([seg_res_features, invalid])[pc_voxel_id]
