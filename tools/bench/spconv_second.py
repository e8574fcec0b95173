"""SECOND on spconv's CPU build, with OpenPCDet's tensor names.

python spconv_second.py infer SCAN.bin...    seconds per scan
python spconv_second.py train SCAN.bin...    seconds per step; the scans form one batch
"""

import numpy as np
import spconv.pytorch as spconv
import torch
from spconv.pytorch.utils import PointToVoxel
from timing import parse_job, time_network
from torch import Tensor, nn

Triple = tuple[float, float, float]


class Voxelizer:
    """At first SECOND's. `cells` are along z, y and x, and the grid has one more along z."""

    def __init__(
        self,
        max_voxels: int,
        lower: Triple = (0, -40, -3),
        voxel: Triple = (0.05, 0.05, 0.1),
        cells: tuple[int, int, int] = (40, 1600, 1408),
        features: int = 4,
        max_points: int = 5,
    ) -> None:
        upper = np.add(lower, np.multiply(voxel, cells[::-1])).tolist()
        self.sort = PointToVoxel(list(voxel), [*lower, *upper], features, max_voxels, max_points)
        self.grid = [cells[0] + 1, *cells[1:]]

    def __call__(self, scans: list[np.ndarray]) -> spconv.SparseConvTensor:
        means, sites = [], []
        for sample, scan in enumerate(scans):
            points, cells, counts = self.sort(torch.from_numpy(scan))
            means.append(points.sum(1) / counts[:, None])
            sites.append(nn.functional.pad(cells, (1, 0), value=sample))
        return spconv.SparseConvTensor(torch.cat(means), torch.cat(sites), self.grid, len(scans))


def sparse_unit(convolution: nn.Module) -> nn.Module:
    return spconv.SparseSequential(convolution, nn.BatchNorm1d(convolution.out_channels, eps=1e-3), nn.ReLU())


def submanifold(i: int, o: int, sites: str) -> nn.Module:
    """Layers that name the same `sites` share their pairs."""
    return sparse_unit(spconv.SubMConv3d(i, o, 3, padding=1, bias=False, indice_key=sites))


def sparse_stage(i: int, o: int, padding: tuple[int, int, int]) -> nn.Module:
    strided = sparse_unit(spconv.SparseConv3d(i, o, 3, 2, padding, bias=False))
    return spconv.SparseSequential(strided, *(submanifold(o, o, f"{i} to {o}") for _ in range(2)))


def dense_unit(convolution: nn.Module) -> list[nn.Module]:
    return [convolution, nn.BatchNorm2d(convolution.out_channels, eps=1e-3), nn.ReLU()]


class Backbone2d(nn.Module):
    """Each stage is its channels, its layers and its stride."""

    def __init__(self, inputs: int, stages: list[tuple[int, int, int]], upsampled: int) -> None:
        super().__init__()
        self.blocks, self.deblocks = nn.ModuleList(), nn.ModuleList()
        for level, (width, layers, stride) in enumerate(stages):
            block = [nn.Identity(), *dense_unit(nn.Conv2d(inputs, width, 3, stride, padding=1, bias=False))]
            for _ in range(layers - 1):
                block += dense_unit(nn.Conv2d(width, width, 3, padding=1, bias=False))
            up = nn.ConvTranspose2d(width, upsampled, 2**level, 2**level, bias=False)
            self.blocks.append(nn.Sequential(*block))
            self.deblocks.append(nn.Sequential(*dense_unit(up)))
            inputs = width

    def forward(self, x: Tensor) -> Tensor:
        maps = []
        for block, deblock in zip(self.blocks, self.deblocks):
            x = block(x)
            maps.append(deblock(x))
        return torch.cat(maps, 1)


def bev_map(x: spconv.SparseConvTensor) -> Tensor:
    folded: Tensor = x.dense().flatten(1, 2)
    return folded.contiguous(memory_format=torch.channels_last)


class Second(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone_3d = spconv.SparseSequential(
            conv_input=submanifold(4, 16, "input"),
            conv1=spconv.SparseSequential(submanifold(16, 16, "input")),
            conv2=sparse_stage(16, 32, (1, 1, 1)),
            conv3=sparse_stage(32, 64, (1, 1, 1)),
            conv4=sparse_stage(64, 64, (0, 1, 1)),
            conv_out=sparse_unit(spconv.SparseConv3d(64, 128, (3, 1, 1), (2, 1, 1), bias=False)),
        )
        self.backbone_2d = Backbone2d(256, [(128, 6, 1), (256, 6, 2)], 256)
        heads = {"conv_cls": 18, "conv_box": 42, "conv_dir_cls": 12}
        self.dense_head = nn.ModuleDict({name: nn.Conv2d(512, channels, 1) for name, channels in heads.items()})

    def forward(self, voxels: spconv.SparseConvTensor) -> dict[str, Tensor]:
        joined = self.backbone_2d(bev_map(self.backbone_3d(voxels)))
        return {name: head(joined) for name, head in zip(("score", "box", "direction"), self.dense_head.values())}


def main() -> None:
    job = parse_job(__doc__)
    spconv.ops.get_current_stream = lambda: 0  # the backward pass asks for CUDA's, even on the CPU
    net, voxelize = Second(), Voxelizer(16000 if job.training else 40000)
    time_network(job, net, lambda scans: net(voxelize(scans)))


if __name__ == "__main__":
    main()
