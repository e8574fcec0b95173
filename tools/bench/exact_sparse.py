"""The exact sparse method of docs/method.md, as a slow executable specification.

`forward` runs a dense_voxelnet.VoxelNet's weights without ever forming a dense activation.
Outputs, batch-norm statistics and (through autograd) gradients equal the dense network's.

    python exact_sparse.py    shows that, in float64 on a small grid
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from dense_voxelnet import LOWER, VOXEL, Unit, VoxelNet, voxelize
from torch import Tensor, nn


@dataclass
class Sparse:
    active: Tensor  # bool [batch, z, y, x]: sites that a point can have influenced
    rows: Tensor  # [active sites in raster order, channels]
    classes: list[Tensor]  # per axis: coordinate -> background class
    background: Tensor  # [z classes, y classes, x classes, channels]: the value of every other site

    def background_at_rows(self) -> Tensor:
        coordinates = self.active.nonzero().T[1:]
        return self.background[tuple(c[i] for c, i in zip(self.classes, coordinates))]

    def multiplicity(self) -> Tensor:
        """How many inactive sites share each background row."""
        coordinates = (~self.active).nonzero().T[1:]
        index = tuple(c[i] for c, i in zip(self.classes, coordinates))
        return self.rows.new_zeros(self.background.shape[:3]).index_put(index, self.rows.new_ones(()), True)

    def dense(self) -> Tensor:
        x = self.background[torch.meshgrid(self.classes, indexing="ij")].repeat(len(self.active), 1, 1, 1, 1)
        return x.index_put((self.active,), self.rows).permute(0, 4, 1, 2, 3)


def axis_taps(size: int, kernel: int, stride: int, pad: int, transposed: bool) -> Tensor:
    """[output coordinate, tap] -> input coordinate, or -1. One table serves every kind of convolution."""
    tap = torch.arange(kernel)
    if transposed:
        source = torch.arange((size - 1) * stride - 2 * pad + kernel)[:, None] + pad - tap
        source = torch.where(source % stride == 0, source // stride, -1)
    else:
        source = torch.arange((size + 2 * pad - kernel) // stride + 1)[:, None] * stride - pad + tap
    return torch.where((source >= 0) & (source < size), source, -1)


def take(grid: Tensor, sources: list[Tensor], fill: int, first_axis: int) -> Tensor:
    """Indexes three axes at once; source -1 reads `fill`."""
    for axis, source in enumerate(sources, first_axis):
        edge = torch.full_like(grid.narrow(axis, 0, 1), fill)
        grid = torch.cat([edge, grid], axis).index_select(axis, source + 1)
    return grid


def convolve(x: Sparse, op: nn.Module) -> Sparse:
    """conv(x) = conv(background) + conv(x - background); the second term is zero outside active sites."""
    weight, geometry = op.weight, list(zip(op.kernel_size, op.stride, op.padding))
    if weight.dim() == 4:
        weight, geometry = weight[:, :, None], [(1, 1, 0), *geometry]
    weight = weight if op.transposed else weight.transpose(0, 1)  # [in, out, z, y, x]
    taps = [axis_taps(n, *g, op.transposed) for n, g in zip(x.active.shape[1:], geometry)]
    # Output coordinates whose taps read the same input classes form one class.
    reads, classes = zip(
        *(torch.where(t >= 0, c[t], -1).unique(dim=0, return_inverse=True) for t, c in zip(taps, x.classes))
    )
    offsets = list(itertools.product(*map(range, weight.shape[2:])))

    def column(tables: Sequence[Tensor], offset: tuple[int, ...]) -> list[Tensor]:
        return [table[:, k] for table, k in zip(tables, offset)]

    background = sum(take(x.background, column(reads, k), 0, 0) @ weight[(..., *k)] for k in offsets)
    active = torch.stack([take(x.active, column(taps, k), 0, 1) for k in offsets]).any(0)
    y = Sparse(active, x.rows, list(classes), background)
    row_of_site = torch.where(x.active, x.active.flatten().cumsum(0).view_as(x.active) - 1, -1).int()
    rows, delta = y.background_at_rows(), x.rows - x.background_at_rows()
    for k in offsets:
        source = take(row_of_site, column(taps, k), -1, 1)[active]
        paired = (source >= 0).nonzero()[:, 0]
        rows = rows.index_add(0, paired, delta[source[paired]] @ weight[(..., *k)])
    y = replace(y, rows=rows)
    return y if op.bias is None else replace(y, rows=y.rows + op.bias, background=background + op.bias)


def unit(x: Sparse, layer: Unit) -> Sparse:
    y, bn = convolve(x, layer.op), layer.bn
    mean, variance = bn.running_mean, bn.running_var
    if bn.training:  # a background row counts once for each site that it stands for
        shared, sites = y.multiplicity()[..., None], y.active.numel()
        mean = (y.rows.sum(0) + (shared * y.background).sum((0, 1, 2))) / sites
        variance = ((y.rows - mean).square().sum(0) + (shared * (y.background - mean).square()).sum((0, 1, 2))) / sites
    scale = bn.weight * (variance + bn.eps).rsqrt()
    rows, background = (torch.relu((v - mean) * scale + bn.bias) for v in (y.rows, y.background))
    return replace(y, rows=rows, background=background)


def fold_depth(x: Sparse) -> Sparse:
    """Moves z into the channels: a column is active if any of its sites is."""
    active = x.active.any(1, keepdim=True)
    background = x.background[x.classes[0]].permute(1, 2, 3, 0).flatten(2)[None]
    rows = x.dense().flatten(1, 2).permute(0, 2, 3, 1)[active[:, 0]]  # dense here only for brevity
    return Sparse(active, rows, [torch.zeros(1, dtype=torch.long), *x.classes[1:]], background)


def forward(net: VoxelNet, features: Tensor, voxel: Tensor, site: Tensor, batch: int) -> dict[str, Tensor]:
    rows = net.encode(features, voxel, len(site))
    active = torch.zeros(batch, *net.grid, dtype=torch.bool)
    active.view(-1)[site] = True
    x = Sparse(
        active, rows, [torch.zeros(n, dtype=torch.long) for n in net.grid], rows.new_zeros(1, 1, 1, rows.shape[1])
    )
    for layer in net.middle:
        x = unit(x, layer)
    x, maps = fold_depth(x), []
    for down, up in zip(net.down, net.up):
        for layer in down:
            x = unit(x, layer)
        maps.append(unit(x, up).dense()[:, :, 0])  # likewise: a 1x1 head is a sum over the three maps' rows
    joined = torch.cat(maps, 1)
    return {name: getattr(net, name)(joined) for name in ("score", "box", "direction")}


def main() -> None:
    grid, random = (10, 64, 80), np.random.default_rng(0)
    scans = [
        np.c_[LOWER + random.random((n, 3)) * VOXEL * (80, 30, 10), random.random(n)].astype(np.float32)
        for n in (40, 90)
    ]
    net = VoxelNet(grid).double()
    for name, parameter in net.named_parameters():
        if name.endswith("bn.bias"):
            nn.init.normal_(parameter, std=0.3)
    features, voxel, site = voxelize(scans, grid)
    results = []
    for run in (VoxelNet.forward, forward):
        maps = list(run(net, features.double(), voxel, site, len(scans)).values())
        results.append([*maps, *torch.autograd.grad(sum(m.sin().sum() for m in maps), list(net.parameters()))])
    print("worst relative error:", max(((a - b).norm() / a.norm()).item() for a, b in zip(*results)))


if __name__ == "__main__":
    main()
